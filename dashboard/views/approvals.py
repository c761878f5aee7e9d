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
from codeact_app.errors import Invalid
from codeact_app.models import Approval, User
from codeact_app.monty.fs.text import decode_text
from codeact_app.monty.supervision import PreviewChange
from dashboard import rendering
from dashboard.rendering.code import unix_newlines
from dashboard.timeline import timeline_of, values
from dashboard.timeline.blocks import SHOWN_PENDING, Prompt
from dashboard.timeline.cards import cards_for
from dashboard.views.parameters import whole_number


def detail(user: User, approval: Approval) -> dict[str, Any]:
    """What approvals/detail.html needs: the card, the calls gathered with it, and what led to them."""
    run = approval.run
    timeline = timeline_of(run)
    script = timeline.scripts[approval.execution_id]
    own = script.approvals[approval.id]
    gathered = [other for other in script.pending if other is not own and other["kind"] != "code"]
    shown = [own] if own["kind"] == "code" else [own, *gathered[: SHOWN_PENDING - 1]]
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
            digest=posted.get("digest", ""),
            code=_edited_code(approval, posted),
            arguments=values.edited_arguments(getattr(approval.subject, "arguments", {}), posted),
            allow_next=whole_number(posted, "allow_next", 0),
            grant="grant" in posted,
        )
    else:
        decision = _plain_decision(posted, posted.get("digest", ""))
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
        "capabilities": approval.capabilities.model_dump(),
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
    result = async_to_sync(previews.preview_approval)(request.user, approval_id, code)
    context = {
        "anchor": f"approval-{approval.id}",
        "preview": result,
        "changes": [(change, _difference(change)) for change in result.changes],
    }
    return render(request, "approvals/preview.html", context)


def _approves(posted: Any) -> bool:
    if posted.get("decision") not in ("approve", "reject"):
        raise Invalid("Choose to approve or to reject.")
    return posted["decision"] == "approve"


def _plain_decision(posted: Any, digest: str) -> Decision:
    approve = _approves(posted)
    reason = "" if approve else unix_newlines(posted.get("reason", "")).strip()
    return Decision(approve=approve, digest=digest, reason=reason)


def _edited_code(approval: Approval, posted: Any) -> str | None:
    return values.edited_text(getattr(approval.subject, "code", ""), posted.get("code"))


def _difference(change: PreviewChange) -> str | None:
    """None for a file that is not text."""
    try:
        return rendering.diff(decode_text(change.before or b""), decode_text(change.after or b""))
    except ValueError:
        return None
