"""What a receiver is told.

It holds no prompt, code, argument, total or error: a mailing list or a channel has readers who may not see
the run, and a model must not get to write to them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth.models import Group
from django.db.models import Q
from django.utils import timezone

from codeact_app.models import Approval, Delivery, Run
from codeact_app.models.subjects import CallsSubject
from codeact_app.runtime import links

_WANTS = {Approval.Kind.CODE: "run code", Approval.Kind.FILE: "use a file"}
_ENDINGS: dict[str, tuple[str, str]] = {
    Delivery.Event.FAILED: (Run.Status.FAILED, "Its page says why, and can retry it."),
    Delivery.Event.ROUTINE: (Run.Status.COMPLETED, "Its page has the result and the files."),
}


class Undelivered(Exception):
    """The message is shown to admins, and holds no secret."""

    def __init__(self, message: str, refused: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.refused = list(refused)  # Email addresses. The others got it.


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
    run = delivery.run
    if run is None:
        return None
    notice_id = f"{delivery.event}.{delivery.key}"
    facts = {"run": run.pk, "agent": run.agent_name, "requester": run.requester_name}
    subject = f"A run of {run.agent_name}"
    if run.supplied and run.driver == Run.Driver.ROUTINE:
        subject, facts["routine"] = f"The routine {run.supplied.name}", run.supplied.name
    if ending := _ENDINGS.get(delivery.event):
        status, detail = ending
        url = links.absolute(f"/runs/{run.pk}/")
        notice = Notice(notice_id, delivery.event, f"{subject} {status}", detail, url, facts)
        return notice if run.status == status else None
    if not (waiting := _still_waiting(delivery, run)):
        return None
    first, calls = waiting[0], sum(map(_calls, waiting))
    wants = (
        f"make {calls:,} tool calls" if calls > 1 else _WANTS.get(Approval.Kind(first.kind), "call a tool")
    )
    lead = "Approval needed" if delivery.event == Delivery.Event.WAITING else "About to expire"
    deadline = timezone.localtime(first.expires_at).strftime("%d %b %Y %H:%M %Z")
    facts |= {"approval": first.pk, "kind": first.kind, "expires_at": first.expires_at.isoformat()}
    approvers = Group.objects.filter(pk=first.approvers_id or 0).values_list("name", flat=True).first()
    return Notice(
        notice_id,
        delivery.event,
        f"{lead}: {run.agent_name} wants to {wants}",
        f"Unless someone decides by {deadline}, it is rejected.",
        links.absolute(f"/approvals/{first.pk}/" if len(waiting) == 1 else f"/runs/{run.pk}/"),
        facts | {"calls": calls, "approvers": approvers},
    )


def _still_waiting(delivery: Delivery, run: Run) -> list[Approval]:
    together = Delivery.objects.filter(
        Q(told_with=delivery.key) | Q(pk=delivery.pk),
        run=run,
        receiver=delivery.receiver,
        event=delivery.event,
    )
    waiting = run.approvals.filter(status=Approval.Status.PENDING, expires_at__gt=timezone.now())
    return list(waiting.filter(id__in=together.values("approval")).order_by("id"))


def _calls(approval: Approval) -> int:
    return len(approval.subject.calls) if isinstance(approval.subject, CallsSubject) else 0


def trial_notice(notice_id: str) -> Notice:
    detail = "This receiver works. Nothing needs doing."
    return Notice(
        f"test.{notice_id}", "test", "A test from CodeAct Dashboard", detail, links.absolute("/inbox/")
    )
