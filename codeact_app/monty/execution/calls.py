"""One execution's host-tool calls, from the script's request to the answer it receives."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from agent_framework import FunctionTool, MiddlewareFailure
from pydantic_monty import ExternalSettledResult

from codeact_app.monty.errors import ToolError
from codeact_app.monty.execution.call_errors import explain, outcome_of
from codeact_app.monty.execution.call_sizes import CallSizes
from codeact_app.monty.execution.call_values import Arguments, prepare, result_for_script
from codeact_app.monty.execution.current_call import CurrentCall, serving
from codeact_app.monty.execution.invocation import is_used_up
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
    CallResult,
    FileAccess,
    Hold,
    HostCall,
    Refuse,
    Supervisor,
)

MAX_CONCURRENT_CALLS = 256
_LONGEST_NAME = 1000  # A script chooses the name, and errors repeat it.
Request = tuple[int, HostCall, Arguments]
Finished = tuple[ExternalSettledResult, CallResult]


class Calls:
    """Calls are keyed by Monty's id for their future. Only the tools themselves run in tasks of their own."""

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
        self._invoker = invoker
        self._supervisor = supervisor
        self._files = files
        self._max_calls = max_calls
        self._detailed_errors = detailed_errors
        self._count = 0
        self._running: dict[asyncio.Task[Finished], tuple[int, HostCall, CurrentCall]] = {}
        self._finished: dict[asyncio.Task[Finished], None] = {}  # A set that keeps its order.
        self._any_finished = asyncio.Event()
        self._settled: dict[int, ExternalSettledResult] = {}
        self._undelivered: dict[int, str] = {}  # Each call's name and line.
        self._held: dict[int, tuple[HostCall, dict[str, Any]]] = {}
        self._held_files: dict[int, list[FileAccess]] = {}  # For held calls that wait on their paths.
        self._loans: dict[int, Loan] = {}  # For running calls that have paths.
        self._to_review: list[Any] = []
        self._queued: dict[str, deque[Request]] = {}  # By tool: calls that wait for their turn, unreviewed.
        self._in_flight: Counter[str] = Counter()
        self._sizes = CallSizes()

    @property
    def running(self) -> bool:
        return bool(self._running)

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
            while queue and self._has_room(name):
                await self._review(*queue.popleft())
                reviewed = True
            if not queue:
                del self._queued[name]
        return reviewed

    async def wait(self, timeout: float | None = None) -> None:
        """Wait for a call to finish, and report all that have."""
        if not self._finished:
            self._any_finished.clear()
            timer = timeout is not None and asyncio.get_running_loop().call_later(
                timeout, self._any_finished.set
            )
            try:
                await self._any_finished.wait()
            finally:
                if timer:
                    timer.cancel()
        await self.report_finished()

    async def report_finished(self) -> None:
        while self._finished:
            task = next(iter(self._finished))
            del self._finished[task]
            future, call, current = self._running.pop(task)
            self._in_flight[call.tool] -= 1
            answer, result = _stopped(call, current) if task.cancelled() else task.result()
            if loan := self._loans.get(future):
                if result.error is None and (error := await loan.save()):
                    answer, result = error, replace(result, value=None, error=error_text(error))
                self._loans.pop(future).close()
            self._settled[future] = answer
            await self._supervisor.call_finished(call, result)

    async def finish(self) -> None:
        """See every call that is not held to its end."""
        while await self.start_queued() or self._running:
            if self._running:
                await self.wait()

    async def wind_down(self, grace: float) -> None:
        """After a failure: start nothing more, and stop the running calls that outlast the grace."""
        if self._running:
            await asyncio.wait(self._running, timeout=grace)
            self.cancel()
        while self._running:
            await self.wait()

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    def close(self) -> None:
        self.cancel()
        for loan in self._loans.values():
            loan.close()

    async def success_of(self, future: int) -> Any:
        """Wait for a call that runs alone, and take its answer if that is a value."""
        if len(self._running) == 1 and future not in self._held and future not in self._settled:
            (task,) = self._running
            await asyncio.sleep(0)
            if task.done():  # Its callback would say so only two turns of the loop later.
                self._note_finished(task)
            await self.wait()
        return (
            self.take_answers([future])[future] if "return_value" in self._settled.get(future, ()) else None
        )

    def take_answers(self, futures: Collection[int]) -> dict[int, ExternalSettledResult]:
        answers = {future: self._settled.pop(future) for future in futures if future in self._settled}
        for future in answers:
            del self._undelivered[future]
            self._sizes.forget(future)
        return answers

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
        while not self._sizes.has_room(size) and (await self.start_queued() or self._running):
            if self._running:
                await self.wait()
        self._sizes.require_room(size)

    def _has_room(self, name: str) -> bool:
        most = (self._tools[name].additional_properties or {}).get("max_concurrent_calls")
        return len(self._running) < MAX_CONCURRENT_CALLS and (not most or self._in_flight[name] < most)

    async def _take(self, future: int, call: HostCall, arguments: Arguments) -> None:
        self._sizes.note(future, arguments.size)
        if call.tool not in self._queued and self._has_room(call.tool):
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
        current = CurrentCall(verdict.key)
        if arguments.paths:
            self._loans[future] = Loan(self._files, arguments.paths, call.line)
        task = asyncio.create_task(self._run(future, call, arguments.validated, current))
        self._running[task] = future, call, current
        self._in_flight[call.tool] += 1
        task.add_done_callback(self._note_finished)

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

    def _note_finished(self, task: asyncio.Task[Finished]) -> None:
        if task in self._running:
            self._finished[task] = None
            self._any_finished.set()

    async def _run(
        self, future: int, call: HostCall, arguments: dict[str, Any], current: CurrentCall
    ) -> Finished:
        serving.set(current)  # Each call has a task, and so a context, of its own.
        if (loan := self._loans.get(future)) and (unopened := loan.open()):
            return unopened, CallResult(0.0, error=error_text(unopened), outcome="failed")
        tool = self._tools[call.tool]
        used_up = is_used_up(tool)
        started = time.perf_counter()
        returned = False
        try:
            result = await self._invoker.invoke(tool, arguments, call.index)
            returned = True
            value, size = await result_for_script(result)
            self._sizes.note(future, size)
        except MiddlewareFailure:
            raise  # The framework's way to stop a run.
        except (Exception, SystemExit) as error:
            self._sizes.forget(future)
            outcome = "done" if returned else "failed" if used_up else outcome_of(error)
            if outcome == "done":  # Only the result was at fault, so the tool's own report stands.
                outcome = current.outcome or outcome
            answer = explain(tool, error, outcome, used_up=used_up, detailed=self._detailed_errors)
            return answer, CallResult(time.perf_counter() - started, None, error_text(answer), error, outcome)
        return {"return_value": value}, CallResult(
            time.perf_counter() - started, value, outcome=current.outcome or "done"
        )


def _stopped(call: HostCall, current: CurrentCall) -> Finished:
    answer = failure(RuntimeError, f"Tool {call.tool} was stopped before it finished.")
    return answer, CallResult(0.0, error=error_text(answer), outcome=current.outcome or "unknown")
