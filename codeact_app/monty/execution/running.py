"""Drives one script in a worker until it ends or pauses."""

import asyncio
import time
import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

from agent_framework import FunctionInvocationContext, FunctionTool
from pydantic_monty import (
    AsyncMontySession,
    AsyncSnapshot,
    MontyComplete,
    MontyError,
    MontyRuntimeError,
    MountDir,
)

from codeact_app.monty.compat.loading import HOST_FUNCTION
from codeact_app.monty.errors import NoWorker, UnreadablePause
from codeact_app.monty.execution import endings, limits, pool, saved_state
from codeact_app.monty.execution.answers import Answers
from codeact_app.monty.execution.calls import Calls
from codeact_app.monty.execution.keeping import NOT_KEPT, Kept, keep
from codeact_app.monty.execution.library_calls import LibraryCalls
from codeact_app.monty.execution.limits import LimitExceeded, ceiling
from codeact_app.monty.execution.memory_waits import MemoryWaits
from codeact_app.monty.execution.middleware import Invoker, Middleware
from codeact_app.monty.execution.program import Program, Refused, VariablesLost
from codeact_app.monty.execution.sleeps import Sleeps
from codeact_app.monty.execution.transfers import Transfers
from codeact_app.monty.execution.unread_reply import LastValueTooLarge
from codeact_app.monty.fs.files import Files, MountUnavailable
from codeact_app.monty.fs.mounts import FileMount
from codeact_app.monty.isolation import helpers
from codeact_app.monty.prompt import results
from codeact_app.monty.supervision import FileAccess, HostCall, Outcome, Pause, ScriptError, Supervisor
from codeact_app.monty.variables import Variables

_GRACE_AFTER_FAILURE_SECS = 2  # For calls in flight, which may be halfway through an effect.


@dataclass(frozen=True, slots=True)
class SandboxSetup:
    tools: Mapping[str, FunctionTool]
    mounts: list[FileMount]
    limits: limits.Limits
    middleware: Middleware
    detailed_errors: bool
    legacy_encoding: str | None
    time_zone: str
    variables: Variables | None  # Those of earlier scripts. None if none are kept.


@dataclass(frozen=True, slots=True)
class _Held:
    dump: bytes
    requests: tuple[HostCall | FileAccess, ...]


class ScriptRunner:
    """Good for one `start` or one `resume`."""

    def __init__(
        self,
        setup: SandboxSetup,
        supervisor: Supervisor,
        context: FunctionInvocationContext | None = None,
        *,
        hold_writes: bool = False,
        skip_sleeps: bool = False,
    ) -> None:
        self._setup = setup
        self._limits = setup.limits
        self._supervisor = supervisor
        self.output = results.Output()
        self.invoker = Invoker(setup.middleware, context)
        runner = weakref.proxy(self)  # A cycle would keep all its values, however large.
        self.files = Files(
            setup.mounts,
            supervisor,
            setup.legacy_encoding,
            lambda: runner._transfers.take_turn_to_send(),
            hold_writes=hold_writes,
        )
        self._calls = Calls(
            setup.tools,
            self.invoker,
            supervisor,
            self.files,
            max_calls=ceiling(self._limits, "max_host_calls"),
            detailed_errors=setup.detailed_errors,
        )
        self._sleeps = Sleeps(ceiling(self._limits, "max_total_sleep_secs"), skip=skip_sleeps)
        library = LibraryCalls(self._sleeps, ceiling(self._limits, "max_feed_duration_secs"))
        self._answers = Answers(setup.tools, self._calls, self.files, self._sleeps, library)
        self._earlier = setup.variables or Variables()
        self._keeps = setup.variables is not None and not hold_writes
        self._kept = Kept(None)
        self._dump: bytes | None = None  # A pause's, until its worker has it.
        self._loading = Transfers(lambda: False, supervisor.waiting_for_memory)
        self.code = ""
        self.calls_before_pause = 0
        self._noted_line: int | None = None  # Where the script called into the library.
        self._line: int | None = None
        self._clock = pool.CLOCK
        self._suspensions = 0
        self._seconds_before = 0.0
        self._output_error: Exception | None = None

    @property
    def has_begun(self) -> bool:
        """Whether the script has printed or asked for anything."""
        return bool(self._suspensions or str(self.output))

    async def start(self, code: str) -> Outcome:
        self.code = code
        self._clock = self._earlier.details.get("clock", self._clock)
        self.invoker.restore(self._earlier.details.get("label"))
        try:
            self._program = await Program.of(code, self._earlier.inventory)
            return await self._run()
        except Refused as refused:
            self._kept = Kept(Variables() if isinstance(refused, VariablesLost) else None)
            return self._outcome(None, refused.error, None)

    async def resume(self, state: bytes) -> Outcome:
        try:
            self._dump, carried, self._clock = await saved_state.unpack(state, self._loading.take_turn)
            self._restore(carried)
            return await self._run()
        finally:
            self._loading.end_turn()

    def _restore(self, carried: dict[str, Any]) -> None:
        try:
            self.code, self._suspensions, self._seconds_before, self.output.kept = carried["script"]
            self._program = Program.restored(self.code, carried.get("program"))
            self._noted_line = carried.get("noted_line")
            self.invoker.restore(carried["label"])
            self._calls.restore(carried["calls"])
            self.calls_before_pause = carried["calls"]["count"]
            self._sleeps.restore(carried["sleeps"])
            self.files.restore(carried["files"])
        except (KeyError, TypeError, ValueError) as error:
            raise UnreadablePause("The paused script does not fit this tool's mounts or version.") from error

    async def _run(self) -> Outcome:
        started = time.monotonic()
        wall_limit = self._limits["max_wall_secs"]
        self._deadline = asyncio.timeout(wall_limit and wall_limit - self._seconds_before)
        self._waits = MemoryWaits(self._deadline, self._supervisor)
        self._transfers = Transfers(self._calls.hold_much, self._waits.report)
        helpers.begin_script(self._waits.report, self._transfers.take_turn)
        value = error = pause = None
        try:
            try:
                async with self._deadline, self._waits:
                    try:
                        end = await self._run_in_worker()
                    except LastValueTooLarge:
                        end, value = None, endings.TOO_LARGE_TO_SHOW
                    await self._calls.finish()
                    if isinstance(end, _Held):
                        pause = await self._pause(end, time.monotonic() - started - self._waits.seconds)
                    elif end is not None:
                        value = endings.last_value(end)
            except (MontyError, LimitExceeded, MountUnavailable, NoWorker) as raised:
                error = endings.explain(raised, self._program, self._line)
            except TimeoutError:
                if not self._deadline.expired():
                    raise
                message = f"TimeoutError: the script and its tool calls took more than {wall_limit} s"
                error = ScriptError(message, self._line)
            if self._output_error:
                raise self._output_error
            await self._calls.wind_down(_GRACE_AFTER_FAILURE_SECS)
        finally:
            self._calls.close()
            self._transfers.close()
        return self._outcome(value, error, pause)

    async def _run_in_worker(self) -> MontyComplete | _Held:
        options = {
            "limits": limits.for_monty(self._limits, self._suspensions),
            "assert_message_annotations": False,  # Monty would add to the message that a script can read.
            "os_policy": {"sleep": "call_host", "timezone": self._setup.time_zone},
        }
        async with pool.checkout(self._clock, self._waits.report, **options) as session:
            self._kept = Kept(None, NOT_KEPT if self._keeps else "")  # Unless it gets as far as keeping them.
            try:
                end = await self._drive(session)
            except MontyRuntimeError as error:
                if self._program.left_session_sound(error):
                    await self._keep(session, succeeded=False)
                raise
            if isinstance(end, MontyComplete):
                await self._keep(session, succeeded=True)
            return end

    async def _drive(self, session: AsyncMontySession) -> MontyComplete | _Held:
        with ExitStack() as stack:
            mounts = self.files.open_mounts(stack)
            receive = partial(self._transfers.receive, worker_pid=session.worker_pid or 0)
            snapshot = await (
                receive(self._feed(session, mounts)) if self._dump is None else self._load(session, mounts)
            )
            while not isinstance(snapshot, MontyComplete):
                self._suspensions += 1
                self._line = self._line_of(snapshot)
                await self._calls.report_finished()
                following = await self._answers.to(snapshot, self._program, self._line)
                if isinstance(following, list):
                    await self._calls.finish()
                    return _Held(await saved_state.dump_of(session, receive), (*self._calls.held, *following))
                snapshot = await receive(following)
            return snapshot

    async def _keep(self, session: AsyncMontySession, *, succeeded: bool) -> None:
        if self._keeps:
            details = {"clock": self._clock, "label": self.invoker.label}
            self._kept = await keep(
                session, self._program, self._answers.tool_names, details, succeeded=succeeded
            )

    async def _feed(self, session: AsyncMontySession, mounts: list[MountDir]) -> AsyncSnapshot:
        await self._program.prepare(session, self._earlier)
        return await session.feed_start(
            self._program.source,
            mount=mounts,
            cwd=self.files.mounts[0].mount_path if self.files.mounts else "/",
            print_callback=self._transfers.print_callback(self._print),
            external_lookup=self._answers.eager_lookup(),
            os=self.files.module_source,
        )

    async def _load(self, session: AsyncMontySession, mounts: list[MountDir]) -> AsyncSnapshot:
        try:
            snapshot = await session.load_snapshot(
                self._dump or b"",
                mount=mounts,
                print_callback=self._transfers.print_callback(self._print),
                external_lookup=self._answers.eager_lookup(),
                os=self.files.module_source,
            )
        except MontyError as error:
            raise UnreadablePause(f"Monty cannot load the paused script: {error}") from error
        self._dump = None
        self._loading.end_turn()
        await self._calls.review_again()
        return snapshot

    async def _pause(self, held: _Held, seconds: float) -> Pause:
        carried = {
            "script": (self.code, self._suspensions - 1, self._seconds_before + seconds, self.output.kept),
            "program": self._program.save(),
            "noted_line": self._noted_line,
            "label": self.invoker.label,
            "calls": self._calls.save(),
            "sleeps": self._sleeps.save(),
            "files": self.files.save(),
        }
        return Pause(await saved_state.pack(held.dump, carried, self._clock), held.requests)

    def _print(self, text: str) -> None:
        self.output.add(text)
        if self._output_error is None:
            try:
                self._supervisor.output(text)
            except Exception as error:  # Monty would let the script run on, and only then report it.
                self._output_error = error
                if not self._deadline.expired():
                    self._deadline.reschedule(0)

    def _line_of(self, snapshot: Any) -> int | None:
        if self._output_error:
            raise self._output_error
        line = self._program.line_at(snapshot.position)
        if line is not None:
            self._noted_line = line if getattr(snapshot, "function_name", "") == HOST_FUNCTION else None
        return line or self._noted_line

    def _outcome(self, value: str | None, error: ScriptError | None, pause: Pause | None) -> Outcome:
        parts = [str(self.output), results.describe_error(error) if error else value]
        if not pause and (loose_ends := self._calls.loose_ends()):
            parts.append(f"The script ended without awaiting some calls: {results.list_some(loose_ends)}")
        parts.append("" if pause else self._kept.note)
        told = tuple(part for part in parts if part)
        if not told and not pause:
            told = ("The code ran successfully, with no output.",)
        text = "\n".join([part.removesuffix("\n") for part in told[:-1]] + list(told[-1:]))
        log = self.files.log
        return Outcome(
            text, value, error, pause, log.changes(), told, log.folder_changes(), self._kept.variables
        )
