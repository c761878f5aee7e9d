"""Whether a value, known only by its shape, is certainly wrong for a parameter."""

from collections.abc import Iterator

from codeact_app.monty.schema.shapes import ARRAYS, Shape
from codeact_app.monty.schema.stubs import notation
from codeact_app.monty.schema.validation import unknown_name

_ARRAYS = {*ARRAYS, "fixed"}
_OBJECTS = {"dict", "record"}
_ACCEPTED = {
    "None": {"None"},
    "bool": {"bool"},
    "str": {"str"},
    "int": {"int", "float", "bool"},  # A float may be whole.
    "float": {"int", "float", "bool"},
    **dict.fromkeys(_ARRAYS, _ARRAYS),
    **dict.fromkeys(_OBJECTS, _OBJECTS),
}
_NUMERIC_FORMATS = {"date-time", "duration"}  # Also given in seconds.


class Comparison:
    def __init__(self) -> None:
        self.known: dict[tuple[Shape, Shape], str | None] = {}

    def problem(self, given: Shape, wanted: Shape) -> str | None:
        """Why no value of the given shape can be what is wanted."""
        if (given, wanted) not in self.known:
            self.known[given, wanted] = self.compare(given, wanted)
        return self.known[given, wanted]

    def compare(self, given: Shape, wanted: Shape) -> str | None:
        problems = []
        for value in given.options:
            for option in wanted.options:
                if _kinds_agree(value, option):
                    if (problem := next(self.inner_problems(value, option), None)) is None:
                        return None
                    problems.append(problem)
        return problems[0] if problems else f"expected {notation(wanted)[:300]}, got {notation(given)[:100]}"

    def inner_problems(self, given: Shape, wanted: Shape) -> Iterator[str]:
        if given.kind == "record" and wanted.kind == "record":
            yield from self.record_problems(given, wanted)
        elif given.kind == "record" and wanted.kind == "dict":
            for key, value in given.fields.items():
                if problem := self.problem(value, wanted.members[1]):
                    yield f"{key}: {problem}"
        elif given.kind == "fixed" and wanted.kind == "fixed":
            if len(given.members) != len(wanted.members):
                yield f"expected {len(wanted.members)} items, got {len(given.members)}"
            yield from filter(None, map(self.problem, given.members, wanted.members))
        elif given.kind in _ARRAYS and wanted.kind in _ARRAYS - {"fixed"}:
            for item in given.members:
                if problem := self.problem(item, wanted.members[0]):
                    yield f"in an item, {problem}"

    def record_problems(self, given: Shape, wanted: Shape) -> Iterator[str]:
        for key, value in given.fields.items():
            if key not in wanted.fields:
                if wanted.closed:
                    yield unknown_name(key, wanted)
            elif problem := self.problem(value, wanted.fields[key]):
                yield f"{key}: {problem}"
        if given.closed and (missing := sorted(wanted.required - given.fields.keys())):
            yield f"missing {', '.join(map(repr, missing))}"


def _kinds_agree(given: Shape, wanted: Shape) -> bool:
    if "Any" in (given.kind, wanted.kind):
        return True
    if given.kind == wanted.kind == "literal":
        return any(value in wanted.values for value in given.values)
    if wanted.kind == "int" and given.kind == "literal" and all(isinstance(v, float) for v in given.values):
        return any(value.is_integer() for value in given.values)
    accepted = {kind for option in wanted.kinds for kind in _ACCEPTED.get(option, _ACCEPTED)}
    if wanted.format in _NUMERIC_FORMATS:
        accepted |= {"int", "float"}
    return not accepted.isdisjoint(given.kinds)
