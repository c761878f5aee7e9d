"""Runs a function in a jailed helper process: for work whose cost a script, a file or a model chooses.

    table = await helpers.run(parse, file, sheet)       # From a coroutine. Cancelling kills the helper.
    html = helpers.call(diff, old, new, seconds=10)     # From a thread.

The function is one of a package's top-level functions, or a `partial` of one. Open binary files among its
arguments, at any depth, are handed over as descriptors, at their start: the helper can open no file of the
host. It has a temporary folder, which is emptied after each call. It returns plain values: None, numbers,
text, bytes, decimals, dates and times, and lists, tuples, sets and dicts of them.

A `ToolError` that it raises is raised again here, and `PastLimit` is the one for a limit. Any other
exception becomes `HelperFailed`.

Neither `multiprocessing` nor the pools built on it would do: they unpickle whatever a worker sends.
"""

import asyncio
import atexit
import os
import pickle
import shutil
import tempfile
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import ContextVar
from functools import partial
from typing import IO, Any, TypeVar

from codeact_app.monty.errors import ToolError
from codeact_app.monty.isolation import memory, messages, monitor
from codeact_app.monty.isolation.helper_process import Helper, HelperFailed, PastLimit
from codeact_app.monty.pacing import off_the_loop

__all__ = ["HelperFailed", "HelpersBusy", "PastLimit", "as_path", "call", "close", "in_helper", "run"]

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])
TakeTurn = Callable[[], Awaitable[None]]

CPU_SECS = 120
MAX_HELPERS = min(max(os.cpu_count() or 0, 4), 16)
SHARE = MAX_HELPERS // 2  # The most that one script may use at once, and all pages together.
MAX_IDLE_BYTES = 192 * 1024 * 1024
_SMALL_BYTES, _LARGE_BYTES = 64 * 1024, 4_000_000  # Of a packed value.

_threads = ThreadPoolExecutor(MAX_HELPERS, thread_name_prefix="codeact-helper")
_script_share: ContextVar[asyncio.Semaphore | None] = ContextVar("script_share", default=None)
_on_wait: ContextVar[monitor.OnWait | None] = ContextVar("on_wait", default=None)
_take_turn: ContextVar[TakeTurn | None] = ContextVar("take_turn", default=None)
_thread_share = threading.Semaphore(SHARE)
_lock = threading.Lock()
_idle: list[Helper] = []
inside = False  # This process is a helper.


class HelpersBusy(ToolError):
    """Nothing was tried."""


def in_helper(function: Function) -> Function:
    """Marks a sync tool: a script's calls of it run in a helper. Called directly, it runs in place."""
    function.runs_in_helper = True  # type: ignore[attr-defined]
    return function


def begin_script(on_wait: monitor.OnWait, take_turn: TakeTurn) -> None:
    """From here on, this task and the tasks that it starts have one share of the helpers.

    `take_turn` is awaited before a large value is unpacked, so that the host builds one at a time.
    """
    _take_turn.set(take_turn)
    _script_share.set(asyncio.Semaphore(SHARE))
    _on_wait.set(on_wait)


async def run(function: Callable[..., T], /, *arguments: Any, seconds: float = CPU_SECS) -> T:
    """`seconds` is CPU time, over all of the helper's threads."""
    job = _Job(function, arguments, seconds)
    async with _script_share.get() or nullcontext():
        try:
            packed = await asyncio.wrap_future(_threads.submit(job.work))
        finally:
            job.abandon()
    if len(packed) > _LARGE_BYTES and (take_turn := _take_turn.get()):
        await take_turn()
    return _unpacked(packed) if len(packed) < _SMALL_BYTES else await off_the_loop(_unpacked, packed)


def call(function: Callable[..., T], /, *arguments: Any, seconds: float = CPU_SECS) -> T:
    """`run` for a thread that may block. Raises `HelpersBusy` if its turn does not come within `seconds`."""
    if inside:
        return function(*arguments)
    if not _thread_share.acquire(timeout=seconds):
        raise HelpersBusy("The server is busy with other files. Try again in a moment.")
    try:
        return _unpacked(_threads.submit(_Job(function, arguments, seconds).work).result())
    finally:
        _thread_share.release()


def as_path(file: IO[bytes], suffix: str = "") -> str:
    """Inside a helper: a copy of a handed file, for a library that opens files only by name."""
    with tempfile.NamedTemporaryFile(suffix=suffix, delete=False) as copy:
        file.seek(0)
        shutil.copyfileobj(file, copy, 1024 * 1024)
    return copy.name


@atexit.register
def close() -> None:
    """Stop the idle helpers. A later call starts new ones."""
    with _lock:
        closing, _idle[:] = list(_idle), []
    for helper in closing:
        helper.close()


class _Job:
    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float) -> None:
        self._request = function, arguments, seconds
        module = (function.func if isinstance(function, partial) else function).__module__
        self._package = module.partition(".")[0]
        self._helper: Helper | None = None
        self._abandoned = False
        self._on_wait = _on_wait.get()

    def work(self) -> bytes:
        helper = _take(self._package)
        try:
            with _lock:
                if self._abandoned:
                    return b""
                self._helper = helper
            with monitor.watching(monitor.Watched(helper.pid, "helper", on_wait=self._on_wait)):
                return helper.call(*self._request)
        finally:
            with _lock:
                self._helper = None
            _put_back(helper)

    def abandon(self) -> None:
        with _lock:
            self._abandoned = True
            if self._helper:
                self._helper.kill()


def _unpacked(packed: bytes) -> Any:
    try:
        return messages.unpack_value(packed)
    except (EOFError, pickle.UnpicklingError) as error:
        raise HelperFailed(str(error)) from None


def _take(package: str) -> Helper:
    while True:
        with _lock:
            # The last one used has the libraries loaded that are likeliest to be needed.
            helper = next((idle for idle in reversed(_idle) if idle.package == package), None)
            if helper:
                _idle.remove(helper)
        if helper is None:
            return Helper(package)
        if helper.is_usable():
            return helper
        helper.close()


def _put_back(helper: Helper) -> None:
    if not helper.is_usable() or (memory.held_by(helper.pid) or 0) > MAX_IDLE_BYTES:
        helper.close()
        return
    with _lock:
        _idle.append(helper)
        oldest = _idle.pop(0) if len(_idle) > MAX_HELPERS else None
    if oldest:
        oldest.close()
