"""A plan's totals and table, drawn for the ticks and edits that its reviewer has made so far."""

from typing import Any, Literal

from asgiref.sync import async_to_sync
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST
from pydantic import BaseModel, ValidationError

from codeact_app.access import permissions
from codeact_app.actions import edits
from codeact_app.errors import Invalid
from codeact_app.models import Approval, User
from codeact_app.models.subjects import PlanSubject
from dashboard.rendering.spreadsheet import csv_lines
from dashboard.timeline import timeline_of, values
from dashboard.timeline.cards import cards_for
from dashboard.timeline.plan_table import PlanTable
from dashboard.timeline.plans import CHOICES, Plan


class Draft(BaseModel):
    """The card's `draft` field, which static/js/plan.js keeps. Both are by the call's index."""

    choices: dict[int, Literal["exclude", "repeat", "happened"]] = {}
    typed: dict[int, dict[str, str]] = {}  # What was typed for an edit, by field.

    @classmethod
    def posted(cls, fields: Any) -> "Draft":
        try:
            return cls.model_validate_json(fields.get("draft") or "{}")
        except ValidationError:
            raise Invalid("The ticks and edits could not be read. Reload the page.") from None

    def edits(self, subject: PlanSubject) -> dict[int, dict[str, Any]]:
        found = {
            call.index: values.edited_arguments(call.arguments, self.typed[call.index])
            for call in subject.calls
            if call.index in self.typed and self.choices.get(call.index) != "exclude"
        }
        return {index: arguments for index, arguments in found.items() if arguments is not None}

    def decision_fields(self, subject: PlanSubject, already_excluded: tuple[int, ...]) -> dict[str, Any]:
        """An edit voids the other approvals. What those left out is shown as left out, so it stays so."""
        choices = self.choices | dict.fromkeys(already_excluded, "exclude")
        chosen = {name: [index for index, choice in choices.items() if choice == name] for name in CHOICES}
        return {**chosen, "edits": self.edits(subject)}


@require_POST
def plan(request: Any, approval_id: str) -> HttpResponse:
    """Changes nothing. With `editing`, one row's fields; with `download`, every row as CSV."""
    approval, posted = permissions.get_approval(request.user, approval_id), request.POST
    if not isinstance(approval.subject, PlanSubject):
        raise Invalid("This request is not a plan.")
    script = timeline_of(approval.run).scripts[approval.execution_id]
    (card,) = cards_for(request.user, approval.run, script, [script.approvals[approval.pk]])
    edits.require_unchanged(approval, posted.get("digest", ""))
    draft = Draft.posted(posted)
    shown = Plan(
        card.approval, draft.choices, _checked(request.user, approval, draft.edits(approval.subject))
    )
    table = PlanTable(shown, *(posted.get(name, "") for name in ("search", "only", "sort", "page")))
    if "download" in posted:
        return HttpResponse(csv_lines(table.spreadsheet_rows()), content_type="text/csv; charset=utf-8")
    context = {"card": card, "approval": card.approval, "plan": shown, "table": table}
    if row := next((row for row in shown.rows if str(row.index) == posted.get("editing")), None):
        typed = draft.typed.get(row.index, {})
        fields = [(each, typed.get(each.field, each.text)) for each in values.listed(row.call["arguments"])]
        return render(request, "approvals/plan/editor.html", context | {"row": row, "fields": fields})
    return render(request, "approvals/plan/changed.html", context)


def _checked(user: User, approval: Approval, wanted: dict[Any, dict[str, Any]]) -> dict[int, dict[str, Any]]:
    """The edited arguments as the tool would get them, so that the totals are those of what is sent."""
    if not wanted:
        return {}
    edited = async_to_sync(edits.edited_subject)(user, approval.pk, approval.digest, None, wanted)
    calls = edited.calls if isinstance(edited, PlanSubject) else ()
    return {call.index: call.arguments for call in calls if call.index in wanted}
