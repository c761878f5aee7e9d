"""Runs a copy of a paused script, to put all the calls that will need a person into one plan.

Safety never rests on this: a real call passes only by using up an approved row with the same arguments.
"""

import json
import logging
from collections.abc import Sequence
from functools import cache
from typing import Any

from codeact_app.approvals import made_elsewhere, plans
from codeact_app.approvals.authority import Authority
from codeact_app.approvals.decision import Ask, Deny, Permit, Skip, decide, repeated
from codeact_app.approvals.requests import Request
from codeact_app.effects import ledger
from codeact_app.effects.caps import TrialCaps
from codeact_app.models.subjects import PlannedCall, PlannedFile
from codeact_app.monty import (
    Allow,
    Answer,
    FileAccess,
    Hold,
    HostCall,
    Pause,
    Refuse,
    StandIn,
    Supervisor,
    Verdict,
)
from codeact_app.runs.calls import shortened
from codeact_app.runs.event_types import LookedAhead, PreviewedCall
from codeact_app.runtime.database import slow_db
from codeact_app.worker.journal import Journal
from codeact_app.worker.skipping import earlier_result
from codeact_app.worker.steps import RunScript

logger = logging.getLogger(__name__)

MAX_ROWS = 10_000
MAX_PLAN_BYTES = 8 * 1024 * 1024
MAX_FILES = 1000
MAX_RECORDED_READS = 1000

_FULL = "The plan is as long as one card may be. The calls after these will be asked about next."
_BROKE = "An internal error stopped the trial of the rest of the script. The server's log has the details."
_STRAYED = "The script's real calls have differed from its last plan, so these may differ too."


async def plan(
    step: RunScript, journal: Journal, real: Authority, held: Sequence[tuple[HostCall, Ask]], pause: Pause
) -> list[Request]:
    """The requests for the calls that a script waits on, and for those that a look-ahead sees coming."""
    copy = Authority(
        step.setup, step.execution, step.approvals, step.earlier, real.used.copy(), TrialCaps(from_real=True)
    )
    scout = _Scout(step, copy, held)
    await journal.flush()  # So that `past_effects()` in the copy sees all that the real script has done.
    reason = None if scout.full else await _why_more_may_follow(step, pause, scout)
    if scout.reads:
        journal.add(LookedAhead(execution=step.execution.pk, made=scout.reads))
    forecast = scout.forecast
    forecast.unmatched.update(
        each.tool
        for each in step.earlier
        if repeated(each) and not copy.has_matched(each) and not step.setup.is_repeatable(each.tool)
    )
    forecast.stopped = _FULL if scout.full else reason or (_STRAYED if real.strayed else None)
    return await slow_db(_requests, step, scout.asked, {call.index for call, _ in held}, forecast)


async def _why_more_may_follow(step: RunScript, pause: Pause, scout: Supervisor) -> str | None:
    try:
        return (await step.sandbox.tool.look_ahead(pause.state, scout)).reason
    except Exception:  # The pause is sound, and failing the run would cut its batch in half.
        logger.exception("A look-ahead failed")
        return _BROKE


def _requests(
    step: RunScript, asked: Sequence[tuple[HostCall, Ask]], reached: set[int], forecast: plans.Forecast
) -> list[Request]:
    survives = cache(
        lambda line: line is not None and step.sandbox.tool.survives_refusal(step.execution.code, line)
    )
    rows = [
        PlannedCall(
            index=call.index,
            tool=call.tool,
            arguments=call.arguments,
            line=call.line,
            why=ask.why,
            earlier=repeated(ask.earlier),
            reached=call.index in reached,
            policy=ask.policy.name if ask.policy else None,
            stops=not survives(call.line),
        )
        for call, ask in asked
    ]
    rows = made_elsewhere.marked(rows, step.execution, step.setup)
    forecast.calls += zip(rows, (ask.policy for _, ask in asked), strict=True)
    return plans.requests_for(forecast, step.setup)


class _Scout(Supervisor):
    """Lets a call through only if its tool reads, and the real script could call it freely."""

    def __init__(self, step: RunScript, authority: Authority, held: Sequence[tuple[HostCall, Ask]]) -> None:
        self._step = step
        self._authority = authority
        self._held = {call.index for call, _ in held}
        self._bytes = 0
        self.asked: list[tuple[HostCall, Ask]] = []
        self.reads: list[PreviewedCall] = []
        self.forecast = plans.Forecast()
        self.full = False
        for call, ask in held:
            self._note(call, ask)

    async def review_call(self, call: HostCall) -> Verdict:
        ruled = await decide(call, self._authority)
        tool = self._step.setup.capabilities.tools[call.tool]
        if isinstance(ruled, Deny):
            return Refuse(ruled.reason)
        if isinstance(ruled, Ask) and ruled.waiting_on is None:
            if call.index not in self._held:
                self._note(call, ruled)
        elif not tool.read_only and not isinstance(ruled, Skip) and call.index not in self._held:
            self.forecast.others += 1
        if self.full:
            return Hold()
        if isinstance(ruled, Permit) and tool.read_only and ruled.unlimited:
            return Allow()
        if ruled.earlier and repeated(ruled.earlier) == "done":
            return Answer(await earlier_result(self._step, call, ruled.earlier))
        return StandIn()

    async def call_started(self, call: HostCall) -> None:
        if len(self.reads) < MAX_RECORDED_READS:
            self.reads.append(
                PreviewedCall(tool=call.tool, arguments=shortened(call.arguments), line=call.line)
            )

    async def review_file(self, access: FileAccess) -> Verdict:
        ruled = await decide(access, self._authority)
        if isinstance(ruled, Deny):
            return Refuse(ruled.reason)
        if access.writes and self._step.setup.capabilities.mounts[access.mount_path].lasting:
            self.forecast.files[PlannedFile(path=access.path, effect=access.effect)] = None
            self.full = self.full or len(self.forecast.files) >= MAX_FILES
            return Hold() if self.full else Allow()
        return Allow() if isinstance(ruled, Permit) else Hold()

    async def past_effects(self, tool: str | None) -> list[dict[str, Any]]:
        return await slow_db(ledger.past_effects, self._step.run.pk, tool)

    def _note(self, call: HostCall, ask: Ask) -> None:
        self._bytes += len(json.dumps(call.arguments))
        self.full = self.full or len(self.asked) >= MAX_ROWS or self._bytes > MAX_PLAN_BYTES
        if not self.full:
            self.asked.append((call, ask))
