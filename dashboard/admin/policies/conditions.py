"""The rows in which an admin builds a condition from menus."""

import ast
import re
from typing import Any

from django import forms

from codeact_app.configuration.conditions import Schema, types_of
from codeact_app.monty.execution.conditions import parse
from dashboard.admin import fields
from dashboard.rendering.clauses import TESTS, Clause, clauses_of

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]{1,9})?")
_BOOLEANS = {"yes": True, "true": True, "no": False, "false": False}
_FOR_LISTS = ("is one of", "is none of")
_FOR_NUMBERS = ("is less than", "is at most", "is more than", "is at least")
_FOR_TEXT = ("contains", "starts with", "ends with", "does not end with")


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
