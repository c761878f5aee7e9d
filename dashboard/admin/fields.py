"""Form fields whose values are those of a configuration table."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, TypeVar

from cryptography.fernet import InvalidToken
from django import forms

from codeact_app.models.configuration import MIB
from dashboard.web.forms import cipher

F = TypeVar("F", bound=forms.Field)

_HELD = "held-secret:"
_HELD_SECONDS = 24 * 3600


def when(controller: str, *values: str, field: F) -> F:
    """Shows a field, and uses it, only while another field has one of these values."""
    field.shown_when = f"{controller}={','.join(values)}"  # type: ignore[attr-defined]
    return field


def text(label: str, help_text: str = "", required: bool = False, **attrs: Any) -> forms.CharField:
    widget = forms.TextInput({"autocomplete": "off", "autocapitalize": "none", **attrs})
    return forms.CharField(label=label, help_text=help_text, required=required, widget=widget)


def name_field(example: str) -> forms.CharField:
    return text("Name", f"Letters, digits, - and _, such as {example}.", required=True)


def long_text(label: str, help_text: str = "", rows: int = 3, **attrs: Any) -> forms.CharField:
    widget = forms.Textarea({"rows": rows, **attrs})
    return forms.CharField(label=label, help_text=help_text, required=False, strip=False, widget=widget)


def choice(label: str, choices: Iterable[Any], help_text: str = "", **options: Any) -> forms.ChoiceField:
    options = {"required": False, **options}
    return forms.ChoiceField(label=label, choices=list(choices), help_text=help_text, **options)


def flag(label: str, help_text: str = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, help_text=help_text, required=False)


def whole(label: str, help_text: str = "") -> forms.IntegerField:
    return forms.IntegerField(label=label, help_text=help_text, required=False)


def secret(label: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"}, render_value=True)
    return _Secret(label=label, help_text=help_text, required=False, widget=widget)


class _Secret(forms.CharField):
    def prepare_value(self, value: Any) -> str:
        return _held(value or "")

    def to_python(self, value: Any) -> Any:
        return super().to_python(_released(value or ""))


def _held(typed: str) -> str:
    """A form that is shown again keeps a typed secret, but encrypted, so that no page holds it in clear."""
    if not typed or _HELD in typed:
        return typed if re.fullmatch(rf"{_HELD}[\w=-]+\.", typed) else ""
    return f"{_HELD}{cipher(_HELD).encrypt(typed.encode()).decode()}."


def _released(given: str) -> str:
    if _HELD not in given:
        return given
    try:
        if held := re.fullmatch(rf"{_HELD}([\w=-]+)\.", given, re.ASCII):
            return cipher(_HELD).decrypt(held[1], ttl=_HELD_SECONDS).decode()
    except InvalidToken:
        pass
    raise forms.ValidationError("Clear this secret and enter it again.")


class Number(forms.FloatField):
    """With a `unit`, it is typed in that unit and stored as a whole number of the base one."""

    def __init__(self, label: str, help_text: str = "", unit: int = 0) -> None:
        super().__init__(label=label, help_text=help_text, required=False)
        self.unit = unit

    def prepare_value(self, value: Any) -> Any:
        return _tidy(value / (self.unit or 1)) if isinstance(value, int | float) else value

    def clean(self, value: Any) -> Any:
        number = super().clean(value)
        if number is None:
            return None
        if abs(number) > 1e15:
            raise forms.ValidationError("This number is too large.")
        return round(number * self.unit) if self.unit else _tidy(number)


def _tidy(number: float) -> float:
    return int(number) if number.is_integer() else number


def mebibytes(label: str, help_text: str = "") -> Number:
    return Number(f"{label} (MiB)", help_text, unit=MIB)


class Json(forms.CharField):
    def __init__(self, label: str, help_text: str = "", required: bool = False) -> None:
        widget = forms.Textarea({"rows": 2, "class": "mono"})
        super().__init__(label=label, help_text=help_text, required=required, widget=widget)

    def prepare_value(self, value: Any) -> Any:
        return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    def clean(self, value: Any) -> Any:
        try:
            return json.loads(super().clean(value) or "null")
        except (ValueError, RecursionError) as error:
            raise forms.ValidationError(f"This is not JSON: {error}.") from None


class Checklist(forms.MultipleChoiceField):
    def __init__(self, label: str, help_text: str = "", empty: str = "", choices: Any = ()) -> None:
        widget = _ChecklistWidget(empty)
        super().__init__(label=label, help_text=help_text, required=False, widget=widget, choices=choices)


class _ChecklistWidget(forms.CheckboxSelectMultiple):
    template_name = "admin/widgets/checklist.html"

    def __init__(self, empty: str) -> None:
        super().__init__()
        self.empty = empty

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        return super().get_context(name, value, attrs) | {"empty": self.empty}


@dataclass(frozen=True)
class Column:
    key: str
    label: str
    kind: str = "text"  # text, password or lines
    choices: tuple[tuple[Any, str], ...] = ()


class Rows(forms.Field):
    """A list of small tables, edited as rows. A row whose first column is empty is left out."""

    def __init__(self, label: str, columns: list[Column], add: str, help_text: str = "") -> None:
        super().__init__(label=label, help_text=help_text, required=False, widget=_RowsWidget(columns, add))
        self.columns = columns

    def clean(self, value: Any) -> Any:
        first = self.columns[0]
        typed = [column for column in self.columns if not column.choices]
        rows = [row for row in value if any(row[column.key].strip() for column in typed)]
        if not all(row[first.key].strip() for row in rows):
            raise forms.ValidationError(f"Each row needs its {first.label.lower()}.")
        return [{column.key: _cell(column, row[column.key]) for column in self.columns} for row in rows]


def _cell(column: Column, given: str) -> Any:
    if column.kind == "password":
        return _released(given).strip()
    return next((value for value, _ in column.choices if str(value) == given), given.strip())


class Texts(Rows):
    """A list of texts."""

    def __init__(self, label: str, column: Column, add: str, help_text: str = "") -> None:
        super().__init__(label, [column], add, help_text)
        self.key = column.key

    def prepare_value(self, value: Any) -> Any:
        return [{self.key: item} if isinstance(item, str) else item for item in value or ()]

    def clean(self, value: Any) -> Any:
        return [row[self.key] for row in super().clean(value)]


class Pairs(Rows):
    """A mapping of names to texts."""

    def __init__(self, label: str, add: str, help_text: str = "", kind: str = "text") -> None:
        super().__init__(label, [Column("name", "Name"), Column("value", "Value", kind)], add, help_text)

    def prepare_value(self, value: Any) -> Any:
        return [{"name": name, "value": value[name]} for name in value] if isinstance(value, dict) else value

    def clean(self, value: Any) -> Any:
        rows = super().clean(value)
        if len(pairs := {row["name"]: row["value"] for row in rows}) < len(rows):
            raise forms.ValidationError("Two rows have the same name.")
        return pairs


class _RowsWidget(forms.Widget):
    template_name = "admin/widgets/rows.html"
    use_fieldset = True

    def __init__(self, columns: list[Column], add: str) -> None:
        super().__init__()
        self.columns, self.add = columns, add
        self.stored: list[str] = []  # The rows, by name, that have a secret already.

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[dict[str, str]]:
        cells = zip_longest(*(data.getlist(f"{name}-{column.key}") for column in self.columns), fillvalue="")
        return [dict(zip((column.key for column in self.columns), row, strict=True)) for row in cells]

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        rows = [self._row(row) for row in value or ()]
        return {"name": name, "rows": rows, "blank": self._row({}), "add": self.add}

    def _row(self, row: Mapping[str, Any]) -> dict[str, Any]:
        texts = [(column, str(row.get(column.key, ""))) for column in self.columns]
        cells = [(column, _held(text) if column.kind == "password" else text) for column, text in texts]
        return {"cells": cells, "stored": row.get("name") in self.stored}
