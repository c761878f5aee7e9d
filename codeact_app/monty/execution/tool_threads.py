"""The threads in which sync tools run. Each tool has its own, so one that hangs holds up no other.

Python cannot stop a thread. Unlike those of `ThreadPoolExecutor`, these do not keep the program from exiting.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from codeact_app.monty.errors import ToolError

MAX_THREADS = 64
_IDLE_SECS = 10


class ToolThreads:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: deque[tuple[Future[Any], Callable[[], Any]]] = deque()
        self._threads = 0
        self._idle = 0
        self._abandoned: set[Future[Any]] = set()  # Still running, after a timeout or a cancel.

    async def run(self, work: Callable[[], Any]) -> Any:
        future: Future[Any] = Future()
        with self._changed:
            if len(self._abandoned) >= MAX_THREADS:
                raise ToolError(f"It was not called, because {MAX_THREADS} earlier calls have not returned.")
            self._waiting.append((future, work))
            self._changed.notify()
            if len(self._waiting) > self._idle and self._threads < MAX_THREADS:
                threading.Thread(target=self._serve, name="codeact-tool", daemon=True).start()
                self._threads += 1
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            if not future.cancel():
                self._abandoned.add(future)
                future.add_done_callback(self._abandoned.discard)
            raise

    def _serve(self) -> None:
        while self._serve_one():
            pass

    def _serve_one(self) -> bool:
        with self._changed:
            self._idle += 1
            self._changed.wait_for(lambda: self._waiting, _IDLE_SECS)
            self._idle -= 1
            if not self._waiting:
                self._threads -= 1
                return False
            future, work = self._waiting.popleft()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)
        return True
