from contextlib import suppress
from typing import Any

from django import forms
from django.contrib.auth.models import Group

from codeact_app.configuration import SECTIONS, Table
from codeact_app.configuration.conditions import Schema
from codeact_app.configuration.policies import PERIODS, can_be_summed
from codeact_app.configuration.tools import arguments_by_function
from codeact_app.errors import SetupError
from codeact_app.models import Agent, Policy, Tool
from dashboard.admin import fields
from dashboard.admin.agents import name_choices
from dashboard.admin.forms import Part, TableForm
from dashboard.admin.policies.conditions import Conditions

Then = Policy.Then


def _radios(label: str, choices: dict[str, str]) -> forms.ChoiceField:
    return fields.choice(label, choices.items(), widget=forms.RadioSelect, required=True)


def _of_cap(field: fields.F) -> fields.F:
    return fields.when("capped", "yes", field=field)


class PolicyForm(TableForm):
    """The tool is chosen first, on a page of its own, since the menus hold its arguments."""

    section = SECTIONS["policies"]
    not_keys = ("shape", "conditions", "capped")
    layout = [
        Part("Policy", "name agent"),
        Part("Which calls", "shape conditions when"),
        Part(
            "What happens to them",
            "then capped cap__max cap__sum cap__per cap__by approvers required_approvals",
            "Where several policies match a call, the strictest wins.",
        ),
    ]

    name = fields.name_field("small-refunds")
    agent = fields.choice("Agent", [])
    shape = _radios(
        "It is for",
        {
            "simple": "Calls that meet conditions",
            "every": "Every call",
            "python": "Calls that meet a Python expression",
        },
    )
    when = fields.when("shape", "python", field=fields.long_text("Expression", rows=2, **{"class": "mono"}))
    then = _radios(
        "Each such call",
        {Then.ALLOW: "Is made without asking", Then.ASK: "Waits for a person", Then.DENY: "Is refused"},
    )
    capped = fields.when(
        "then",
        Then.ALLOW,
        field=_radios("Up to a cap?", {"no": "No cap", "yes": "Ask once a cap is reached"}),
    )
    cap__max = _of_cap(fields.Number("At most"))
    cap__sum = _of_cap(fields.choice("Of", []))
    cap__per = _of_cap(fields.choice("In each", [(period, period) for period in PERIODS]))
    cap__by = _of_cap(fields.choice("For", []))
    approvers = fields.when("then", Then.ASK, field=fields.choice("Who decides", []))
    required_approvals = fields.when("then", Then.ASK, field=fields.whole("People who must approve"))

    def __init__(self, data: Any = None, row: Any = None, tool: Any = None, function: str = "") -> None:
        super().__init__(data, row)
        self.tool: Tool = row.tool if row else tool
        self.function: str = row.function if row else function
        arguments = _common_arguments(self.tool, self.function)
        self.conditions = self.fields["conditions"] = fields.when(
            "shape", "simple", field=Conditions(arguments)
        )
        self.fields["when"].help_text = f"Over the arguments: {', '.join(arguments) or 'there are none'}."
        self.fields["capped"].required = False
        summable = [name for name, schema in arguments.items() if can_be_summed(schema)]
        self.offer("agent", [("", f"Every agent that has {self.tool}"), *name_choices(Agent)])
        self.offer("cap__sum", [("", "Calls"), *((name, f"{name}, added up") for name in summable)])
        self.offer("cap__by", [("", "All calls together"), *((name, f"Each {name}") for name in arguments)])
        self.offer("approvers", [("", "Any operator or admin"), *name_choices(Group)])
        self.initial = {"cap__per": "day", **self.initial, **self._shape()}
        self.initial["capped"] = "yes" if row and row.cap else "no"

    def _shape(self) -> dict[str, Any]:
        if self.row and self.row.when:
            rows = self.conditions.rows_for(self.row.when)
            return {"shape": "simple" if rows else "python", "conditions": rows or [{}]}
        simple = not self.row and self.conditions.arguments
        return {"shape": "simple" if simple else "every", "conditions": [{}]}

    def stored_values(self) -> dict[str, Any]:
        return super().stored_values() | {"tool": (self.tool.pk, self.function)}

    def clean_conditions(self) -> str:
        rows = self.cleaned_data["conditions"]
        if not self.in_use("conditions"):
            return ""
        # Untouched, it keeps the spelling that it was given in.
        untouched = self.row and (self.initial["shape"], self.initial["conditions"]) == ("simple", rows)
        return self.row.when if untouched else self.conditions.expression(rows)

    def clean_when(self) -> str:
        if self.in_use("when") and not self.cleaned_data["when"].strip():
            raise forms.ValidationError('Write an expression, or choose "Every call".')
        return self.cleaned_data["when"]

    def table(self) -> Table:
        given = {"tool": self.tool.name, "function": self.function, "when": self.cleaned_data["conditions"]}
        return super().table() | {key: value for key, value in given.items() if value}

    def field_for(self, key: str) -> Any:
        return super().field_for(
            "conditions" if key == "when" and not self.in_use(key) else key.replace(".", "__")
        )


def _common_arguments(tool: Tool, function: str) -> dict[str, Schema]:
    """Those that every function has, where a policy is for all of an MCP server's."""
    covered = []
    with suppress(SetupError):  # Saving names the cause.
        covered = [each for name, each in arguments_by_function(tool).items() if function in ("", name)]
    first = covered[0] if covered else {}
    return {name: schema for name, schema in first.items() if all(name in each for each in covered)}
