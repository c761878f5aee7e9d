import asyncio
from collections import deque
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host, replaces_montys
from codeact_app.monty.compat.sandbox.errors import carried

TimeoutError = TimeoutError


@replaces_montys
def gather(*awaitables: Any, return_exceptions: bool = False) -> Any:
    return asyncio.gather(*[_outcome(each) if return_exceptions else each for each in awaitables])


async def _outcome(awaitable: Any) -> Any:
    try:
        return await awaitable
    except Exception as error:
        return carried(error)


class Semaphore:
    """Monty has no futures of its own, so a task waits on one of the host's until it is woken."""

    def __init__(self, value: int = 1) -> None:
        if value < 0:
            raise ValueError("Semaphore initial value must be >= 0")
        self._free = value
        self._arrived = self._woken = 0

    def locked(self) -> bool:
        return self._free == 0

    async def acquire(self) -> bool:
        if self._free:
            self._free -= 1
        else:
            self._arrived += 1
            await host("block", f"{id(self)}:{self._arrived}")
        return True

    def release(self) -> None:
        if self._woken == self._arrived:
            self._free += 1
        else:
            self._woken += 1
            host("wake", f"{id(self)}:{self._woken}")

    async def __aenter__(self) -> None:
        await self.acquire()

    async def __aexit__(self, *error: Any) -> None:
        self.release()


class Lock(Semaphore): ...


class Event:
    def __init__(self) -> None:
        self._is_set, self._waiting = False, Semaphore(0)

    def is_set(self) -> bool:
        return self._is_set

    def set(self) -> None:
        self._is_set = True
        while self._waiting._woken < self._waiting._arrived:
            self._waiting.release()

    def clear(self) -> None:
        self._is_set = False

    async def wait(self) -> bool:
        return self._is_set or await self._waiting.acquire()


class QueueEmpty(Exception): ...


class Queue:
    def __init__(self) -> None:
        self._items: Any = deque()
        self._unfinished, self._changed = 0, Event()

    def qsize(self) -> int:
        return len(self._items)

    def empty(self) -> bool:
        return not self._items

    def put_nowait(self, item: Any) -> None:
        self._items.append(item)
        self._count(1)

    def get_nowait(self) -> Any:
        if not self._items:
            raise QueueEmpty
        return self._items.popleft()

    def task_done(self) -> None:
        self._count(-1)

    async def put(self, item: Any) -> None:
        self.put_nowait(item)

    async def get(self) -> Any:
        while not self._items:
            await self._changed.wait()
        return self._items.popleft()

    async def join(self) -> None:
        while self._unfinished:
            await self._changed.wait()

    def _count(self, change: int) -> None:
        self._unfinished += change
        self._changed.set()
        self._changed.clear()


def as_completed(awaitables: Any) -> Any:
    finished, ready = [], Semaphore(0)

    async def run(awaitable: Any) -> None:
        try:
            finished.append((await awaitable, None))
        except Exception as error:
            finished.append((None, error))  # type: ignore[arg-type]
        ready.release()

    async def take(_: Any) -> Any:
        await ready.acquire()
        result, error = finished.pop(0)
        if error:
            raise error
        return result

    return map(take, [asyncio.create_task(run(each)) for each in awaitables])
