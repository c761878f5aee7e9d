"""Reads a very large worker's reply in a thread, a step at a time.

Monty's client lets go of the interpreter while it makes room for a message and decodes it, but does so in the
thread that drives it. For the largest messages, that would stop the event loop for a fifth of a second.
"""

import asyncio
import contextvars
import os
import time
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from codeact_app.monty.execution import pool
from codeact_app.monty.isolation import memory

Steps = Generator[Any, None, Any]  # A coroutine of Monty's client.

_POLL_SECS = 0.002
_TO_EXIT_SECS = 0.5

_threads = ThreadPoolExecutor(2, thread_name_prefix="codeact-read")


def step(steps: Steps) -> tuple[bool, Any]:
    """True and the reply, or False and what to wait for before the next step."""
    try:
        return False, steps.send(None)
    except StopIteration as done:
        return True, done.value


async def step_in_a_thread(steps: Steps) -> tuple[bool, Any]:
    loop = asyncio.get_running_loop()
    stepping = loop.run_in_executor(_threads, contextvars.copy_context().run, _step_for, loop, steps)
    try:
        return await asyncio.shield(stepping)
    except asyncio.CancelledError:
        await asyncio.wait([stepping])  # The coroutine cannot be closed while it runs.
        raise


def _step_for(loop: asyncio.AbstractEventLoop, steps: Steps) -> tuple[bool, Any]:
    asyncio._set_running_loop(loop)  # The client asks it for a future to wait for.
    try:
        return step(steps)
    finally:
        asyncio._set_running_loop(None)


async def refuse_if_oversized(worker_pid: int) -> None:
    """The jail ends a worker that sends too much, but only once it has announced the message's length.

    The client would fill that much memory before it found out. So a worker that may be on its way out, since
    it is at work and not growing, is given a moment.
    """
    size, until = memory.held_by(worker_pid) or 0, time.monotonic() + _TO_EXIT_SECS
    while (not size or _is_at_work(worker_pid)) and time.monotonic() < until:
        if (status := _exit_status(worker_pid)) is not None:
            pool.raise_if_it_sent_too_much(status)
            return
        await asyncio.sleep(_POLL_SECS)
        before, size = size, memory.held_by(worker_pid) or 0
        if size > before:
            return


def _is_at_work(pid: int) -> bool:
    """Whether any of its threads is doing anything but wait, as for the host."""
    with suppress(OSError):
        threads = Path(f"/proc/{pid}/task").iterdir()
        return any((thread / "stat").read_bytes().rpartition(b") ")[2][:1] not in b"ST" for thread in threads)
    return True  # One has just ended.


def _exit_status(pid: int) -> int | None:
    """It stays there for the client to collect."""
    try:
        ended = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:  # The client has done so already.
        return 0
    return ended and (ended.si_status if ended.si_code == os.CLD_EXITED else -ended.si_status)
