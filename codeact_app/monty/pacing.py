"""Long work on large values, in threads that give way to the rest of the process.

Python's threads share one interpreter. While one of them computes, each other thread waits for it after
every read, write and query, and a run that does hundreds of those takes several times as long. So such
work loops over `paced` items, and rests between them whenever another thread has something to do.
"""

import asyncio
import contextvars
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

ITEMS_A_STEP = 500
_TURN_SECS = 0.001
_REST_PER_WORK = 3  # On a busy server, all such work together gets a quarter of the interpreter.
_REST_PER_OTHERS_WORK = 5  # On one that is nearly idle, it hardly rests.


class _Turn(NamedTuple):
    thread: int
    ends: float
    own_cpu: float


_threads = ThreadPoolExecutor(4, thread_name_prefix="codeact-convert")
_working = threading.Lock()  # One thread works at a time.
_next_in_line = threading.Lock()  # Keeps the thread whose turn has just ended from taking the next one too.
_turn: _Turn | None = None
_process_cpu = 0.0  # When the last turn ended, before its rest.


async def off_the_loop(work: Callable[..., T], *arguments: Any) -> T:
    """For work on values that are not small. Several take turns, so short work does not wait out long."""
    in_context = contextvars.copy_context().run
    return await asyncio.get_running_loop().run_in_executor(_threads, in_context, _in_turns, work, arguments)


def paced(items: Collection[T]) -> Iterable[T]:
    """The same items. Outside `off_the_loop`, it does nothing."""
    if _turn is None:
        return items
    if len(items) > ITEMS_A_STEP:
        return chain.from_iterable(_steps(items))
    give_way()
    return items


def give_way() -> None:
    turn = _turn
    if turn and time.monotonic() > turn.ends and turn.thread == threading.get_ident():
        _rest(turn)
        _end_turn()
        _take_turn()


def _steps(items: Collection[T]) -> Iterator[Iterable[T]]:
    remaining = iter(items)
    for _ in range(0, len(items), ITEMS_A_STEP):
        give_way()
        yield islice(remaining, ITEMS_A_STEP)
    yield remaining  # Empty, unless the collection has grown.


def _in_turns(work: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    global _process_cpu
    _take_turn()
    _process_cpu = time.process_time()
    try:
        return work(*arguments)
    finally:
        _end_turn()


def _take_turn() -> None:
    global _turn
    with _next_in_line:
        _working.acquire()
    _turn = _Turn(threading.get_ident(), time.monotonic() + _TURN_SECS, time.thread_time())


def _end_turn() -> None:
    global _turn
    _turn = None
    _working.release()


def _rest(turn: _Turn) -> None:
    global _process_cpu
    before, _process_cpu = _process_cpu, time.process_time()
    worked = time.thread_time() - turn.own_cpu
    others_worked = _process_cpu - before - worked
    # Even the shortest sleep hands the interpreter to a thread that waits for it.
    time.sleep(max(min(worked * _REST_PER_WORK, others_worked * _REST_PER_OTHERS_WORK), 0))
