"""Stands between a running script and the world: each call is decided, put on record, and only then made."""

import asyncio
from collections.abc import Callable
from typing import Any
from uuid import uuid4

from django.utils import timezone

from codeact_app.approvals import requests
from codeact_app.approvals.authority import Authority
from codeact_app.approvals.decision import Ask, Deny, Permit, Skip, decide
from codeact_app.effects import ledger
from codeact_app.models import Effect
from codeact_app.models.fields import Encoded
from codeact_app.models.subjects import FileSubject
from codeact_app.monty import (
    Allow,
    Answer,
    CallResult,
    FileAccess,
    Hold,
    HostCall,
    Refuse,
    Supervisor,
    Verdict,
)
from codeact_app.monty.schema.rendering import render
from codeact_app.monty.schema.sizes import off_the_loop_if_large
from codeact_app.runs import event_types
from codeact_app.runs.calls import shortened
from codeact_app.runtime.database import slow_db
from codeact_app.worker.file_keeper import FileKeeper
from codeact_app.worker.lease import Lease
from codeact_app.worker.own_copies import OwnCopies
from codeact_app.worker.progress import ScriptProgress
from codeact_app.worker.run_space import RunSpace
from codeact_app.worker.skipping import earlier_result
from codeact_app.worker.steps import RunScript

MAX_OUTPUT_CHARS = 1024 * 1024
MAX_EFFECT_CHARS = 10_000_000  # Of its arguments as JSON. Every run waits while the ledger stores them.
_TOO_LONG = (
    f"its arguments have over {MAX_EFFECT_CHARS:,} characters as JSON, which takes at least 6 for each that "
    "is not ASCII. Send less at a time, or a file's path."
)
_MAX_UNWRITTEN_EVENTS = 1000
_ROW_BYTES = 100  # What an event or an effect takes, besides its values.

Outcome = Effect.Outcome


class Gate(Supervisor):
    def __init__(self, step: RunScript, lease: Lease, authority: Authority, progress: ScriptProgress) -> None:
        self._step = step
        self._id = step.execution.pk
        self._journal = lease.journal
        self._authority = authority
        self._progress = progress
        self.space = RunSpace(step, lease.journal)
        self._keeper = FileKeeper(step, lease, self.space)
        self.copies = OwnCopies(step.run.pk, self._id, step.sandbox.roots)
        self._permitted: dict[int, tuple[Permit, Effect | None]] = {}  # Calls that have not ended, by index.
        self._in_flight: set[int] = set()  # Those of them that may change things, once they are made.
        self._landed = asyncio.Event()
        self._closed = False
        self.held: list[tuple[HostCall, Ask]] = []  # Calls that no request asks about yet.

    def output(self, text: str) -> None:
        room = MAX_OUTPUT_CHARS - self._progress.output_chars
        self._progress.output_chars += len(text)
        if room < 0 or self._closed:
            return
        if len(text) > room:
            text = f"{text[:room]}\n[Output past {MAX_OUTPUT_CHARS:,} characters is not kept.]\n"
        self.space.record(len(text.encode(errors="replace")))
        self._journal.add_text(event_types.ExecutionOutput, text, execution=self._id)

    def waiting_for_memory(self, waiting: bool) -> None:
        if not self._journal.failure:
            self._journal.add(event_types.WaitingForMemory(execution=self._id, waiting=waiting))

    async def review_call(self, call: HostCall) -> Verdict:
        if self._closed:
            return Hold()
        changes = not self._step.setup.capabilities.tools[call.tool].read_only
        stored = await self._encoded(call) if changes else None
        if changes and stored is None:
            return Refuse(f"{call.tool} was not called: {_TOO_LONG}", ValueError)
        size = len(stored.text) if stored else 0
        if obstacle := self.space.obstacle(size + _ROW_BYTES):
            return Refuse(f"{call.tool} was not called: {obstacle}.", OSError)
        ruled = await decide(call, self._authority)
        if changes and not isinstance(ruled, Ask):
            self.space.record(size + _ROW_BYTES)
        match ruled:
            case Permit():
                effect = await self._effect(call, stored, ruled, ruled.arguments)
                self._permitted[call.index] = ruled, effect
                return Allow(ruled.arguments, effect.idempotency_key if effect else None)
            case Skip():
                value = await earlier_result(self._step, call, ruled.earlier)
                await self._end(await self._effect(call, stored, ruled), Outcome.SKIPPED, value)
                result = render(value, self.space.value_chars)
                self._record(event_types.CallSkipped, call, **self._shown(call), result=result)
                return Answer(value)
            case Deny():
                await self._end(await self._effect(call, stored, ruled), Outcome.REFUSED, error=ruled.reason)
                self._record(event_types.CallRefused, call, **self._shown(call), reason=ruled.reason)
                return Refuse(ruled.reason)
            case Ask(waiting_on=None):
                self.held.append((call, ruled))
            case Ask(waiting_on=str(key)):
                self._progress.waiting_on[key] = None
        return Hold()

    async def call_started(self, call: HostCall) -> None:
        permit, effect = self._permitted[call.index]
        if effect and permit.arguments is not None:
            effect.arguments = await off_the_loop_if_large(call.arguments, ledger.encoded, call.arguments)
        self._record(event_types.CallStarted, call, **self._shown(call))
        if effect:
            self._journal.add_effect(effect)
            self._in_flight.add(call.index)
            await self._journal.flush()  # On record, and the run known to be ours, before the call is made.
        elif len(self._journal.drafts) > _MAX_UNWRITTEN_EVENTS:
            await self._journal.flush()

    async def call_finished(self, call: HostCall, result: CallResult) -> None:
        permit, effect = self._permitted.pop(call.index)
        await self._end(effect, result.outcome, result.value, result.error or "")
        if permit.charges and result.outcome == Outcome.FAILED:
            await self._authority.caps.give_back(permit.charges)
        self._in_flight.discard(call.index)
        self._landed.set()
        if not self._journal.failure:
            self._record(
                event_types.CallFinished,
                call,
                result=None if result.error else render(result.value, self.space.value_chars),
                error=result.error,
                seconds=round(result.seconds, 6),
                outcome=result.outcome,
            )

    async def review_file(self, access: FileAccess) -> Verdict:
        if self._closed:
            return Hold()
        match await decide(access, self._authority):
            case Deny(reason=reason):
                return Refuse(reason)
            case Ask(waiting_on=str(key)):
                self._progress.waiting_on[key] = None
                return Hold()
            case Ask() as ask:
                request = self._file_request(access, ask)
                if all(each.key != request.key for each in self._progress.requests):  # A move has two ends.
                    self._progress.requests.append(request)
                return Hold()
        return await self._keeper.before_write(access) if access.writes else Allow()

    async def file_changing(self, access: FileAccess) -> None:
        await self.copies.follow(access)

    async def past_effects(self, tool: str | None) -> list[dict[str, Any]]:
        await self._journal.flush()
        return await slow_db(ledger.past_effects, self._step.run.pk, tool)

    async def close(self) -> None:
        """Start nothing more, and wait for the calls that may be halfway through an effect."""
        self._closed = True
        while self._in_flight:
            self._landed.clear()
            await self._landed.wait()

    def _file_request(self, access: FileAccess, ask: Ask) -> requests.Request:
        lasting = self._step.setup.capabilities.mounts[access.mount_path].lasting
        operation = ("delete" if access.replaces else access.operation) if lasting else "read"
        subject = FileSubject(
            path=access.path, mount_path=access.mount_path, operation=operation, line=access.line, why=ask.why
        )
        return requests.Request(
            requests.file_key(access.effect if lasting else "read", access.mount_path), subject
        )

    async def _effect(
        self,
        call: HostCall,
        stored: Encoded | None,
        ruled: Permit | Skip | Deny,
        instead: dict[str, Any] | None = None,
    ) -> Effect | None:
        """The ledger's row for a call, not saved yet. None if the tool only reads."""
        setup, earlier = self._step.setup, ruled.earlier
        if stored is None:
            return None
        schema = setup.functions[call.tool].parameters()
        asked = await off_the_loop_if_large(
            call.arguments, ledger.fingerprint, call.tool, call.arguments, schema
        )
        sent = asked if instead is None else ledger.fingerprint(call.tool, instead, schema)
        # A done effect that a person wants once more is a new one to the other side too.
        tried_again = earlier and earlier.outcome != Outcome.DONE and earlier.fingerprints[0] == sent
        return Effect(
            run_id=self._step.run.pk,
            execution_id=self._id,
            index=call.index,
            tool=call.tool,
            arguments=stored,
            fingerprint=sent,
            proposed_fingerprint="" if sent == asked else asked,
            idempotency_key=(earlier.idempotency_key if earlier and tried_again else "") or str(uuid4()),
            repeats_id=earlier.id if earlier else None,
            authorised_via=ruled.basis.via,
            authorised_by=ruled.basis.by,
            approval_id=ruled.basis.approval_id,
        )

    async def _end(self, effect: Effect | None, outcome: str, value: Any = None, error: str = "") -> None:
        if effect:
            self.space.record(
                await off_the_loop_if_large(value, ledger.keep_result, effect, value) + len(error)
            )
            effect.outcome, effect.error, effect.ended_at = outcome, error, timezone.now()
            self._journal.add_effect(effect)

    def _record(self, shape: Callable[..., event_types.EventData], call: HostCall, **data: Any) -> None:
        size = self._journal.add(shape(execution=self._id, index=call.index, tool=call.tool, **data))
        self.space.record(size + _ROW_BYTES, events=1)

    def _shown(self, call: HostCall) -> dict[str, Any]:
        return {"arguments": shortened(call.arguments, self.space.value_chars), "line": call.line}

    async def _encoded(self, call: HostCall) -> Encoded | None:
        return await off_the_loop_if_large(
            call.arguments, ledger.encoded_within, MAX_EFFECT_CHARS, call.arguments
        )
