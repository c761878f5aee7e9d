"""Finds what a receiver has not been told yet, looking only at what is new since the last look."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import CharField, Exists, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Cast, Concat
from django.utils import timezone

from codeact_app.models import Approval, Delivery, Receiver, Run
from codeact_app.models.fields import id_prefix

Event = Delivery.Event

# A row is stamped before its transaction commits, and machines' clocks differ.
OVERLAP = timedelta(seconds=60)
LONGEST_WARNING = timedelta(days=1)


def receivers_owed() -> list[int]:
    """Records the new deliveries, and returns the receivers that have one due."""
    owed = []
    for receiver in Receiver.objects.all():
        now = timezone.now()
        Delivery.objects.bulk_create(_new_deliveries(receiver, now), batch_size=500, ignore_conflicts=True)
        if _was_changed(receiver) or _since(receiver) < now - 2 * OVERLAP:
            Receiver.objects.filter(pk=receiver.pk, updated_at=receiver.updated_at).update(scanned_at=now)
        if receiver.deliveries.filter(due_at__lte=now).exists():
            owed.append(receiver.pk)
    return owed


def is_still_wanted(delivery: Delivery) -> bool:
    """A warning or a retry is recorded long before it is sent, and its receiver may be changed meanwhile."""
    receiver, run, approval = delivery.receiver, delivery.run, delivery.approval
    events: dict[str, bool] = {
        Event.WAITING: receiver.on_waiting,
        Event.EXPIRING: receiver.on_expiring,
        Event.FAILED: receiver.on_failed,
        Event.ROUTINE: receiver.on_routine,
    }
    return (
        events[delivery.event]
        and (not receiver.agent_ids or (run and run.agent_id) in receiver.agent_ids)
        and (not receiver.approver_ids or (approval and approval.approvers_id) in receiver.approver_ids)
    )


def _was_changed(receiver: Receiver) -> bool:
    return receiver.scanned_at is None or receiver.scanned_at < receiver.updated_at


def _since(receiver: Receiver) -> datetime:
    return max(receiver.created_at, (receiver.scanned_at or receiver.created_at) - OVERLAP)


def _new_deliveries(receiver: Receiver, now: datetime) -> Iterator[Delivery]:
    def untold(event: str, key: str, agent_column: str) -> Q:
        told = receiver.deliveries.filter(event=event, key=OuterRef(key))
        return Q(~Exists(told)) & (
            Q(**{f"{agent_column}__in": receiver.agent_ids}) if receiver.agent_ids else Q()
        )

    pending = Approval.objects.filter(status=Approval.Status.PENDING)
    if receiver.approver_ids:
        pending = pending.filter(approvers__in=receiver.approver_ids)
    recent = pending.filter(id__gte=id_prefix(_since(receiver)))
    for event, wanted, approvals in (
        (Event.WAITING, receiver.on_waiting, recent),
        # A new receiver hears no old news, but does hear when an older request is about to expire.
        (Event.EXPIRING, receiver.on_expiring, pending if _was_changed(receiver) else recent),
    ):
        if wanted:
            yield from _about(approvals.filter(untold(event, "id", "run__agent_id")), receiver, event, now)
    if receiver.on_failed and not receiver.approver_ids:
        failed = Run.objects.filter(status=Run.Status.FAILED, status_at__gte=_since(receiver))
        failures = failed.annotate(key=Concat("id", Value("."), Cast("epoch", CharField())))
        for run in failures.filter(untold(Event.FAILED, "key", "agent_id")).only("supplied"):
            if run.driver != Run.Driver.CLIENT:  # A client reads its own errors, and tries again.
                yield Delivery(receiver=receiver, event=Event.FAILED, key=run.key, run_id=run.pk, due_at=now)
    if receiver.on_routine and not receiver.approver_ids:
        completed = Run.objects.filter(status=Run.Status.COMPLETED, status_at__gte=_since(receiver))
        results = completed.filter(routine__isnull=False, supplied__isnull=False)
        for run_id in results.filter(untold(Event.ROUTINE, "id", "agent_id")).values_list("id", flat=True):
            yield Delivery(receiver=receiver, event=Event.ROUTINE, key=run_id, run_id=run_id, due_at=now)


def _about(
    approvals: QuerySet[Approval], receiver: Receiver, event: str, now: datetime
) -> Iterator[Delivery]:
    """Of the requests that one script has for the same approvers, only the first is due. It tells of all."""
    firsts: dict[tuple[str, int | None], str] = {}
    for each in approvals.only("run", "execution", "approvers", "created_at", "expires_at").order_by("id"):
        delivery = Delivery(
            receiver=receiver, event=event, key=each.pk, run_id=each.run_id, approval_id=each.pk
        )
        delivery.told_with = firsts.setdefault((each.execution_id, each.approvers_id), each.pk)
        if delivery.told_with == each.pk:
            warn_at = each.expires_at - min(LONGEST_WARNING, (each.expires_at - each.created_at) / 4)
            delivery.due_at = now if event == Event.WAITING else warn_at
        yield delivery
