"""Runs an approved script up to its next pause or its end."""

import asyncio
import time
from collections import Counter
from collections.abc import Coroutine
from dataclasses import replace
from typing import Any

from codeact_app.approvals.authority import Authority, Used
from codeact_app.effects.caps import Caps
from codeact_app.errors import RunFailure
from codeact_app.monty import Outcome, ScriptError, UnreadablePause
from codeact_app.monty.prompt.results import describe_error
from codeact_app.runs import dumps, variables
from codeact_app.worker import harvest, look_ahead
from codeact_app.worker.gate import Gate
from codeact_app.worker.lease import Lease
from codeact_app.worker.progress import ScriptProgress
from codeact_app.worker.run_space import RunSpace
from codeact_app.worker.steps import RunScript

STOP_GRACE_SECONDS = 3
_COPIES_OF_A_REQUEST = 3  # Its row, and the events of asking and of deciding.


async def run_script(step: RunScript, lease: Lease) -> tuple[ScriptProgress, Outcome]:
    execution, tool = step.execution, step.sandbox.tool
    used = Used(set(execution.marks_used), Counter(execution.allowance_used))
    progress = ScriptProgress(used, execution.output_chars)
    authority = Authority(step.setup, execution, step.approvals, step.earlier, used, Caps())
    gate = Gate(step, lease, authority, progress)
    started = time.monotonic()
    try:
        if execution.pause is None:
            running = tool.execute(execution.code, gate)
        else:
            state = await asyncio.to_thread(dumps.load, step.run.pk, execution.pk, bytes(execution.pause))
            running = tool.resume(state, gate)
        outcome = await _stopping_between_calls(running, gate)
    except UnreadablePause as error:
        raise RunFailure(f"its saved pause cannot be loaded ({error}).") from None
    progress.seconds = time.monotonic() - started
    if outcome.changes or gate.copies.written:
        progress.versions = await asyncio.to_thread(
            harvest.store_changes, outcome.changes, step.sandbox.roots, gate.copies
        )
    if outcome.pause and gate.held:
        progress.requests += await look_ahead.plan(step, lease.journal, authority, gate.held, outcome.pause)
    if outcome.variables and (obstacle := gate.space.obstacle(len(outcome.variables.dump))):
        outcome = _without_variables(outcome, obstacle)
    outcome = _within_budget(outcome, progress, gate.space) if outcome.pause else outcome
    if outcome.pause:
        progress.dump = await dumps.store(step.run.pk, execution.pk, outcome.pause.state)
    elif outcome.variables:
        try:
            progress.dump = await variables.store_dump(step.run, outcome.variables)
        except OSError as error:  # The script's work is done, and must be reported.
            outcome = _without_variables(outcome, f"their file could not be written ({error.strerror})")
    return progress, outcome


def _without_variables(outcome: Outcome, why: str) -> Outcome:
    text = f"{outcome.text}\nThe variables that this script set were not kept: {why}."
    return replace(outcome, variables=None, text=text)


def _within_budget(paused: Outcome, progress: ScriptProgress, space: RunSpace) -> Outcome:
    """Nobody is asked unless there is room for the pause, the requests and their calls."""
    assert paused.pause
    asked = sum(len(request.subject.model_dump_json()) for request in progress.requests)
    if obstacle := space.obstacle(len(paused.pause.state) + asked * (_COPIES_OF_A_REQUEST + 1)):
        error = ScriptError(f"OSError: the script must wait for approval, but cannot be saved: {obstacle}.")
        return replace(
            paused, pause=None, error=error, text=f"{paused.text}\n{describe_error(error)}".lstrip()
        )
    space.record(asked * _COPIES_OF_A_REQUEST)
    return paused


async def _stopping_between_calls(running: Coroutine[Any, Any, Outcome], gate: Gate) -> Outcome:
    """A cancel gives calls in flight a moment to end, since cutting one off leaves its outcome unknown."""
    script = asyncio.create_task(running)
    try:
        return await asyncio.shield(script)
    except asyncio.CancelledError:
        closing = asyncio.create_task(gate.close())
        await asyncio.wait([closing, script], timeout=STOP_GRACE_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        closing.cancel()
        raise
    finally:
        if script.cancel():
            await asyncio.gather(script, return_exceptions=True)
