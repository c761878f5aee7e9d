"""One transaction on one run: its rows, its events and its dispatch commit together."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Model, QuerySet
from django.utils import timezone

from codeact_app.errors import NotFound
from codeact_app.models import Approval, Execution, Run, rows
from codeact_app.models.capabilities import Grant
from codeact_app.runs import event_types, events, seals, states
from codeact_app.runtime import dispatch

M = TypeVar("M", bound=Model)


class Superseded(Exception):
    """The run was cancelled or given to another worker, so this one may no longer write."""


@rows.prepared
def _locked_run(run_id: str) -> QuerySet[Run]:
    return Run.objects.select_for_update().filter(pk=run_id)


@rows.prepared
def _unreported_executions(run_id: str) -> QuerySet[Execution]:
    return Execution.objects.filter(run_id=run_id, reported=False).order_by("number")


@rows.prepared
def _approvals_of(execution_id: str) -> QuerySet[Approval]:
    return Approval.objects.filter(execution_id=execution_id).order_by("id")


def _snapshot(row: Model) -> dict[str, Any]:
    """Lists and dicts are copied, so that changing one in place is saved too."""
    mutable = {name: value for name, value in vars(row).items() if type(value) in (list, dict)}
    return vars(row) | pickle.loads(pickle.dumps(mutable))  # Far quicker than `deepcopy`.


def _changed_fields(row: Model, before: dict[str, Any]) -> tuple[str, ...]:
    now = vars(row)
    replaced = [name for name, value in before.items() if now[name] is not value]
    return tuple(
        name for name in replaced if type(before[name]) not in (list, dict) or now[name] != before[name]
    )


def _was_closed(row: Model, before: dict[str, Any]) -> bool:
    """Whether it is an approval that this change has closed. It may not be changed after that."""
    pending = Approval.Status.PENDING
    return isinstance(row, Approval) and before.get("status", pending) == pending != row.status


class Change:
    """Rows reached through a change are saved with it."""

    def __init__(self, run: Run) -> None:
        self._rows: list[tuple[Model, dict[str, Any]]] = []
        self._approvals: dict[str, list[Approval]] = {}
        self._status_before = None if run._state.adding else run.status
        self.drafts: list[events.Draft] = []
        self.run = self.track(run)

    def track(self, row: M) -> M:
        self._rows.append((row, {} if row._state.adding else _snapshot(row)))
        return row

    def emit(self, event: event_types.EventData) -> None:
        self.drafts.append(events.Draft.of(event))

    def set_status(self, status: str, **details: str) -> None:
        if seconds := self.run.running_seconds:
            self.run.active_seconds += seconds
        if status in (Run.Status.COMPLETED, Run.Status.CANCELLED):  # A failed run's prompt may be retried.
            self.end_grants()
        states.move(self.run, status)
        self.run.status_at = timezone.now()
        self.emit(event_types.RunStatus(status=str(status), **details))

    def end_grant(self, grant: Grant, reason: str, by: str | None = None) -> None:
        self.run.grants = tuple(each for each in self.run.grants if each is not grant)
        self.emit(event_types.GrantEnded(id=grant.id, reason=reason, by=by))

    def end_grants(self) -> None:
        for grant in self.run.grants:
            self.end_grant(grant, "Its prompt has ended.")

    def begin_turn(self) -> None:
        self.run.turn += 1
        self.run.turn_seq = self.run.last_seq + len(self.drafts)

    @cached_property
    def executions(self) -> list[Execution]:
        """Those of the latest model turn, until their results are in the history."""
        if self.run._state.adding:
            return []
        return [self.track(execution) for execution in _unreported_executions(self.run.pk)]

    def approvals(self, execution: Execution) -> list[Approval]:
        if execution.pk not in self._approvals:
            stored = [] if execution._state.adding else _approvals_of(execution.pk)
            self._approvals[execution.pk] = [self.track(approval) for approval in stored]
        return self._approvals[execution.pk]

    def pending(self, execution: Execution) -> list[Approval]:
        return [each for each in self.approvals(execution) if each.status == Approval.Status.PENDING]

    def save(self) -> None:
        """Nothing may follow it in its `atomic` block, as the dispatcher may claim the run there."""
        run = self.run
        batch = events.Batch(run.pk, run.last_seq + 1, self.drafts)
        run.last_seq += len(self.drafts)
        for row, before in self._rows:
            if row._state.adding:
                rows.insert(row)
            elif changed := _changed_fields(row, before):
                rows.update(row, changed)
        if closed := [row.pk for row, before in self._rows if _was_closed(row, before)]:
            seals.seal(decision=closed)
        if self.drafts:
            events.append([batch])
        if run.status == Run.Status.QUEUED != self._status_before:
            dispatch.current().schedule(run.pk)


@contextmanager
def changing(run_id: str, epoch: int | None = None, *, savepoint: bool = True) -> Iterator[Change]:
    """Lock a run. With an epoch, only while the worker that claimed it under that epoch still has it."""
    with transaction.atomic(savepoint=savepoint):
        found = _locked_run(run_id)
        if epoch is not None and not (found and found[0].epoch == epoch):
            raise Superseded
        if not found:
            raise NotFound("There is no such run.")
        change = Change(found[0])
        yield change
        change.save()
