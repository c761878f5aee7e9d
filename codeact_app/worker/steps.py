"""Decides, from a run's rows alone, what its worker does next."""

from dataclasses import dataclass

from django.db import Error
from django.db.models import QuerySet
from django.utils import timezone

from codeact_app.agents.setup import AgentSetup, Sandbox, load_setup
from codeact_app.approvals import requests, upkeep
from codeact_app.effects import from_events, repeats
from codeact_app.effects.repeats import Earlier
from codeact_app.models import Approval, Execution, Run, rows
from codeact_app.runs import budgets, endings, states, variables
from codeact_app.runs.change import Change
from codeact_app.runs.event_types import ExecutionStarted
from codeact_app.worker import drivers
from codeact_app.worker.drivers import AskModel, CheckSupplied

Status = Execution.Status

# A script is still proposed after `_ask_if_needed` only if its agent does not ask.
_READY = (Status.APPROVED, Status.PROPOSED)


@dataclass(frozen=True)
class RunScript:
    run: Run
    setup: AgentSetup
    sandbox: Sandbox
    execution: Execution
    approvals: list[Approval]
    earlier: list[Earlier]  # The effects that it might repeat.


@dataclass(frozen=True)
class Salvage:
    """Store the files of an execution that was cut off."""

    execution: Execution


Step = AskModel | CheckSupplied | RunScript | Salvage


@rows.prepared
def unsalvaged(run_id: str) -> QuerySet[Execution]:
    return Execution.objects.filter(run_id=run_id, unsalvaged=True)


def first_step(change: Change) -> Step | None:
    """An execution that is `executing` when a worker claims its run was cut off: it never starts again."""
    cut_off = [each for each in change.executions if each.status == Status.EXECUTING]
    if not cut_off and change.run.execution_count:
        cut_off = unsalvaged(change.run.pk)
    return Salvage(cut_off[0]) if cut_off else next_step(change)


def next_step(change: Change) -> Step | None:
    """None when the run now waits or has ended."""
    if change.run.status != Run.Status.RUNNING:
        return None
    try:
        setup = load_setup(change.run.agent_id)
        return _next_step(change, setup)
    except Error:
        raise
    except Exception as error:
        # Raising would undo the last step's result, or the claim, which would be tried again for ever.
        endings.fail_run(change, endings.explain(error))
        return None


def _next_step(change: Change, setup: AgentSetup) -> Step | None:
    run = change.run
    for execution in change.executions:
        _ask_if_needed(change, execution, setup)
    ready = next((each for each in change.executions if each.status in _READY), None)
    if ready is None and any(each.status in Execution.OPEN for each in change.executions):
        change.set_status(Run.Status.WAITING)
        return None
    if budgets.seconds_left(run, setup.agent) <= 0:
        endings.fail_run(change, budgets.out_of_time(setup.agent))
        return None
    return _start(change, ready, setup) if ready else drivers.next_step(change, setup)


def _start(change: Change, ready: Execution, setup: AgentSetup) -> RunScript:
    run = change.run
    sandbox = setup.sandbox(run.pk, run.time_zone)
    if ready.pause is None:
        sandbox = sandbox.after(variables.load(run))
    elif "earlier" in (ready.summary or {}):  # The pause holds the values. A look-ahead reads the code.
        sandbox = sandbox.after(variables.described(run))
    # Made under the run's lock and committed before any code runs: this is what makes it at most once.
    states.move(ready, Status.EXECUTING)
    change.emit(ExecutionStarted(execution=ready.pk, resumed=ready.started_at is not None))
    ready.started_at = ready.started_at or timezone.now()
    earlier = from_events.fingerprinted(repeats.left_behind(run, ready), run, setup.functions)
    return RunScript(run, setup, sandbox, ready, change.approvals(ready), earlier)


def _ask_if_needed(change: Change, execution: Execution, setup: AgentSetup) -> None:
    """Ask where no approval covers what would run now, or where a failure withdrew the request."""
    started = execution.started_at is not None
    if execution.status == Status.PROPOSED and setup.asks_before_running:
        requests.ask_for_code(change, execution, setup)
        return
    if execution.status == Status.APPROVED and _approval_lapsed(change, execution, setup):
        states.move(execution, Status.PAUSED if started else Status.WAITING)
    if execution.status not in (Status.WAITING, Status.PAUSED):
        return
    if change.pending(execution):
        upkeep.follow_setup(change, execution, setup)  # For a change that came while the script ran.
    else:
        latest = {approval.key: approval for approval in change.approvals(execution)}
        held = [latest[key] for key in (execution.held if started else [requests.CODE_KEY])]
        unrefused = [each for each in held if each.status != Approval.Status.REJECTED]
        for approval in unrefused:
            requests.ask_again(change, execution, setup, approval)
        if not unrefused:
            why = "the agent's tools or mounts changed while it was paused, and nobody approved going on."
            endings.abandon(change, execution, Status.CANCELLED, f"{why} {requests.refusal(held[0])}")


def _approval_lapsed(change: Change, execution: Execution, setup: AgentSetup) -> bool:
    if execution.capabilities not in (None, setup.capabilities):
        return True
    if execution.scope and execution.started_at is None:  # Its rule or grant may be gone by now.
        standing = requests.standing_approval(change, execution, setup)
        execution.scope = standing.scope if standing else None
        return standing is None
    approved = next(
        (each for each in reversed(change.approvals(execution)) if each.key == requests.CODE_KEY), None
    )
    return approved is not None and requests.is_outdated(approved, execution)
