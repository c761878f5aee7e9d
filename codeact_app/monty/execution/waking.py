"""Makes it cheaper for Monty's client to wake an event loop, which it does for most replies of a worker.

The client wakes a loop from a native thread. Python builds that thread a state for each call, with freshly
mapped memory, and destroys it afterwards: about a fifth of the time of a quick tool call. A thread that has
entered Python once more than it has left keeps its state, which is how cffi and pybind11 avoid the same cost.
"""

import asyncio
import ctypes
import sys
import threading
from contextlib import suppress
from typing import Any

from pydantic_monty import AsyncMonty, MontyError

_SLOW_ENOUGH_TO_WAIT_FOR = "for _ in range(5000): pass"
_kept: set[int] = set()


class _KeepingLoop(asyncio.SelectorEventLoop):
    """Only Monty's client wakes this loop, so the method runs in the client's thread."""

    def call_soon_threadsafe(self, *arguments: Any, **keywords: Any) -> asyncio.Handle:  # type: ignore[override]
        if (thread := threading.get_ident()) not in _kept:
            _kept.add(thread)
            ctypes.pythonapi.PyGILState_Ensure()
        return super().call_soon_threadsafe(*arguments, **keywords)


async def keep_thread_state(monty: AsyncMonty) -> None:
    """Once in a process. If it fails, or the client later wakes from another thread, only speed is lost."""
    if not _kept and sys.platform == "linux":
        await asyncio.to_thread(_be_woken_by, monty)


def _be_woken_by(monty: AsyncMonty) -> None:
    async def wait_for_a_reply() -> None:
        async with monty.checkout() as session:
            await session.feed_run(_SLOW_ENOUGH_TO_WAIT_FOR)

    with suppress(OSError, RuntimeError, MontyError), asyncio.Runner(loop_factory=_KeepingLoop) as runner:
        runner.run(wait_for_a_reply())
