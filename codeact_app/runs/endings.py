"""How approvals, executions and runs end."""

import logging

from django.utils import timezone

from codeact_app.errors import RunFailure, SetupError
from codeact_app.models import Approval, Execution, Run
from codeact_app.monty.supervision import ScriptError
from codeact_app.runs import dumps, event_types, reports, states, wire
from codeact_app.runs.change import Change
from codeact_app.storage import disk

logger = logging.getLogger(__name__)


def close_approval(
    change: Change, approval: Approval, status: str, via: str, by: str = "", reason: str = ""
) -> None:
    states.move(approval, status)
    approval.decided_via = via
    approval.decided_by = by
    approval.decided_at = timezone.now()
    approval.reason = reason
    change.emit(event_types.ApprovalDecided(wire.approval(approval)))


def end_execution(
    change: Change,
    execution: Execution,
    status: str,
    result: str,
    *,
    value: str | None = None,
    error: ScriptError | None = None,
) -> None:
    _withdraw_approvals(change, execution, "The script ended first.")
    states.move(execution, status)
    execution.result = result
    if execution.pause is not None:
        dumps.discard(execution.run_id, execution.pk)
        execution.pause = None
    execution.ended_at = timezone.now()
    change.emit(
        event_types.ExecutionFinished(
            execution=execution.pk,
            status=status,
            value=value,
            error=event_types.Fault(message=error.message, line=error.line) if error else None,
            seconds=execution.seconds,
        )
    )


def abandon(change: Change, execution: Execution, status: str, why: str) -> None:
    """End an execution that will not finish."""
    if execution.started_at is None:
        end_execution(change, execution, status, f"This code did not run: {why}")
        return
    execution.unsalvaged = execution.status == Execution.Status.EXECUTING
    account = (
        f"The script was cut off midway and has not been run again: {why}{reports.files_begun(execution)}"
    )
    end_execution(change, execution, status, account, error=ScriptError(account))


def abandon_open(change: Change, why: str) -> None:
    for execution in change.executions:
        if execution.status in Execution.OPEN:
            _withdraw_approvals(change, execution, why.capitalize())
            abandon(change, execution, Execution.Status.CANCELLED, why)


def fail_run(change: Change, error: str) -> None:
    """Executions that have not started, or are paused, stay open for a retry."""
    for execution in change.executions:
        _withdraw_approvals(change, execution, "The run failed. A retry asks again.")
        if execution.status == Execution.Status.EXECUTING:
            abandon(change, execution, Execution.Status.INTERRUPTED, error)
            account = f"{execution.result}\n{reports.count_effects(execution)}"
            error = f"Script {execution.number} was interrupted. {account}"
    change.run.error = error
    change.run.epoch += 1
    change.set_status(Run.Status.FAILED, error=error)


def explain(error: Exception) -> str:
    if isinstance(error, RunFailure | SetupError):
        return str(error)
    logger.error("The run failed unexpectedly", exc_info=error)
    return disk.explain_full_disk(error) or (
        f"An internal error stopped the run ({type(error).__name__}); the server's log has the details. "
        "A retry goes on from the last saved point."
    )


def _withdraw_approvals(change: Change, execution: Execution, reason: str) -> None:
    for approval in change.pending(execution):
        close_approval(change, approval, Approval.Status.CANCELLED, Approval.Via.SYSTEM, reason=reason)
