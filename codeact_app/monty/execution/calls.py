"""One execution's host-tool calls, from the script's request to the answer it receives."""

import asyncio
from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from agent_framework import FunctionTool
from pydantic_monty import ExternalSettledResult

from codeact_app.monty.errors import ToolError
from codeact_app.monty.execution.call_sizes import CallSizes
from codeact_app.monty.execution.call_tasks import CallTasks, Started
from codeact_app.monty.execution.call_values import Arguments, prepare, result_for_script
from codeact_app.monty.execution.current_call import CurrentCall
from codeact_app.monty.execution.limits import LimitExceeded
from codeact_app.monty.execution.middleware import Invoker
from codeact_app.monty.execution.past_effects import PAST_EFFECTS
from codeact_app.monty.execution.transfers import LARGE_BYTES
from codeact_app.monty.fs.files import Files
from codeact_app.monty.fs.tool_files import Loan
from codeact_app.monty.schema.conversion import to_sandbox
from codeact_app.monty.script_exceptions import error_text, failure, refusal
from codeact_app.monty.supervision import (
    Allow,
    Answer,
    FileAccess,
    Hold,
    HostCall,
    Refuse,
    Supervisor,
)

_LONGEST_NAME = 1000  # A script chooses the name, and errors repeat it.
Request = tuple[int, HostCall, Arguments]


class Calls:
    """Calls are keyed by Monty's id for their future."""

    def __init__(
        self,
        tools: Mapping[str, FunctionTool],
        invoker: Invoker,
        supervisor: Supervisor,
        files: Files,
        *,
        max_calls: float,
        detailed_errors: bool,
    ) -> None:
        self._tools = tools
        self._supervisor = supervisor
        self._files = files
        self._max_calls = max_calls
        self._count = 0
        self._settled: dict[int, ExternalSettledResult] = {}
        self._undelivered: dict[int, str] = {}  # Each call's name and line.
        self._held: dict[int, tuple[HostCall, dict[str, Any]]] = {}
        self._held_files: dict[int, list[FileAccess]] = {}  # For held calls that wait on their paths.
        self._to_review: list[Any] = []
        self._queued: dict[str, deque[Request]] = {}  # By tool: calls that wait for their turn, unreviewed.
        self._sizes = CallSizes()
        self._tasks = CallTasks(invoker, self._sizes, detailed_errors=detailed_errors)

    @property
    def running(self) -> bool:
        return bool(self._tasks.running)

    @property
    def held(self) -> list[HostCall | FileAccess]:
        in_order = sorted(self._held.items(), key=lambda item: item[1][0].index)
        return [each for future, (call, _) in in_order for each in self._held_files.get(future, [call])]

    def hold_much(self) -> bool:
        return self._sizes.total > LARGE_BYTES

    async def request(
        self, future: int, name: str, args: tuple[Any, ...], raw: dict[str, Any], line: int | None
    ) -> ExternalSettledResult | None:
        """Take a call on. Returns an error if it is not a valid call."""
        if name == "call_tool":
            name, args = (args[0], args[1:]) if args else (raw.pop("name", None), args)
        if not isinstance(name, str):
            return failure(TypeError, "call_tool() takes the tool's name as text")
        name = name[:_LONGEST_NAME]
        if args:
            return failure(TypeError, f"{name}() takes keyword arguments only")
        arguments = await self._prepare(name, raw)
        if isinstance(arguments, Exception):
            return failure(type(arguments), str(arguments))
        if not self._sizes.has_room(arguments.size):
            await self._make_room(arguments.size)
        self._undelivered[future] = f"{name} (line {line})" if line else name
        if self._tools[name] is PAST_EFFECTS:
            await self._answer_past_effects(future, arguments.validated.get("tool"))
            return None
        if self._count >= self._max_calls:
            raise LimitExceeded(f"RuntimeError: the limit of {self._max_calls:,} tool calls is reached")
        self._count += 1
        await self._take(future, HostCall(self._count, name, arguments.shown, line), arguments)
        return None

    async def review_again(self) -> None:
        """Put the calls that were held at the last pause to the supervisor again."""
        for future, index, name, raw, line in self._to_review:
            arguments = await self._prepare(name, raw)
            if isinstance(arguments, Exception):
                self._settled[future] = failure(type(arguments), str(arguments))
            else:
                await self._take(future, HostCall(index, name, arguments.shown, line), arguments)

    async def start_queued(self) -> bool:
        """Review the calls whose turn has come, and say whether there were any.

        Called only while the script waits, so that it sees a failure before more calls start.
        """
        reviewed = False
        for name, queue in list(self._queued.items()):
            while queue and self._tasks.has_room(self._tools[name]):
                await self._review(*queue.popleft())
                reviewed = True
            if not queue:
                del self._queued[name]
        return reviewed

    async def wait(self, timeout: float | None = None) -> None:
        """Wait for a call to finish, and report all that have."""
        await self._tasks.wait(timeout)
        await self.report_finished()

    async def report_finished(self) -> None:
        while self._tasks.finished:
            started, (answer, result) = await self._tasks.take_finished()
            self._settled[started.future] = answer
            await self._supervisor.call_finished(started.call, result)

    async def finish(self) -> None:
        """See every call that is not held to its end."""
        while await self.start_queued() or self._tasks.running:
            if self._tasks.running:
                await self.wait()

    async def wind_down(self, grace: float) -> None:
        """After a failure: start nothing more, and stop the running calls that outlast the grace."""
        if self._tasks.running:
            await asyncio.wait(self._tasks.running, timeout=grace)
            self._tasks.cancel()
        while self._tasks.running:
            await self.wait()

    def close(self) -> None:
        self._tasks.close()

    async def success_of(self, future: int) -> Any:
        """Wait for a call that runs alone, and take its answer if that is a value."""
        if len(self._tasks.running) == 1 and future not in self._held and future not in self._settled:
            await self._tasks.wait_for_the_only_one()
            await self.report_finished()
        return self._deliver(future) if "return_value" in self._settled.get(future, ()) else None

    def take_answers(self, futures: Collection[int]) -> dict[int, ExternalSettledResult]:
        return {future: self._deliver(future) for future in futures if future in self._settled}

    def _deliver(self, future: int) -> ExternalSettledResult:
        del self._undelivered[future]
        self._sizes.forget(future)
        return self._settled.pop(future)

    def loose_ends(self) -> list[str]:
        """What became of calls that did not succeed, where the script never awaited them."""
        queued = [request[0] for queue in self._queued.values() for request in queue]
        ends = [f"{self._undelivered[future]} was not run" for future in (*self._held, *queued)]
        errors = {future: error_text(answer) for future, answer in self._settled.items()}
        return ends + [
            f"{self._undelivered[future]} raised {error}" for future, error in errors.items() if error
        ]

    def save(self) -> dict[str, Any]:
        held = [(f, c.index, c.tool, to_sandbox(raw), c.line) for f, (c, raw) in self._held.items()]
        return {
            "count": self._count,
            "settled": self._settled,
            "undelivered": self._undelivered,
            "held": held,
        }

    def restore(self, saved: dict[str, Any]) -> None:
        self._count, self._settled = saved["count"], saved["settled"]
        self._undelivered, self._to_review = saved["undelivered"], saved["held"]

    async def _prepare(self, name: str, raw: dict[str, Any]) -> Arguments | Exception:
        if name not in self._tools:
            return NameError(
                f"There is no tool named {name!r}. The tools are: {', '.join(self._tools) or 'none'}."
            )
        try:
            return await prepare(self._tools[name], raw)
        except TypeError as error:
            return error

    async def _answer_past_effects(self, future: int, tool: str | None) -> None:
        try:
            await self._answer(future, await self._supervisor.past_effects(tool))
        except ToolError as error:
            self._settled[future] = failure(RuntimeError, f"past_effects failed: {error}")

    async def _answer(self, future: int, result: Any) -> None:
        value, size = await result_for_script(result)
        self._sizes.note(future, size)
        self._settled[future] = {"return_value": value}

    async def _make_room(self, size: int) -> None:
        """Calls that end give up their arguments."""
        while not self._sizes.has_room(size) and (await self.start_queued() or self._tasks.running):
            if self._tasks.running:
                await self.wait()
        self._sizes.require_room(size)

    async def _take(self, future: int, call: HostCall, arguments: Arguments) -> None:
        self._sizes.note(future, arguments.size)
        if call.tool not in self._queued and self._tasks.has_room(self._tools[call.tool]):
            await self._review(future, call, arguments)
        else:
            self._queued.setdefault(call.tool, deque()).append((future, call, arguments))

    async def _review(self, future: int, call: HostCall, arguments: Arguments) -> None:
        # Paths come first: the verdict on a call may use up an approval, so it cannot be asked for twice.
        if arguments.paths and not await self._paths_pass(future, call, arguments):
            return
        verdict = await self._supervisor.review_call(call)
        if isinstance(verdict, Hold):
            self._hold(future, call, arguments)
            return
        if isinstance(verdict, Refuse):
            self._settled[future] = refusal(verdict)
            return
        if isinstance(verdict, Answer):
            await self._answer(future, verdict.value)
            return
        if not isinstance(verdict, Allow):
            raise TypeError(f"{verdict!r} is not a verdict for a call that is really made.")
        if verdict.arguments is not None:
            edited = await self._prepare(call.tool, verdict.arguments)
            if isinstance(edited, Exception):
                self._settled[future] = failure(type(edited), str(edited))
                return
            arguments, call = edited, replace(call, arguments=edited.shown)
            if arguments.paths and not await self._paths_pass(future, call, arguments):
                return
        await self._supervisor.call_started(call)
        loan = Loan(self._files, arguments.paths, call.line) if arguments.paths else None
        started = Started(future, call, CurrentCall(verdict.key), loan)
        self._tasks.start(started, self._tools[call.tool], arguments.validated)

    async def _paths_pass(self, future: int, call: HostCall, arguments: Arguments) -> bool:
        """If they do not, the call is settled or held."""
        objection = await Loan(self._files, arguments.paths, call.line).review()
        if not isinstance(objection, list):
            self._settled[future] = objection
        elif objection:
            self._held_files[future] = objection
            self._hold(future, call, arguments)
        return not objection

    def _hold(self, future: int, call: HostCall, arguments: Arguments) -> None:
        self._sizes.hold(future)
        self._held[future] = call, arguments.raw
