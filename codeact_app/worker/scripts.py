"""Runs an approved script up to its next pause or its end, and records what it does."""

import asyncio
import json
import time
from typing import Any

from codeact_app.errors import RunFailure
from codeact_app.monty import UnreadablePause
from codeact_app.monty.schema.rendering import render
from codeact_app.monty.supervision import (
    Allow,
    CallResult,
    FileAccess,
    HostCall,
    Outcome,
    Refuse,
    Supervisor,
    Verdict,
)
from codeact_app.worker import harvest, pause_signing
from codeact_app.worker.file_keeper import FileKeeper
from codeact_app.worker.gate import Gate
from codeact_app.worker.lease import Lease
from codeact_app.worker.progress import Stretch
from codeact_app.worker.steps import RunScript

MAX_OUTPUT_CHARS = 1024 * 1024
MAX_VALUE_CHARS = 4000
_MAX_UNWRITTEN_EVENTS = 1000


class _Recorder(Supervisor):
    def __init__(self, step: RunScript, lease: Lease, stretch: Stretch) -> None:
        self._id = step.execution.pk
        self._tools = step.setup.capabilities["tools"]
        self._journal = lease.journal
        self._stretch = stretch
        self._gate = Gate(step, stretch)
        self._keeper = FileKeeper(step, lease)

    def output(self, text: str) -> None:
        room = MAX_OUTPUT_CHARS - self._stretch.output_chars
        self._stretch.output_chars += len(text)
        if room < 0:
            return
        if len(text) > room:
            text = f"{text[:room]}\n[Output past {MAX_OUTPUT_CHARS:,} characters is not kept.]\n"
        self._journal.add_text("execution.output", text, execution=self._id)

    async def review_call(self, call: HostCall) -> Verdict:
        verdict = self._gate.on_call(call)
        if isinstance(verdict, Refuse):
            self._record("call.refused", call, reason=verdict.reason)
        return verdict

    async def call_started(self, call: HostCall) -> None:
        arguments = {name: _shortened(value) for name, value in call.arguments.items()}
        self._record("call.started", call, arguments=arguments, line=call.line)
        # A call that may change things is on record, and the run is known to be ours, before it is made.
        if not self._tools[call.tool]["read_only"] or len(self._journal.drafts) > _MAX_UNWRITTEN_EVENTS:
            await self._journal.flush()

    async def call_finished(self, call: HostCall, result: CallResult) -> None:
        value = None if result.error else render(result.value, MAX_VALUE_CHARS)
        self._record(
            "call.finished", call, result=value, error=result.error, seconds=round(result.seconds, 6)
        )

    async def review_file(self, access: FileAccess) -> Verdict:
        verdict = self._gate.on_file(access)
        if access.writes and isinstance(verdict, Allow):
            return await self._keeper.before_write(access)
        return verdict

    def _record(self, kind: str, call: HostCall, **data: Any) -> None:
        self._journal.add(kind, {"execution": self._id, "index": call.index, "tool": call.tool, **data})


def _shortened(value: Any) -> Any:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return value if len(text) <= MAX_VALUE_CHARS else f"{text[:MAX_VALUE_CHARS]}… [{len(text):,} characters]"


async def run_script(step: RunScript, lease: Lease) -> tuple[Stretch, Outcome]:
    execution, tool = step.execution, step.sandbox.tool
    stretch = Stretch(dict(execution.allowance_used), execution.output_chars)
    recorder = _Recorder(step, lease, stretch)
    started = time.monotonic()
    if execution.pause is None:
        outcome = await tool.execute(execution.code, recorder)
    else:
        try:
            outcome = await tool.resume(pause_signing.verify(execution.pk, bytes(execution.pause)), recorder)
        except UnreadablePause as error:
            raise RunFailure(f"its saved pause cannot be loaded ({error}).") from None
    stretch.seconds = time.monotonic() - started
    if outcome.changes:
        stretch.versions = await asyncio.to_thread(harvest.store_changes, outcome.changes, step.sandbox.roots)
    return stretch, outcome
