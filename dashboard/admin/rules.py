from typing import Any

from django.contrib import admin

from codeact_app.approvals.rules import past_matches
from codeact_app.configuration import SECTIONS, values
from codeact_app.configuration.agents import MOUNT_KEYS, Rules
from codeact_app.errors import Invalid, SetupError
from codeact_app.models import Agent, Approval, Rule
from dashboard.admin import fields, sentences
from dashboard.admin.agents import mount_choices, name_choices, tool_choices
from dashboard.admin.forms import Part, TableForm
from dashboard.admin.pages import ReviewedAdmin
from dashboard.admin.panel import site

MAX_SHOWN = 50


def _mounts(label: str) -> fields.Checklist:
    return fields.Checklist(label, empty="There are no mounts yet.")


class RuleForm(TableForm):
    section = SECTIONS["rules"]
    layout = [
        Part("Rule", "name agent"),
        Part(
            "Approve a script that uses only",
            "tools readable_mounts writable_mounts deletable_mounts movable_mounts",
            "A run's own /input and /output are always allowed. A tool or a policy that asks still does.",
        ),
    ]

    name = fields.name_field("read-only-reports")
    agent = fields.choice("Agent", [], required=True)
    tools = fields.Checklist("These tools", empty="There are no tools yet.")
    readable_mounts = _mounts("Reading from these mounts")
    writable_mounts = _mounts("Writing to these mounts")
    deletable_mounts = _mounts("Deleting from these mounts")
    movable_mounts = _mounts("Moving or renaming in these mounts")

    def __init__(self, data: Any = None, row: Any = None) -> None:
        super().__init__(data, row)
        self.offer("agent", name_choices(Agent))
        self.offer("tools", tool_choices())
        for key in MOUNT_KEYS:
            self.offer(key, mount_choices())


@admin.register(Rule, site=site)
class RuleAdmin(ReviewedAdmin):
    slug, title, noun, position = "rules", "Script rules", "rule", 50
    about = "Which scripts start unasked, by the tools and mounts that they use."
    form_class = RuleForm
    edit_template = "admin/rule.html"
    list_display = ["name", "agent", "what_it_does"]
    list_select_related = ["agent"]

    def get_queryset(self, request: Any) -> Any:
        return (
            super().get_queryset(request).prefetch_related(*Rules.relations, "agent__tools", "agent__mounts")
        )

    def what_it_does(self, rule: Rule) -> str:
        return sentences.of_rule(rule)

    def review(self, row: Rule, table: Any) -> dict[str, Any]:
        scope: Any = {key: values.named(key, model, table[key]) for key, model in Rules.relations.items()}
        try:
            matches = past_matches(row.agent, **scope, limit=MAX_SHOWN + 1)
        except SetupError as error:
            raise Invalid(str(error)) from None
        refused = [
            one
            for one in matches
            if one.status == Approval.Status.REJECTED and one.decided_via == Approval.Via.PERSON
        ]
        return {
            "agent": row.agent,
            "matches": matches[:MAX_SHOWN],
            "more": len(matches) > MAX_SHOWN,
            "refused": len(refused),
        }
