"""Starting a routine, and saying what it is. The actions make the real checks."""

import re
from collections.abc import Iterator
from typing import Any

from django import forms
from django.conf import settings
from django.forms import BoundField

from codeact_app.configuration import Table
from codeact_app.errors import InvalidFields
from codeact_app.models import Routine
from codeact_app.models.routines import TYPES, Parameter
from codeact_app.routines import literals, parameters, schedules
from dashboard.rendering.code import unix_newlines
from dashboard.web.forms import ActionForm

_WEEK = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# By the last three fields of a cron expression.
_DAYS = {
    "* * *": "Every day",
    "* * 1-5": "Every weekday",
    **{f"* * {number}": f"Every {day}" for number, day in enumerate(_WEEK, 1)},
    "1 * *": "The first of each month",
    "L * *": "The last day of each month",
}
_SPARE_ROWS = 1
_YES_OR_NO = {"yes": True, "true": True, "no": False, "false": False}


def _without_spaces(name: str) -> str:
    return "_".join(name.split())


def _field_for(parameter: Parameter) -> forms.Field:
    common: dict[str, Any] = {"label": parameter.caption, "initial": parameter.default}
    match parameter.type:
        case "boolean":
            return forms.BooleanField(required=False, **common)
        case "integer":
            return forms.IntegerField(**common)
        case "number":
            return forms.FloatField(**common)
        case "date":
            return forms.DateField(widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"), **common)
        case "file":
            return forms.FileField(allow_empty_file=True, **common)
    widget = forms.Textarea({"rows": 3}) if "\n" in str(parameter.default) else None
    return forms.CharField(required=parameter.default is None, widget=widget, **common)


class StartForm(ActionForm):
    def __init__(self, routine: Routine, data: Any = None, files: Any = None) -> None:
        super().__init__(data, files, prefix="value")
        self.routine = routine
        self.fields.update({each.name: _field_for(each) for each in routine.parameters})

    def values(self) -> dict[str, Any]:
        """As the API gets them."""
        convert: dict[str, Any] = {"date": str, "string": unix_newlines}
        return {
            name: convert.get(kind, lambda value: value)(self.cleaned_data[name])
            for name, kind in self.routine.types.items()
            if kind != "file"
        }

    def uploads(self) -> list[tuple[str, Any]]:
        own = [(name, self.cleaned_data[name]) for name, kind in self.routine.types.items() if kind == "file"]
        return [*(("files", file) for file in self.files.getlist("files")), *own]


class _RoutineForm(ActionForm):
    name = forms.CharField(max_length=64, help_text="Such as weekly_report. A space becomes _.")
    description = forms.CharField(max_length=300, required=False, help_text="For those who will start it.")
    days = forms.ChoiceField(
        label="Runs by itself",
        required=False,
        choices=[("", "Never"), *_DAYS.items(), ("cron", "By a cron expression")],
    )
    time = forms.TimeField(
        label="At", required=False, initial="08:00", widget=forms.TimeInput({"type": "time"}, "%H:%M")
    )
    schedule = forms.CharField(
        label="Cron expression", required=False, widget=forms.TextInput({"placeholder": "0 8 * * 1"})
    )
    time_zone = forms.ChoiceField(
        required=False,
        choices=lambda: [
            ("", f"The site's ({settings.TIME_ZONE})"),
            *((zone, zone) for zone in sorted(schedules.time_zones())),
        ],
    )

    def clean_name(self) -> str:
        return _without_spaces(self.cleaned_data["name"])

    def clean(self) -> None:
        if self.cleaned_data.get("days") in _DAYS and not self.cleaned_data.get("time"):
            self.add_error("time", "Choose a time.")
        if self.cleaned_data.get("days") == "cron" and not self.cleaned_data.get("schedule"):
            self.add_error("schedule", "Enter an expression, or choose Never.")

    def table(self) -> Table:
        data = self.cleaned_data
        schedule = data["schedule"] if data["days"] == "cron" else ""
        if data["days"] in _DAYS:
            schedule = f"{data['time'].minute} {data['time'].hour} {data['days']}"
        return {"description": data["description"], "schedule": schedule, "time_zone": data["time_zone"]}


class SaveForm(_RoutineForm):
    """Makes a routine of a script. Each of its literals can be ticked to become a parameter."""

    def __init__(self, code: str, data: Any, time_zone: str) -> None:
        super().__init__(data, initial={"time_zone": time_zone})
        self.script, self.literals = code, literals.find(code)
        for number, literal in enumerate(self.literals):
            # A new run has none of this one's uploads.
            self.fields[f"use_{number}"] = forms.BooleanField(required=False, initial=literal.type == "file")
            self.fields[f"name_{number}"] = forms.CharField(
                required=False,
                initial=literal.name,
                widget=forms.TextInput({"aria-label": f"Name for {literal.value}"}),
            )

    def rows(self) -> list[dict[str, Any]]:
        return [
            {"literal": each, "type": TYPES[each.type], "use": self[f"use_{n}"], "name": self[f"name_{n}"]}
            for n, each in enumerate(self.literals)
        ]

    def table(self) -> Table:
        chosen: dict[str, literals.Literal] = {}
        in_use = literals.names_in(self.script)
        for number, literal in enumerate(self.literals):
            if self.cleaned_data[f"use_{number}"]:
                name = _without_spaces(self.cleaned_data[f"name_{number}"])
                fault = parameters.name_fault(name)
                if name in chosen or (name in in_use and all(at.sets != name for at in literal.places)):
                    fault = f"The name {name} is in use already. Choose another."
                if fault:
                    raise InvalidFields({f"name_{number}": [fault]})
                chosen[name] = literal
        listed = [
            {"name": name, "type": each.type} | ({} if each.type == "file" else {"default": each.value})
            for name, each in chosen.items()
        ]
        return super().table() | {"code": literals.replace(self.script, chosen), "parameters": listed}


class ChangeForm(_RoutineForm):
    code = forms.CharField(
        strip=False,
        widget=forms.Textarea({"rows": 16, "class": "mono", "spellcheck": "false", "wrap": "off"}),
    )
    seen = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, routine: Routine, data: Any, **initial: str) -> None:
        shown = {key: getattr(routine, key) for key in ("name", "description", "code", "time_zone")}
        super().__init__(data, initial=shown | _schedule_fields(routine.schedule) | initial)
        self.routine = routine
        self.row_count = len(routine.parameters) + _SPARE_ROWS
        for number, each in enumerate([*routine.parameters, *[Parameter(name="")] * _SPARE_ROWS]):
            self.fields[f"name_{number}"] = forms.CharField(label="Name", required=False, initial=each.name)
            self.fields[f"type_{number}"] = forms.ChoiceField(
                label="Type", required=False, choices=[*TYPES.items()], initial=each.type
            )
            self.fields[f"label_{number}"] = forms.CharField(
                label="Label", required=False, initial=each.label
            )
            self.fields[f"default_{number}"] = forms.CharField(
                label="Default", required=False, strip=False, initial=_as_typed(each)
            )

    def rows(self) -> Iterator[list[BoundField]]:
        for number in range(self.row_count):
            yield [self[f"{part}_{number}"] for part in ("name", "type", "label", "default")]

    def table(self) -> Table:
        listed = [self._parameter(n) for n in range(self.row_count) if self.cleaned_data[f"name_{n}"]]
        return super().table() | {"code": unix_newlines(self.cleaned_data["code"]), "parameters": listed}

    def _parameter(self, number: int) -> Table:
        table = {part: self.cleaned_data[f"{part}_{number}"] for part in ("name", "type", "label")}
        typed = self.cleaned_data[f"default_{number}"]
        # The field cannot show a default that is empty or has line breaks, so an untouched one is kept.
        for before in self.routine.parameters[number : number + 1]:
            if (before.type, _as_typed(before)) == (table["type"], typed) and before.default is not None:
                return table | {"default": before.default}
        if not typed.strip() or table["type"] == "file":
            return table
        read: Any = {
            "integer": int,
            "number": float,
            "boolean": lambda text: _YES_OR_NO[text.strip().lower()],
        }
        try:
            return table | {"default": read.get(table["type"], str)(typed)}
        except (ValueError, KeyError):
            raise InvalidFields({f"default_{number}": [f"Its type is: {TYPES[table['type']]}."]}) from None


def _as_typed(parameter: Parameter) -> str:
    if isinstance(parameter.default, bool):
        return "yes" if parameter.default else "no"
    return "" if parameter.default is None else str(parameter.default).replace("\n", " ")


def _schedule_fields(schedule: str) -> dict[str, str]:
    if (simple := re.fullmatch(r"(\d+) (\d+) (.+)", schedule)) and simple[3] in _DAYS:
        return {"days": simple[3], "time": f"{int(simple[2]):02}:{int(simple[1]):02}", "schedule": schedule}
    return {"days": "cron" if schedule else "", "schedule": schedule}
