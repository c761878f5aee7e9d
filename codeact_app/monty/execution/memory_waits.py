"""A script's waits for memory, its helpers' included. They do not count against its time."""

import asyncio
from contextlib import suppress

from codeact_app.monty.supervision import Supervisor


class MemoryWaits:
    def __init__(self, deadline: asyncio.Timeout, supervisor: Supervisor) -> None:
        self.seconds = 0.0
        self._deadline = deadline
        self._supervisor = supervisor
        self._loop = asyncio.get_running_loop()
        self._waiting = 0  # Processes.
        self._since = 0.0
        self._due: float | None = None
        self._closed = False

    def report(self, waiting: bool) -> None:
        """For any thread."""
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(self._change, 1 if waiting else -1)

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, *_: object) -> None:
        if self._waiting:
            self._change(-self._waiting)
        self._closed = True
        # The script's task refers to this: the cycle would keep all its values, however large.
        del self._deadline, self._supervisor

    def _change(self, step: int) -> None:
        self._waiting += step
        if self._closed or self._deadline.expired():
            return
        if step > 0 and self._waiting == 1:
            self._since, self._due = self._loop.time(), self._deadline.when()
            self._deadline.reschedule(None)
            self._supervisor.waiting_for_memory(True)
        elif self._waiting == 0:
            waited = self._loop.time() - self._since
            self.seconds += waited
            if self._deadline.when() is None:
                self._deadline.reschedule(self._due and self._due + waited)
            self._supervisor.waiting_for_memory(False)
