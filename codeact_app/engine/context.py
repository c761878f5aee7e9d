"""The loop that serves this process, and the run that a task works on."""

import asyncio
import contextvars
import logging
from collections.abc import Callable, Coroutine
from typing import Any

logger = logging.getLogger(__name__)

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


async def cancel_all() -> None:
    for task in _tasks:
        task.cancel()
    await asyncio.gather(*_tasks, return_exceptions=True)


def _finished(task: asyncio.Task[Any]) -> None:
    _tasks.discard(task)
    if not task.cancelled() and (error := task.exception()):
        logger.error("A background task failed", exc_info=error)
