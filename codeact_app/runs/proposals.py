"""A script's first moments, whichever driver proposed it: it is checked, summarised and put on record."""

import asyncio
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from codeact_app.agents.setup import AgentSetup, Sandbox
from codeact_app.models import Execution
from codeact_app.models.fields import new_id
from codeact_app.monty import CheckResult, EffectSummary, ScriptError
from codeact_app.monty.analysis.diagnostics import Diagnostic
from codeact_app.runs import budgets, endings, event_types
from codeact_app.runs.change import Change

Status = Execution.Status


class Proposal(NamedTuple):
    """A script, checked."""

    call_id: str  # The model's call that holds it, if a model wrote it.
    code: str
    summary: dict[str, Any] | None
    diagnostics: Sequence[Diagnostic] = ()
    complaint: str = ""  # For the model, if the check failed.


async def examine(sandbox: Sandbox, code: str) -> tuple[CheckResult, dict[str, Any]]:
    """Check and summarise a script, whoever wrote it."""

    async def summarise() -> EffectSummary:
        if len(code) > 4000:  # Parsing a long script would hold up every other run.
            return await asyncio.to_thread(sandbox.tool.summarise, code)
        return sandbox.tool.summarise(code)

    # The check spends most of its time in other processes.
    result, summary = await asyncio.gather(sandbox.tool.check(code), summarise())
    return result, summary.to_dict()


async def checked(sandbox: Sandbox, code: str, call_id: str = "") -> Proposal:
    result, summary = await examine(sandbox, code)
    if result.ok:
        return Proposal(call_id, code, summary)
    return Proposal(call_id, code, None, result.diagnostics, result.text)


def propose(change: Change, setup: AgentSetup, proposal: Proposal, execution_id: str = "") -> None:
    run = change.run
    executions = change.executions
    run.execution_count += 1
    execution = Execution(
        id=execution_id or new_id(),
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
    elif budgets.spent(run, "executions") > setup.agent.max_executions:
        endings.abandon(change, execution, Status.CANCELLED, "the budget of executions is used up.")
