"""One card, and what a reviewer can do with it."""

from typing import Any

from asgiref.sync import async_to_sync
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from codeact_app.access import permissions
from codeact_app.actions import decisions, edits, previews
from codeact_app.actions.decisions import Decision
from codeact_app.agents.setup import load_setup
from codeact_app.errors import Invalid
from codeact_app.models import Approval, User
from codeact_app.models.subjects import CallSubject, PlanSubject, agreed
from codeact_app.monty.fs.text import decode_text
from codeact_app.monty.supervision import PreviewChange
from dashboard import rendering
from dashboard.rendering.code import unix_newlines
from dashboard.timeline import timeline_of, values
from dashboard.timeline.blocks import SHOWN_PENDING, Prompt
from dashboard.timeline.cards import cards_for
from dashboard.timeline.effects import with_policies
from dashboard.timeline.plans import CHOICES
from dashboard.views.parameters import whole_number
from dashboard.views.plans import Draft

SHOWN_PREVIEW_CALLS = 20


def detail(user: User, approval: Approval) -> dict[str, Any]:
    """What approvals/detail.html needs: the card, the script's other requests, and what led to them."""
    run = approval.run
    timeline = timeline_of(run)
    script = timeline.scripts[approval.execution_id]
    own = script.approvals[approval.id]
    others = [other for other in script.pending if other is not own and other["kind"] != "code"]
    shown = [own] if own["kind"] == "code" else [own, *others[: SHOWN_PENDING - 1]]
    return {
        "run": run,
        "script": script,
        "approval": own,
        "cards": cards_for(user, run, script, shown),
        "prompt": next(b for b in reversed(timeline.blocks[: script.number]) if isinstance(b, Prompt)),
    }


@require_safe
@never_cache
def approval_page(request: Any, approval_id: str) -> HttpResponse:
    context = detail(request.user, permissions.get_approval(request.user, approval_id))
    return render(
        request, "approvals/detail.html" if "part" in request.GET else "approvals/page.html", context
    )


@require_POST
def decide(request: Any, approval_id: str) -> HttpResponse:
    approval, posted = permissions.get_approval(request.user, approval_id), request.POST
    if _approves(posted):
        decision = Decision(
            approve=True,
            recheck=True,
            digest=posted.get("digest", ""),
            code=_edited_code(approval, posted),
            allow_next=whole_number(posted, "allow_next", 0),
            grant="grant" in posted,
            **_about_calls(approval, posted),
        )
    else:
        reason = unix_newlines(posted.get("reason", "")).strip()
        decision = Decision(approve=False, digest=posted.get("digest", ""), reason=reason)
    async_to_sync(decisions.decide_approval)(request.user, approval_id, decision)
    return HttpResponse(status=204)


@require_POST
def check(request: Any, approval_id: str) -> HttpResponse:
    approval = permissions.get_approval(request.user, approval_id)
    code = unix_newlines(request.POST.get("code", ""))
    result, summary = async_to_sync(edits.check_edit)(request.user, approval_id, code)
    known = {use["name"] for use in approval.subject.summary["tools"]}
    context = {
        "approval": approval,
        "capabilities": with_policies(approval.capabilities.model_dump(), approval.run.agent_id),
        "anchor": f"approval-{approval.id}",
        "code": code,
        "result": result,
        "summary": summary,
        "new_tools": [use["name"] for use in summary["tools"] if use["name"] not in known]
        if result.ok
        else [],
    }
    return render(request, "approvals/check.html", context)


@require_POST
def preview(request: Any, approval_id: str) -> HttpResponse:
    approval = permissions.get_approval(request.user, approval_id)
    code = _edited_code(approval, request.POST)
    go_on = "go_on" in request.POST
    result = async_to_sync(previews.preview_approval)(request.user, approval_id, code, go_on=go_on)
    setup, stop = load_setup(approval.run.agent_id), result.stopped_at
    would_send = bool(stop and stop.tool in previews.harmless_tools(setup) & setup.remote)
    context = {
        "anchor": f"approval-{approval.id}",
        "preview": result,
        "calls": result.calls[:SHOWN_PREVIEW_CALLS],
        "would_send": would_send,
        "can_go_on": would_send and previews.could_approve_alone(request.user, approval),
        "changes": [(change, _difference(change)) for change in result.changes],
    }
    return render(request, "approvals/preview.html", context)


def _approves(posted: Any) -> bool:
    if posted.get("decision") not in ("approve", "reject"):
        raise Invalid("Choose to approve or to reject.")
    return posted["decision"] == "approve"


def _about_calls(approval: Approval, posted: Any) -> dict[str, Any]:
    """The fields of a decision that hold edited arguments, and what is to become of single calls."""
    subject = approval.subject
    if isinstance(subject, PlanSubject):
        return Draft.posted(posted).decision_fields(subject, agreed(approval.votes).exclude)
    if isinstance(subject, CallSubject):
        choice = {posted["choice"]: [subject.index]} if posted.get("choice") in CHOICES else {}
        return {"arguments": values.edited_arguments(subject.arguments, posted), **choice}
    return {}


def _edited_code(approval: Approval, posted: Any) -> str | None:
    return values.edited_text(getattr(approval.subject, "code", ""), posted.get("code"))


def _difference(change: PreviewChange) -> str | None:
    """None for a folder, a file that is not text, and one whose compared part is unchanged."""
    if change.is_folder or (change.truncated and change.before == change.after):
        return None
    try:
        return rendering.diff(decode_text(change.before or b""), decode_text(change.after or b""))
    except ValueError:
        return None
