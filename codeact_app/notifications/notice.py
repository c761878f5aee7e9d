"""What a receiver is told.

It holds no prompt, code, argument or error: a mailing list or a channel has readers who may not see the
run, and a model must not get to write to them.
"""

from dataclasses import dataclass, field
from typing import Any

from django.utils import timezone

from codeact_app.models import Approval, Delivery, Run
from codeact_app.runtime import links

_WANTS = {Approval.Kind.CODE: "run code", Approval.Kind.CALL: "call a tool", Approval.Kind.FILE: "use a file"}


class Undelivered(Exception):
    """The message is shown to admins, and holds no secret."""


@dataclass(frozen=True)
class Notice:
    id: str  # The same at each attempt.
    event: str
    headline: str
    detail: str
    url: str
    facts: dict[str, Any] = field(default_factory=dict)


def notice_for(delivery: Delivery) -> Notice | None:
    """None if it is no longer true."""
    run, approval = delivery.run, delivery.approval
    facts = {"run": run.pk, "agent": run.agent_name, "requester": run.requester_name}
    if approval is None:
        if run.status != Run.Status.FAILED:
            return None
        headline, detail = f"A run of {run.agent_name} failed", "Its page says why, and can retry it."
        path = f"/runs/{run.pk}/"
    else:
        if approval.status != Approval.Status.PENDING or approval.expires_at <= timezone.now():
            return None
        lead = "Approval needed" if delivery.event == Delivery.Event.WAITING else "About to expire"
        headline = f"{lead}: {run.agent_name} wants to {_WANTS[Approval.Kind(approval.kind)]}"
        deadline = timezone.localtime(approval.expires_at).strftime("%d %b %Y %H:%M %Z")
        detail = f"Unless someone decides by {deadline}, it is rejected."
        facts |= {
            "approval": approval.pk,
            "kind": approval.kind,
            "expires_at": approval.expires_at.isoformat(),
        }
        path = f"/approvals/{approval.pk}/"
    return Notice(
        f"{delivery.event}.{delivery.key}", delivery.event, headline, detail, links.absolute(path), facts
    )


def trial_notice(notice_id: str) -> Notice:
    detail = "This receiver works. Nothing needs doing."
    return Notice(
        f"test.{notice_id}", "test", "A test from CodeAct Dashboard", detail, links.absolute("/inbox/")
    )
