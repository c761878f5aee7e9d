"""A simple condition as rows of argument, test and value, and the Python expression that they stand for."""

import ast
from typing import Any, NamedTuple

from codeact_app.monty.execution.conditions import parse

# Each test in words, and as Python.
TESTS = {
    "is less than": "{argument} < {value}",
    "is at most": "{argument} <= {value}",
    "is more than": "{argument} > {value}",
    "is at least": "{argument} >= {value}",
    "is": "{argument} == {value}",
    "is not": "{argument} != {value}",
    "is one of": "{argument} in {value}",
    "is none of": "{argument} not in {value}",
    "contains": "{value} in {argument}",
    "starts with": "{argument}.startswith({value})",
    "ends with": "{argument}.endswith({value})",
    "does not end with": "not {argument}.endswith({value})",
}


class Clause(NamedTuple):
    argument: str
    test: str
    value: Any

    def code(self) -> str:
        return TESTS[self.test].format(argument=self.argument, value=repr(self.value))

    def row(self) -> dict[str, str]:
        return {"argument": self.argument, "test": self.test, "value": _spelt(self.value, "{}")}

    def words(self) -> str:
        return f"“{self.argument}” {self.test} {_spelt(self.value, '“{}”')}"


def _spelt(value: Any, as_text: str) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(_spelt(item, as_text) for item in value)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return as_text.format(value) if isinstance(value, str) else str(value)


def clauses_of(when: str) -> list[Clause] | None:
    """None if the condition is more than a list of simple tests joined by `and`."""
    tree = parse(when)
    parts = tree.values if isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And) else [tree]
    tests = [test for part in parts for test in _unchained(part)]
    found = [clause for clause in map(_clause_of, tests) if clause]
    return found if len(found) == len(tests) else None


def _unchained(part: ast.expr) -> list[ast.expr]:
    """`0 < amount < 50` is `amount > 0` and `amount < 50`."""
    match part:
        case ast.Compare(low, [ast.Lt() | ast.LtE() as first, second], [ast.Name() as name, high]):
            mirrored = ast.Gt() if isinstance(first, ast.Lt) else ast.GtE()
            return [ast.Compare(name, [mirrored], [low]), ast.Compare(name, [second], [high])]
    return [part]


def _clause_of(part: ast.expr) -> Clause | None:
    """Tries each test on the part's one argument and its outermost literal."""
    names = [node.id for node in ast.walk(part) if isinstance(node, ast.Name)]
    for node in ast.walk(part) if len(names) == 1 else ():
        try:
            value = ast.literal_eval(node)
        except (ValueError, TypeError):
            continue
        candidates = (Clause(names[0], test, value) for test in TESTS)
        return next((each for each in candidates if each.code() == ast.unparse(part)), None)
    return None


def in_words(when: str) -> str:
    if clauses := clauses_of(when):
        return " and ".join(clause.words() for clause in clauses)
    return when


def unbounded_below(when: str) -> list[str]:
    """The arguments that a condition limits only from above, which lets any negative number through."""
    clauses = (when and clauses_of(when)) or []
    from_above = {each.argument for each in clauses if each.test in ("is less than", "is at most")}
    return sorted(
        from_above - {each.argument for each in clauses if each.test in ("is more than", "is at least")}
    )
