"""What a worker records as it drives a run. Each function joins the caller's fenced transaction."""

from dataclasses import dataclass, field

from codeact_app.agents.setup import AgentSetup
from codeact_app.approvals import requests
from codeact_app.approvals.authority import Used
from codeact_app.approvals.requests import Request
from codeact_app.models import Execution, Run
from codeact_app.monty.supervision import Outcome
from codeact_app.runs import artifacts, dumps, endings, event_types, reports, states, variables
from codeact_app.runs.artifacts import Version
from codeact_app.runs.change import Change
from codeact_app.runtime import dispatch

Status = Execution.Status


@dataclass
class ScriptProgress:
    """A script's work from its start, or its last pause, up to its next pause or its end."""

    used: Used
    output_chars: int
    requests: list[Request] = field(default_factory=list)  # To put before people.
    waiting_on: dict[str, None] = field(default_factory=dict)  # The keys of those that are there already.
    versions: list[Version] = field(default_factory=list)
    dump: bytes = b""  # Of its pause, or else of its variables, as a row holds it.
    seconds: float = 0


def claim(change: Change) -> bool:
    if change.run.status != Run.Status.QUEUED:
        return False
    change.run.epoch += 1
    change.set_status(Run.Status.RUNNING)
    dispatch.current().start_lease(change.run.pk)
    return True


def release(change: Change) -> None:
    """Take a run from its worker and queue it again."""
    if change.run.status == Run.Status.RUNNING:
        change.run.epoch += 1
        change.set_status(Run.Status.QUEUED)


def current(change: Change, execution_id: str) -> Execution:
    return next(each for each in change.executions if each.pk == execution_id)


def save_versions(change: Change, execution_id: str, versions: list[Version]) -> None:
    for version in versions:
        artifacts.record(change, version, execution_id)


def save_script(
    change: Change, execution_id: str, setup: AgentSetup, progress: ScriptProgress, outcome: Outcome
) -> None:
    execution = current(change, execution_id)
    execution.seconds += progress.seconds
    execution.output_chars = progress.output_chars
    stored = [artifacts.record(change, version, execution_id) for version in progress.versions]
    if outcome.pause:
        execution.pause = progress.dump
        dumps.discard(change.run.pk, execution_id, keeping=progress.dump)
        _pause(change, execution, setup, progress)
        return
    if execution.pause is not None:
        stored = [*execution.artifacts.order_by("id"), *stored]
    result = outcome.text
    if outcome.variables and (
        note := variables.save(change, execution, setup, outcome.variables, progress.dump)
    ):
        result += f"\n{note}"
    if files := reports.file_list(stored):
        result += f"\n\nFiles changed:\n{files}"
    result += reports.edited_calls(change.approvals(execution))
    status = Status.FAILED if outcome.error else Status.SUCCEEDED
    endings.end_execution(change, execution, status, result, value=outcome.value, error=outcome.error)


def _pause(change: Change, execution: Execution, setup: AgentSetup, progress: ScriptProgress) -> None:
    execution.held = [*progress.waiting_on, *(request.key for request in progress.requests)]
    execution.allowance_used = dict(progress.used.allowances)
    execution.marks_used = sorted(progress.used.marks)
    states.move(execution, Status.PAUSED)
    change.emit(event_types.ExecutionPaused(execution=execution.pk))
    still_pending = {approval.key for approval in change.pending(execution)}
    for request in progress.requests:
        requests.ask(change, execution, setup, request)
    if progress.waiting_on.keys() - still_pending:  # Decided while the script was running.
        states.move(execution, Status.APPROVED)


def save_salvage(change: Change, execution_id: str, versions: list[Version]) -> None:
    """Store a cut-off execution's files, once, whichever process gets here first."""
    execution = next((each for each in change.executions if each.pk == execution_id), None)
    execution = execution or change.track(Execution.objects.get(pk=execution_id))
    if execution.status == Status.EXECUTING:
        save_versions(change, execution_id, versions)
        endings.fail_run(change, "the process that ran it stopped.")
    elif execution.unsalvaged:
        save_versions(change, execution_id, versions)
    execution.unsalvaged = False
