"""Large messages from and to sandboxes take turns, so that the host holds the copies of only one at a time.

Monty's client reads and decodes a message before we can measure it. But it reads only while we drive it,
and only a large worker can send a large message. So a large worker is read from only in its turn.
"""

import asyncio
import threading
import time
import types
from collections.abc import Awaitable, Callable, Generator
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from codeact_app.monty.execution import large_replies
from codeact_app.monty.execution.current_call import outside_timeout
from codeact_app.monty.execution.unread_reply import UnreadReply
from codeact_app.monty.isolation import memory, monitor
from codeact_app.monty.isolation.seccomp import MAX_WRITE_BYTES
from codeact_app.monty.schema import sizes

T = TypeVar("T")

LARGE_BYTES = 4_000_000  # Of arguments, as `sizes` counts them.
LONGEST_TURN_SECS = 10  # A slow tool may keep its arguments for longer, but nobody waits for that.
_TOO_SOON_TO_BE_LARGE_SECS = 0.002
_TOO_SOON_TO_BE_OVERSIZED_SECS = 0.02  # Since the worker last sent anything.
_SILENCE_SECS = 0.25  # A worker that sends nothing but output for this long is computing, and loses its turn.

_turns: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


class Transfers:
    """One script's. `in_use` says whether its calls still hold large values."""

    def __init__(self, in_use: Callable[[], bool], on_wait: monitor.OnWait) -> None:
        self._in_use = in_use
        self._on_wait = on_wait
        self._loop = asyncio.get_running_loop()
        self._turn = _turns.setdefault(self._loop, asyncio.Lock())
        self._expiry: asyncio.TimerHandle | None = None  # Set while this script has the turn.
        self._silence: asyncio.TimerHandle | None = None
        self._printed = False
        self._had_a_turn = False
        self._sending = False
        self._asking = asyncio.Lock()
        self._closed = False

    async def receive(self, reply: Awaitable[T], worker_pid: int) -> T:
        """Await a request to the worker. The turn outlasts a reply that is a large call or dump."""
        if not self._sending:
            self._end_turn_if_unused()
        self._sending = False
        steps, asked = reply.__await__(), time.monotonic()
        stepped, is_very_large, unread = asked, False, None
        try:
            done, found = large_replies.step(steps)
            while not done:
                if self._expiry:
                    self._watch_for_silence()
                await _pass_on(found)
                if (now := time.monotonic()) - asked > _TOO_SOON_TO_BE_LARGE_SECS:
                    size = memory.held_by(worker_pid)
                    is_very_large |= size is not None and not 0 < size <= MAX_WRITE_BYTES
                    if is_very_large and now - stepped > _TOO_SOON_TO_BE_OVERSIZED_SECS:
                        await large_replies.refuse_if_oversized(worker_pid)
                    if size and size > monitor.SMALL_BYTES:
                        await self.take_turn()
                        unread = unread or UnreadReply(worker_pid)
                        await unread.refuse_if_too_much()
                done, found = (
                    await large_replies.step_in_a_thread(steps)
                    if is_very_large
                    else large_replies.step(steps)
                )
                stepped = time.monotonic()
            if self._expiry and not _stays_large(found):
                self._end_turn_if_unused()
            return found
        finally:
            steps.close()
            self._stop_watching()

    def print_callback(self, on_output: Callable[[str], None]) -> Callable[[str, str], None]:
        """Monty calls it in whichever thread reads the reply. `on_output` is called on the loop."""
        loop_thread = threading.get_ident()

        def callback(_stream: str, text: str) -> None:
            self._printed = True
            if threading.get_ident() == loop_thread:
                on_output(text)
            else:
                self._loop.call_soon_threadsafe(on_output, text)

        return callback

    def _end_turn_if_unused(self) -> None:
        if self._expiry and not self._in_use():
            self.end_turn()

    def end_turn(self) -> None:
        if self._expiry:
            self._expiry.cancel()
            self._expiry = None
            self._turn.release()
            self._stop_watching()

    def close(self) -> None:
        """The script has ended, but its task lives on, and still refers to this."""
        self._closed = True
        self._in_use = lambda: False  # Or it would keep the script's calls and files, however large.
        self.end_turn()

    def _watch_for_silence(self) -> None:
        if not (self._printed and self._silence):
            self._stop_watching()
            self._silence = self._loop.call_later(_SILENCE_SECS, self._end_turn_if_unused)
        self._printed = False

    def _stop_watching(self) -> None:
        if self._silence:
            self._silence.cancel()
            self._silence = None

    async def take_turn_to_send(self) -> None:
        """For a large value in the next request. The turn lasts while the worker takes it."""
        await self.take_turn()
        self._sending = True

    async def take_turn(self) -> None:
        with outside_timeout():
            async with self._asking:  # Several of a script's calls may want it at once.
                if not (self._expiry or self._closed):
                    await self._wait_for_turn()
        if self._closed:
            self.end_turn()

    async def _wait_for_turn(self) -> None:
        try:
            async with asyncio.timeout(monitor.BRIEF_WAIT_SECS):
                await self._turn.acquire()
        except TimeoutError:
            self._on_wait(True)
            try:
                await self._turn.acquire()
            finally:
                self._on_wait(False)
        self._expiry = self._loop.call_later(LONGEST_TURN_SECS, self.end_turn)
        if not self._had_a_turn:  # Or this script's copies would come on top of what earlier ones left.
            self._had_a_turn = True
            memory.return_free_pages()


@types.coroutine
def _pass_on(waiting_for: Any) -> Generator[Any, None, None]:
    """Hands the event loop what another coroutine has stopped for."""
    yield waiting_for


def _stays_large(reply: Any) -> bool:
    """Whether it is a large dump, or a call with large arguments."""
    if isinstance(reply, bytes):
        return len(reply) > LARGE_BYTES
    try:
        values = getattr(reply, "args", ()), getattr(reply, "kwargs", {})
        return sizes.size_of(values, LARGE_BYTES) > LARGE_BYTES
    except ValueError:  # It will be refused at once.
        return False
