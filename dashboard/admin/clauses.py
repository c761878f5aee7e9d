"""A simple condition as rows of argument, test and value, and the Python expression that they stand for."""

import ast
import re
from typing import Any, NamedTuple

from django import forms

from codeact_app.configuration.conditions import Schema, types_of
from codeact_app.monty.execution.conditions import parse
from dashboard.admin import fields

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,9})?")
_BOOLEANS = {"yes": True, "true": True, "no": False, "false": False}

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
_FOR_LISTS = ("is one of", "is none of")
_FOR_NUMBERS = ("is less than", "is at most", "is more than", "is at least")
_FOR_TEXT = ("contains", "starts with", "ends with", "does not end with")


class Clause(NamedTuple):
    argument: str
    test: str
    value: Any

    def code(self) -> str:
        return TESTS[self.test].format(argument=self.argument, value=repr(self.value))

    def row(self) -> dict[str, str]:
        return {"argument": self.argument, "test": self.test, "value": _spelt(self.value, "{}")}

    def words(self) -> str:
        return f"{self.argument} {self.test} {_spelt(self.value, '“{}”')}"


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
    found = [clause for clause in map(_clause_of, parts) if clause]
    return found if len(found) == len(parts) else None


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


class Conditions(fields.Rows):
    """Cleans to the expression. A row is never left out for being empty: that would match more calls."""

    def __init__(self, arguments: dict[str, Schema]) -> None:
        self.arguments = {
            name: types_of(schema) - {"array", "object"}
            for name, schema in arguments.items()
            if name.isidentifier() and types_of(schema) - {"array", "object"}
        }
        columns = [
            fields.Column("argument", "Argument", choices=tuple((name, name) for name in self.arguments)),
            fields.Column("test", "Test", choices=tuple((test, test) for test in TESTS)),
            fields.Column("value", "Value"),
        ]
        about = "Text must match exactly, capitals included. For a list, put commas between the values."
        super().__init__("All of these must hold", columns, "Add a condition", about)

    def rows_for(self, when: str) -> list[dict[str, str]] | None:
        """None unless the rows would be saved as the very same condition."""
        rows = [clause.row() for clause in clauses_of(when) or ()]
        try:
            return rows if self.expression(rows) == ast.unparse(parse(when)) else None
        except forms.ValidationError:
            return None

    def clean(self, value: Any) -> Any:
        return value  # The form asks for the expression only while the rows are in use.

    def expression(self, rows: list[dict[str, str]]) -> str:
        if not rows:
            raise forms.ValidationError('Add a condition, or choose "Every call".')
        return " and ".join(self._clause(**row).code() for row in rows)

    def _clause(self, argument: str, test: str, value: str) -> Clause:
        if argument not in self.arguments or test not in TESTS:
            raise forms.ValidationError("The tool has changed. Choose the argument again.")
        types = self.arguments[argument]
        numeric = bool(types & {"integer", "number"})
        if (test in _FOR_NUMBERS and not numeric) or (test in _FOR_TEXT and types != {"string"}):
            wanted = "numbers" if test in _FOR_NUMBERS else "text"
            raise forms.ValidationError(f'"{test}" is for {wanted}, which {argument} does not hold.')
        typed = value.split(",") if test in _FOR_LISTS else [value]
        items = [_value(argument, types, item.strip()) for item in typed]
        return Clause(argument, test, items if test in _FOR_LISTS else items[0])


def _value(argument: str, types: set[str], typed: str) -> Any:
    if not typed:
        raise forms.ValidationError(f"The condition on {argument} lacks a value.")
    if types & {"integer", "number"}:
        if not _NUMBER.fullmatch(typed):
            raise forms.ValidationError(f"{argument} is a number. Write it as 1234.5, with no other signs.")
        return float(typed) if "." in typed else int(typed)
    if types == {"boolean"}:
        if typed.lower() not in _BOOLEANS:
            raise forms.ValidationError(f"{argument} is either yes or no.")
        return _BOOLEANS[typed.lower()]
    return typed
