"""The "try it" form: a field for each parameter of a function."""

from typing import Any

from agent_framework import FunctionTool
from django import forms

from dashboard.admin import fields
from dashboard.rendering.code import unix_newlines
from dashboard.web.forms import ActionForm

_SCALARS: dict[str, type[forms.Field]] = {"integer": forms.IntegerField, "number": forms.FloatField}


class TrialForm(ActionForm):
    def __init__(self, function: FunctionTool, data: Any = None) -> None:
        super().__init__(data, prefix=function.name)
        schema = function.parameters()
        self.always_sent = schema.get("required", ())
        for name, part in schema.get("properties", {}).items():
            part, nullable = _without_null(part if isinstance(part, dict) else {})
            field = self.fields[name] = _field(part)
            field.required = name in self.always_sent and not nullable
            field.label = name if field.required else f"{name} (optional)"
        self.order_fields(schema.get("required"))

    def arguments(self) -> dict[str, Any]:
        given = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        return dict.fromkeys(self.always_sent) | {
            name: unix_newlines(value) if isinstance(value, str) else value for name, value in given.items()
        }


def _without_null(schema: dict[str, Any]) -> tuple[dict[str, Any], bool]:
    """The schema of a value that is not null, and whether null is allowed too."""
    if isinstance(schema.get("type"), list):
        variants = [{"type": kind} for kind in schema["type"]]
    else:
        variants = [one for one in schema.get("anyOf", ()) if isinstance(one, dict)]
    others = [one for one in variants if one.get("type") != "null"]
    return schema | (others[0] if len(others) == 1 else {}), len(others) < len(variants)


def _field(schema: dict[str, Any]) -> forms.Field:
    about = str(schema.get("description", ""))
    kind = str(schema.get("type"))
    if allowed := schema.get("enum") or (kind == "boolean" and [True, False]):
        by_text = {str(value): value for value in allowed}
        choices = [("", ""), *((text, text) for text in by_text)]
        return forms.TypedChoiceField(choices=choices, coerce=by_text.get, help_text=about)
    if kind == "string":
        return fields.long_text("", about, rows=1)
    return (
        _SCALARS[kind](help_text=about) if kind in _SCALARS else fields.Json("", f"{about} As JSON.".strip())
    )
