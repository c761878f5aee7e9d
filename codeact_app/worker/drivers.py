"""A run's driver proposes its next script. All else is the same whichever one it has."""

from collections.abc import Callable
from dataclasses import dataclass

from codeact_app.agents.setup import AgentSetup, Sandbox
from codeact_app.models import Execution, Run
from codeact_app.models.runs import Supplied
from codeact_app.runs import budgets, endings, model_history, proposals, reports
from codeact_app.runs.change import Change


@dataclass(frozen=True)
class AskModel:
    run: Run
    setup: AgentSetup
    sandbox: Sandbox


@dataclass(frozen=True)
class CheckSupplied:
    """Check and propose the script that came with the prompt."""

    supplied: Supplied
    run: Run
    setup: AgentSetup
    sandbox: Sandbox


def next_step(change: Change, setup: AgentSetup) -> AskModel | CheckSupplied | None:
    """For a run with no script open. None if it has now ended."""
    return _DRIVERS[change.run.driver](change, setup)


def _model(change: Change, setup: AgentSetup) -> AskModel | None:
    run = change.run
    model_history.report_results(change)
    if error := budgets.blocks_model_call(run, setup.agent):
        endings.fail_run(change, error)
        return None
    run.scripted = run.scripted or setup.connection.scripted
    return AskModel(run, setup, proposals.sandbox_for(run, setup))


def _supplied(change: Change, setup: AgentSetup) -> CheckSupplied | None:
    """The prompt ends with its one script. A retry proposes it again, and its repeats are caught."""
    script = next(iter(change.executions), None)
    assert change.run.supplied
    if script is None or script.status == Execution.Status.INTERRUPTED:
        model_history.report_results(change)
        return CheckSupplied(change.run.supplied, change.run, setup, proposals.sandbox_for(change.run, setup))
    account = reports.for_people(script)
    model_history.report_results(change)
    if script.status == Execution.Status.SUCCEEDED:
        change.run.answer = account
        change.set_status(Run.Status.COMPLETED)
    else:
        endings.fail_run(change, account)
    return None


_DRIVERS: dict[str, Callable[[Change, AgentSetup], AskModel | CheckSupplied | None]] = {
    Run.Driver.MODEL: _model,
    Run.Driver.ROUTINE: _supplied,
    Run.Driver.CLIENT: _supplied,
}


async def check_supplied(step: CheckSupplied) -> Callable[[Change], None]:
    """Returns what to commit."""
    proposal = await proposals.checked(step.sandbox, step.supplied.code)
    return lambda change: proposals.propose(change, step.setup.agent, proposal)
