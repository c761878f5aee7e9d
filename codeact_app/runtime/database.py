"""Runs ORM code from the event loop, on threads that keep their connections."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from django.db import connection

P = ParamSpec("P")
T = TypeVar("T")

POOLED = connection.vendor == "postgresql"

# SQLite has one writer at a time, and a second one would sleep in its busy handler.
_quick = ThreadPoolExecutor(4 if POOLED else 1, "db")
_slow = ThreadPoolExecutor(4, "slow-db")


async def db(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """For short transactions and look-ups by key. Every run waits behind these."""
    return await _submit(_quick, partial(function, *args, **kwargs))


async def slow_db(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """For work whose time grows with its input: lists, searches, uploads."""
    return await _submit(_slow, partial(function, *args, **kwargs))


def in_db_thread() -> bool:
    """Whether this code was called through `db`."""
    return threading.current_thread().name.startswith("db_")


def ping() -> None:
    """Raises `django.db.Error` unless the database answers."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")


def _submit(threads: ThreadPoolExecutor, work: Callable[[], T]) -> "asyncio.Future[T]":
    return asyncio.get_running_loop().run_in_executor(threads, contextvars.copy_context().run, _run, work)


def _run(work: Callable[[], T]) -> T:
    try:
        return work()
    finally:
        if POOLED:
            connection.close()  # Hands it back to the pool.
