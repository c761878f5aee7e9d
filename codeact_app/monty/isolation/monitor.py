"""Watches busy sandboxes and helpers, on Linux, so that together they keep to the memory budget.

Nobody knows beforehand what a script will need, so every script starts at once. When the total nears the
budget, those that have grown large are stopped where they are, until there is room. The oldest large script
and the oldest large helper always go on, so the queue always moves. Small scripts never wait.

It also lowers the priority of a process that grows large or computes for long, and ends one that overruns
its CPU time inside a single operation, where Monty does not look at the clock.
"""

import math
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Literal

from codeact_app.monty.isolation import memory

SMALL_BYTES = 16 * 1024 * 1024
LOW_PRIORITY = 10
_ROOM_FOR_THE_OLDEST = 1536 * 1024 * 1024  # A script and a helper, at their default limits.
_INTERVAL_SECS = 0.02
_BRIEF_CPU_SECS = 0.1
BRIEF_WAIT_SECS = 0.3  # Nobody is told of a shorter one.
_CPU_GRACE_SECS = 1  # In which Monty can end the script itself, and name the line.
_IDLE_ROUNDS = 50

OnWait = Callable[[bool], None]  # Called from any thread, when a wait for memory begins and when it ends.


@dataclass(eq=False, slots=True)
class Watched:
    pid: int
    kind: Literal["script", "helper"]
    cpu_secs: float = math.inf
    on_wait: OnWait | None = None
    out_of_time: bool = False
    low_priority: bool = False
    size: int = 0
    cpu_at_first: float | None = None
    stopped_at: float | None = None
    told: bool = False


_lock = threading.Lock()
_watched: dict[Watched, None] = {}  # Oldest first.
_any_watched = threading.Event()
_thread: threading.Thread | None = None


@contextmanager
def watching(process: Watched) -> Iterator[None]:
    global _thread
    with _lock:
        _watched[process] = None
        _any_watched.set()
        if _thread is None and sys.platform == "linux":
            _thread = threading.Thread(target=_watch, name="codeact-monitor", daemon=True)
            _thread.start()
    try:
        yield
    finally:
        with _lock:
            del _watched[process]
            _let_go_on(process)


def lower_priority(pid: int) -> None:
    """For good: raising it again would need privileges."""
    with suppress(OSError):
        niceness = min(os.getpriority(os.PRIO_PROCESS, 0) + LOW_PRIORITY, 19)
        for thread in os.listdir(f"/proc/{pid}/task"):  # Linux keeps a priority for each thread.
            os.setpriority(os.PRIO_PROCESS, int(thread), niceness)


def _watch() -> None:
    idle_rounds = 0
    while _any_watched.wait():
        with _lock:
            processes = list(_watched)
            idle_rounds = 0 if processes else idle_rounds + 1
            if idle_rounds > _IDLE_ROUNDS:
                _any_watched.clear()
        # Most scripts end during this sleep, and are never looked at. Many are looked at less often.
        time.sleep(max(_INTERVAL_SECS, len(processes) / 2000))
        for process in processes:
            if process in _watched:
                process.size = memory.held_by(process.pid) or 0
                _check_cpu(process)
        with _lock:
            _share_out(list(_watched))


def _check_cpu(process: Watched) -> None:
    if process.kind != "script":
        return
    try:
        now = time.clock_gettime(~process.pid << 3 | 2)  # How Linux names a process's CPU clock.
    except OSError:
        return
    if process.cpu_at_first is None:
        process.cpu_at_first = now
    used = now - process.cpu_at_first
    with _lock:  # Once it is no longer watched, the worker may be another script's.
        if process not in _watched:
            return
        if used > process.cpu_secs + _CPU_GRACE_SECS:
            process.out_of_time = True
            _send(process, signal.SIGKILL)
        elif (used > _BRIEF_CPU_SECS or process.size > SMALL_BYTES) and not process.low_priority:
            process.low_priority = True
            lower_priority(process.pid)


def _share_out(processes: list[Watched]) -> None:
    budget = memory.budget()
    tight = sum(process.size for process in processes) > budget - min(budget // 2, _ROOM_FOR_THE_OLDEST)
    small = min(SMALL_BYTES, budget // 4 // max(len(processes), 1))
    going_on = set()
    for process in processes:
        if process.size <= small or not tight:
            _let_go_on(process)
        elif process.kind not in going_on:
            going_on.add(process.kind)
            _let_go_on(process)
        else:
            _stop(process)


def _stop(process: Watched) -> None:
    if process.stopped_at is None:
        process.stopped_at = time.monotonic()
        _send(process, signal.SIGSTOP)
    elif not process.told and time.monotonic() - process.stopped_at > BRIEF_WAIT_SECS:
        _tell(process, waiting=True)


def _let_go_on(process: Watched) -> None:
    if process.stopped_at is not None:
        process.stopped_at = None
        _send(process, signal.SIGCONT)
        if process.told:
            _tell(process, waiting=False)


def _tell(process: Watched, waiting: bool) -> None:
    process.told = waiting
    if process.on_wait:
        process.on_wait(waiting)


def _send(process: Watched, number: int) -> None:
    with suppress(ProcessLookupError):
        os.kill(process.pid, number)
