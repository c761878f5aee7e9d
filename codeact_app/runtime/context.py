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
    """Run a callback on the loop, from any thread.

    In a command that has no loop this does nothing, and the servers find the change by polling.
    """
    if loop is not None:
        loop.call_soon_threadsafe(callback, *args)


def spawn(work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
    """Start a background task, which `cancel_all` ends when the process stops."""
    # With the caller's context, it would use the database thread of a request that may have ended.
    task = asyncio.create_task(work, context=contextvars.Context())
    _tasks.add(task)
    task.add_done_callback(_finished)
    return task


def cancel(task: asyncio.Task[Any]) -> None:
    """Cancel again until the task ends: on Python 3.11, psycopg and redis-py can swallow a cancel."""
    if task.cancel():
        task.get_loop().call_later(CANCEL_AGAIN_SECONDS, cancel, task)


async def end(*tasks: asyncio.Task[Any]) -> None:
    """Cancel the tasks, and wait until they have ended."""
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
