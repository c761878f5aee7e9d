"""The calls that are being made, each in a task of its own."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from agent_framework import FunctionTool, MiddlewareFailure
from pydantic_monty import ExternalSettledResult

from codeact_app.monty.execution.call_errors import explain, outcome_of
from codeact_app.monty.execution.call_sizes import CallSizes
from codeact_app.monty.execution.call_values import result_for_script
from codeact_app.monty.execution.current_call import CurrentCall, serving
from codeact_app.monty.execution.invocation import is_used_up
from codeact_app.monty.execution.middleware import Invoker
from codeact_app.monty.fs.tool_files import Loan
from codeact_app.monty.script_exceptions import error_text, failure
from codeact_app.monty.supervision import CallResult, HostCall

MAX_CONCURRENT_CALLS = 256
Ending = tuple[ExternalSettledResult, CallResult]  # For the script, and for the supervisor.


@dataclass(slots=True)
class Started:
    future: int
    call: HostCall
    current: CurrentCall
    loan: Loan | None  # The files behind its paths, if it has any.


class CallTasks:
    """A call counts as running until its ending has been taken."""

    def __init__(self, invoker: Invoker, sizes: CallSizes, *, detailed_errors: bool) -> None:
        self._invoker = invoker
        self._sizes = sizes
        self._detailed_errors = detailed_errors
        self.running: dict[asyncio.Task[Ending], Started] = {}
        self.finished: dict[asyncio.Task[Ending], None] = {}  # A set that keeps its order.
        self._any_finished = asyncio.Event()
        self._in_flight: Counter[str] = Counter()

    def has_room(self, tool: FunctionTool) -> bool:
        most = (tool.additional_properties or {}).get("max_concurrent_calls")
        return len(self.running) < MAX_CONCURRENT_CALLS and (not most or self._in_flight[tool.name] < most)

    def start(self, started: Started, tool: FunctionTool, arguments: dict[str, Any]) -> None:
        task = asyncio.create_task(self._run(started, tool, arguments))
        self.running[task] = started
        self._in_flight[tool.name] += 1
        task.add_done_callback(self._note_finished)

    async def wait(self, timeout: float | None = None) -> None:
        """Until any has finished."""
        if self.finished:
            return
        self._any_finished.clear()
        timer = timeout is not None and asyncio.get_running_loop().call_later(timeout, self._any_finished.set)
        try:
            await self._any_finished.wait()
        finally:
            if timer:
                timer.cancel()

    async def wait_for_the_only_one(self) -> None:
        (task,) = self.running
        await asyncio.sleep(0)
        if task.done():  # Its callback would say so only two turns of the loop later.
            self._note_finished(task)
        else:
            await self.wait()

    async def take_finished(self) -> tuple[Started, Ending]:
        """The first that finished, once the files that it wrote are in place."""
        task = next(iter(self.finished))
        del self.finished[task]
        started = self.running.pop(task)
        self._in_flight[started.call.tool] -= 1
        try:
            answer, result = _stopped(started) if task.cancelled() else task.result()
            if started.loan and result.error is None and (error := await started.loan.save()):
                answer, result = error, replace(result, value=None, error=error_text(error))
        finally:
            if started.loan:
                started.loan.close()
        return started, (answer, result)

    def cancel(self) -> None:
        for task in self.running:
            task.cancel()

    def close(self) -> None:
        self.cancel()
        for started in self.running.values():
            if started.loan:
                started.loan.close()

    def _note_finished(self, task: asyncio.Task[Ending]) -> None:
        if task in self.running:
            self.finished[task] = None
            self._any_finished.set()

    async def _run(self, started: Started, tool: FunctionTool, arguments: dict[str, Any]) -> Ending:
        serving.set(current := started.current)  # Each call has a task, and so a context, of its own.
        if started.loan and (unopened := started.loan.open()):
            return unopened, CallResult(0.0, error=error_text(unopened), outcome="failed")
        used_up = is_used_up(tool)
        began = time.perf_counter()
        returned = False
        try:
            result = await self._invoker.invoke(tool, arguments, started.call.index)
            returned = True
            value, size = await result_for_script(result)
            self._sizes.note(started.future, size)
        except MiddlewareFailure:
            raise  # The framework's way to stop a run.
        except (Exception, SystemExit) as error:
            self._sizes.forget(started.future)
            outcome = "done" if returned else "failed" if used_up else outcome_of(error)
            if outcome == "done":  # Only the result was at fault, so the tool's own report stands.
                outcome = current.outcome or outcome
            answer = explain(tool, error, outcome, used_up=used_up, detailed=self._detailed_errors)
            return answer, CallResult(time.perf_counter() - began, None, error_text(answer), error, outcome)
        seconds = time.perf_counter() - began
        return {"return_value": value}, CallResult(seconds, value, outcome=current.outcome or "done")


def _stopped(started: Started) -> Ending:
    answer = failure(RuntimeError, f"Tool {started.call.tool} was stopped before it finished.")
    return answer, CallResult(0.0, error=error_text(answer), outcome=started.current.outcome or "unknown")
