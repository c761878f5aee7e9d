"""Runs an approved script up to its next pause or its end."""

import asyncio
import time
from collections import Counter
from collections.abc import Coroutine
from typing import Any

from codeact_app.approvals.authority import Authority, Used
from codeact_app.effects.caps import Caps
from codeact_app.errors import RunFailure
from codeact_app.monty import Outcome, UnreadablePause
from codeact_app.worker import harvest, look_ahead, pause_signing
from codeact_app.worker.gate import Gate
from codeact_app.worker.lease import Lease
from codeact_app.worker.progress import ScriptProgress
from codeact_app.worker.steps import RunScript

STOP_GRACE_SECONDS = 3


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
            running = tool.resume(pause_signing.verify(execution.pk, bytes(execution.pause)), gate)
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
    return progress, outcome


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
