"""A script's first moments, whichever driver proposed it: it is checked, summarised and put on record."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from codeact_app.agents.setup import AgentSetup, Sandbox
from codeact_app.models import Agent, Execution, Run
from codeact_app.monty import CheckResult, ScriptError
from codeact_app.monty.analysis.diagnostics import Diagnostic
from codeact_app.runs import budgets, endings, event_types, variables
from codeact_app.runs.change import Change

Status = Execution.Status


class Proposal(NamedTuple):
    """A script, checked."""

    call_id: str  # The model's call that holds it, if a model wrote it.
    code: str
    summary: dict[str, Any] | None
    diagnostics: Sequence[Diagnostic] = ()
    complaint: str = ""  # For the model, if the check failed.


def sandbox_for(run: Run, setup: AgentSetup) -> Sandbox:
    """To check the run's next script in."""
    return setup.sandbox(run.pk, run.time_zone).after(variables.described(run))


async def examine(sandbox: Sandbox, code: str) -> tuple[CheckResult, dict[str, Any]]:
    """Check and summarise a script, whoever wrote it."""
    result = await sandbox.tool.check(code)
    if len(code) > 4000:  # Reading a long script would hold up every other run.
        return result, (await asyncio.to_thread(sandbox.tool.summarise, code)).to_dict()
    return result, sandbox.tool.summarise(code).to_dict()


async def checked(sandbox: Sandbox, code: str, call_id: str = "") -> Proposal:
    result, summary = await examine(sandbox, code)
    if result.ok:
        return Proposal(call_id, code, summary)
    return Proposal(call_id, code, None, result.diagnostics, result.text)


def propose(change: Change, agent: Agent, proposal: Proposal) -> None:
    run = change.run
    executions = change.executions
    run.execution_count += 1
    execution = Execution(
        run_id=run.pk,
        number=run.execution_count,
        call_id=proposal.call_id,
        code=proposal.code,
        summary=proposal.summary,
    )
    executions.append(change.track(execution))
    change.emit(
        event_types.ExecutionProposed(
            execution=execution.pk,
            number=execution.number,
            code=execution.code,
            summary=execution.summary,
            diagnostics=[asdict(diagnostic) for diagnostic in proposal.diagnostics],
        )
    )
    if proposal.diagnostics:
        error = ScriptError(proposal.diagnostics[0].message, proposal.diagnostics[0].line)
        endings.end_execution(change, execution, Status.INVALID, proposal.complaint, error=error)
    elif budgets.spent(run, "executions") > agent.max_executions:
        endings.abandon(change, execution, Status.CANCELLED, "the budget of executions is used up.")
