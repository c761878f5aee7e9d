"""The loop that serves this process, and the run that a task works on."""

import asyncio
import contextvars
import logging
from collections.abc import Callable, Coroutine
from typing import Any

logger = logging.getLogger(__name__)

CANCEL_AGAIN_SECONDS = 1.0

current_run: contextvars.ContextVar[str | None] = contextvars.ContextVar("current_run", default=None)

loop: asyncio.AbstractEventLoop | None = None
_tasks: set[asyncio.Task[Any]] = set()


def on_loop(callback: Callable[..., object], *args: Any) -> None:
    """Call from any thread. A process that serves nothing drops it; the servers' polling finds the rows."""
    if loop is not None:
        loop.call_soon_threadsafe(callback, *args)


def spawn(work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
    # A fresh context, or the task would inherit its request's ORM thread.
    task = asyncio.create_task(work, context=contextvars.Context())
    _tasks.add(task)
    task.add_done_callback(_finished)
    return task


def cancel(task: asyncio.Task[Any]) -> None:
    """Cancel until it takes. Python 3.11's `wait_for`, which psycopg and redis-py use, can swallow one."""
    if task.cancel():
        task.get_loop().call_later(CANCEL_AGAIN_SECONDS, cancel, task)


async def end(*tasks: asyncio.Task[Any]) -> None:
    for task in tasks:
        cancel(task)
    await asyncio.wait(tasks)


async def cancel_all() -> None:
    while _tasks:  # A task may start another as it ends.
        await end(*_tasks)


def _finished(task: asyncio.Task[Any]) -> None:
    _tasks.discard(task)
    if not task.cancelled() and (error := task.exception()):
        logger.error("A background task failed", exc_info=error)
