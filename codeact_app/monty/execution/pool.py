"""The process's one pool of Monty workers. It opens on first use and serves any event loop."""

import asyncio
import atexit
import math
import os
import signal
import sys
import threading
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, Literal

from pydantic_monty import AsyncMonty, AsyncMontySession, MontyCrashedError, MontyError

from codeact_app.monty.analysis import checker
from codeact_app.monty.errors import NoWorker
from codeact_app.monty.execution import waking
from codeact_app.monty.execution.limits import LimitExceeded
from codeact_app.monty.isolation import helpers, jail, memory, monitor, seccomp

# A script that waits on a tool keeps its worker, so the cap is far above the number of cores.
MAX_WORKERS = 512
MAX_IDLE_WORKERS = 64  # Starting one in the jail takes about 20 ms of CPU.
CHECKOUT_TIMEOUT_SECS = 120
_DESCRIPTORS_PER_SCRIPT = 4  # Three for its worker, and one for a mount.
_SPARE_DESCRIPTORS = 160
_TOO_BRIEF_TO_GROW_SECS = 0.05
_COULD_NOT_WRITE = 3  # A worker's exit status.
_TOO_MUCH_AT_ONCE = (
    f"MemoryError: more than {seccomp.MAX_WRITE_BYTES >> 20} MB cannot leave the sandbox at once, in a call, "
    "a write or a value. Write a large file in pieces."
)

# What a script's time limit counts. A paused script can resume only under the clock that it began with.
Clock = Literal["cpu", "wall"]
CLOCK: Clock = "cpu" if sys.platform == "linux" else "wall"
# Monty needs some timeout here. Its own CPU watchdog would double the cost of a tool call, so the monitor
# stands in for it.
_CPU_CLOCK: dict[str, Any] = {
    "execution_clock": "cpu",
    "request_timeout": 365 * 86400,
    "feed_duration_limit_grace": None,
    "turn_duration_limit_grace": None,
}

_lock = threading.Lock()
_pools: dict[Clock, AsyncMonty] = {}
_idle: set[int] = set()


async def warm() -> None:
    """Pay the start-up costs now rather than in the first script."""
    await checker.check("None", [])
    async with checkout() as session:
        await session.feed_run("None")


async def close() -> None:
    """Stop all workers and helpers, once no script is running. A later script opens the pool again."""
    with _lock:
        pools = list(_pools.values())
        _pools.clear()
        _idle.clear()
    for monty in pools:
        await monty.__aexit__(None, None, None)
    await checker.close()
    await asyncio.to_thread(helpers.close)


@asynccontextmanager
async def checkout(
    clock: Clock = CLOCK, on_wait: monitor.OnWait | None = None, **options: Any
) -> AsyncIterator[AsyncMontySession]:
    """A fresh session. Its worker is retired afterwards if it worked long, grew large or enough are idle."""
    async with AsyncExitStack() as stack:
        try:
            monty = _pools.get(clock) or await _open(clock)
            session = await stack.enter_async_context(monty.checkout(**options))
        except (OSError, RuntimeError, MontyError) as error:
            raise NoWorker(f"No sandbox is free, and no more can start: {error}") from error
        if not (pid := session.worker_pid):
            raise NoWorker("The sandbox ended as it started.")
        _idle.discard(pid)
        seconds = options.get("limits", {}).get("max_feed_duration_secs", math.inf)
        worker = monitor.Watched(pid, "script", seconds, on_wait)
        started = time.monotonic()
        try:
            with monitor.watching(worker):
                yield session
        except MontyCrashedError as crash:
            if worker.out_of_time:
                raise LimitExceeded("TimeoutError: the script ran over its time limit") from None
            raise_if_it_sent_too_much(crash.exit_status)
            raise
        finally:
            if session.worker_pid:
                _keep_or_retire(worker, time.monotonic() - started)


def raise_if_it_sent_too_much(exit_status: int | None) -> None:
    if exit_status == _COULD_NOT_WRITE and not jail.obstacle():
        raise LimitExceeded(_TOO_MUCH_AT_ONCE) from None


async def _open(clock: Clock) -> AsyncMonty:
    opened = AsyncMonty(
        binary_path=jail.monty_binary(),
        max_processes=_worker_cap(),
        checkout_timeout=CHECKOUT_TIMEOUT_SECS,
        **(_CPU_CLOCK if clock == "cpu" else {}),
    )
    await opened.__aenter__()
    with _lock:
        monty = _pools.setdefault(clock, opened)
    if monty is not opened:  # Another task opened one meanwhile.
        await opened.__aexit__(None, None, None)
    else:
        await waking.keep_thread_state(monty)
    return monty


def _worker_cap() -> int:
    """Scripts should wait for a worker rather than use up the host's file descriptors."""
    descriptors = os.sysconf("SC_OPEN_MAX") if os.name == "posix" else -1
    if descriptors < 0:
        return MAX_WORKERS
    return max(2, min(MAX_WORKERS, (descriptors - _SPARE_DESCRIPTORS) // _DESCRIPTORS_PER_SCRIPT))


def _keep_or_retire(worker: monitor.Watched, seconds: float) -> None:
    pid = worker.pid
    with _lock:
        if len(_idle) >= MAX_IDLE_WORKERS and os.name == "posix":
            _idle.intersection_update([idle for idle in _idle if _exists(idle)])  # Monty recycles some.
        if len(_idle) < MAX_IDLE_WORKERS and not worker.low_priority and not _grew_large(pid, seconds):
            _idle.add(pid)
            return
    # Monty has no call for this, but it replaces a worker that died. The session still owns the
    # process, so the id cannot have been reused.
    with suppress(OSError):
        os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def _grew_large(pid: int, seconds: float) -> bool:
    size = memory.held_by(pid)
    return seconds > _TOO_BRIEF_TO_GROW_SECS if size is None else size > monitor.SMALL_BYTES


@atexit.register
def _let_monty_threads_leave_python() -> None:
    """Keep the interpreter from aborting at exit.

    Monty's native threads wake the event loop with `call_soon_threadsafe`, which gives up the GIL
    to write to a socket. The main thread can then finish the program first, and Python ends the
    waiting thread in the middle of Rust code, which aborts the process.
    """
    deadline = time.monotonic() + 2
    while time.monotonic() < deadline:
        python_threads = {t.ident for t in threading.enumerate() if not isinstance(t, threading._DummyThread)}
        if sys._current_frames().keys() <= python_threads:
            return
        time.sleep(0.002)
