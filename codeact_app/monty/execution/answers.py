"""Answers whatever a script has stopped for: a name, a tool call, a file operation, a sleep or a future."""

import time
from collections.abc import Iterable
from typing import Any

from pydantic_monty import (
    AsyncFunctionSnapshot,
    AsyncFutureSnapshot,
    AsyncNameLookupSnapshot,
    MontyRuntimeError,
)

from codeact_app.monty.compat.loading import HOST_FUNCTION
from codeact_app.monty.execution import tables
from codeact_app.monty.execution.calls import Calls
from codeact_app.monty.execution.library_calls import LibraryCalls, random_bytes
from codeact_app.monty.execution.limits import LimitExceeded
from codeact_app.monty.execution.program import Program
from codeact_app.monty.execution.sleeps import Sleeps
from codeact_app.monty.fs.files import Files
from codeact_app.monty.schema import sizes, stubs
from codeact_app.monty.script_exceptions import failure

_SLEEP_BEFORE_PAUSE_SECS = 1  # A longer sleep is carried across the pause, and does not delay it.


class Answers:
    def __init__(
        self, tools: Iterable[str], calls: Calls, files: Files, sleeps: Sleeps, library: LibraryCalls
    ) -> None:
        self.tool_names = {"call_tool", *filter(stubs.callable_name, tools)}
        self._calls = calls
        self._files = files
        self._sleeps = sleeps
        self._library = library
        self._pause_by: float | None = None
        self._eager_value: Any = None

    def eager_lookup(self) -> dict[str, Any]:
        """Monty takes the value of an awaited call only from a coroutine function with the tool's name."""

        async def hand_over(*_: Any, **__: Any) -> Any:
            value, self._eager_value = self._eager_value, None
            return value

        return dict.fromkeys(self.tool_names, hand_over)

    async def to(self, snapshot: Any, program: Program, line: int | None) -> Any:
        """What resumes the script once awaited or, when it is time to pause, a list of held file accesses."""
        if isinstance(snapshot, AsyncFutureSnapshot):
            answers = await self._first_settled(snapshot.pending_call_ids)
            return snapshot.resume(answers) if answers else []
        if isinstance(snapshot, AsyncNameLookupSnapshot):
            name = snapshot.variable_name
            is_tool = snapshot.object_id is None and name in self.tool_names
            return snapshot.resume(value=_host_function(name)) if is_tool else snapshot.resume()
        answer = await self._to_call(snapshot, program, line)
        if isinstance(answer, list):
            return answer
        try:
            return snapshot.resume_auto() if answer is None else snapshot.resume(answer)
        except MontyRuntimeError as error:  # Monty cannot take the value, such as half of a surrogate pair.
            kind, _, message = error.display("type-msg").partition(": ")
            return snapshot.resume({"exc_type": kind, "message": message})

    async def _to_call(self, snapshot: AsyncFunctionSnapshot, program: Program, line: int | None) -> Any:
        try:
            name, args, kwargs = snapshot.function_name, snapshot.args, snapshot.kwargs
        except ValueError as error:  # Monty refuses to rebuild a set or dict that is too costly to hash.
            return failure(TypeError, f"Invalid arguments: {error}")
        if not snapshot.is_os_function:
            if name == HOST_FUNCTION:
                return await self._library.answer(snapshot.call_id, args, kwargs)
            if name not in self.tool_names:
                return None
            invalid = await self._calls.request(snapshot.call_id, name, args, kwargs, line)
            return invalid or await self._promise(snapshot, program)
        if name == "asyncio.sleep":
            self._sleeps.start(snapshot.call_id, args[0])
            return {"future": ...}
        if name == "os.urandom":
            return random_bytes(args[0])
        if name == "time.sleep":
            await self._sleeps.sleep(args[0])
            return {"return_value": None}
        return await self._files.answer(name, args, kwargs, line)

    async def _promise(self, snapshot: AsyncFunctionSnapshot, program: Program) -> Any:
        """A script that can only wait is given the value at once, which saves a round trip to its worker."""
        eager = snapshot.allow_eager_await
        can_only_wait = eager or program.takes_value_at(snapshot.position)
        if self._calls.hold_much():  # Until it is resumed, the snapshot has a copy of the arguments.
            return {"future": ...}
        if not can_only_wait or not (answer := await self._calls.success_of(snapshot.call_id)):
            return {"future": ...}
        if not eager:
            return {"return_value": [answer["return_value"]]}
        value = answer["return_value"]
        if tables.has_many_rows(value) and program.takes_columns_at(snapshot.position):
            value = await sizes.off_the_loop(tables.packed, value)
        self._eager_value = value
        return None

    async def _first_settled(self, futures: list[int]) -> dict[int, Any]:
        """Nothing, once only held calls can let the script go on."""
        while not (answers := self._calls.take_answers(futures) | self._sleeps.take_answers(futures)):
            if await self._calls.start_queued():
                continue
            sleep = self._sleeps.next_in(futures)
            if not self._calls.running:
                if self._calls.held:
                    self._pause_by = self._pause_by or time.monotonic() + _SLEEP_BEFORE_PAUSE_SECS
                    if sleep is None or time.monotonic() + sleep > self._pause_by:
                        break
                elif sleep is None:
                    raise LimitExceeded(
                        "RuntimeError: the script is waiting for something that cannot happen"
                    )
            await self._calls.wait(sleep)
        return answers


def _host_function(name: str) -> Any:
    """What a tool's name stands for when a script uses it as a value. Monty calls it back by name."""

    def function() -> None: ...

    function.__name__ = name
    return function
