"""The segments that this process is driving."""

import asyncio
from collections import deque

from django.conf import settings
from django.db import transaction

from codeact_app.runtime import context
from codeact_app.worker.segment import Segment

segments: dict[Segment, asyncio.Task[None]] = {}
accepting = False
_backlog: deque[str] = deque()  # Runs given to `drive_soon` while every place was taken.


def is_idle() -> bool:
    return not segments and not _backlog


def known_runs() -> set[str]:
    return {segment.run_id for segment in segments} | set(_backlog)


def drive_soon(run_id: str) -> None:
    if not accepting:
        return
    if len(segments) < settings.CODEACT_MAX_ACTIVE_RUNS:
        _start(run_id)
    else:
        _backlog.append(run_id)


async def drive(run_id: str) -> None:
    """Drive a queued run until it waits or ends. Returns at once if it is not queued."""
    await asyncio.wait([_start(run_id)])


def _start(run_id: str) -> asyncio.Task[None]:
    segment = Segment(run_id)
    task = segments[segment] = context.spawn(_drive(segment))
    task.add_done_callback(lambda _: _finished(segment))
    return task


async def _drive(segment: Segment) -> None:
    context.current_run.set(segment.run_id)
    await segment.drive()


def _finished(segment: Segment) -> None:
    del segments[segment]
    if _backlog:
        drive_soon(_backlog.popleft())


def stop_segments(run_id: str, epoch: int) -> None:
    """Stop whatever works on a run under an earlier epoch than this."""
    for segment, task in segments.items():
        if segment.run_id == run_id and (segment.epoch or epoch) < epoch:
            _interrupt(segment, task)


def stop_segments_on_commit(run_id: str, epoch: int) -> None:
    """For database threads: stop them once the current transaction has committed."""
    transaction.on_commit(lambda: context.on_loop(stop_segments, run_id, epoch))


def _interrupt(segment: Segment, task: asyncio.Task[None]) -> None:
    # Cancel only once, as a second cancel would cut off the run's last writes. The exception is a
    # request to a model, whose client may have swallowed the first.
    if segment.asking_model or not task.cancelling():
        task.cancel()


async def drain(seconds: float) -> None:
    """Let running scripts finish, then queue their runs again. Interrupt those that outlast `seconds`."""
    global accepting
    accepting = False
    _backlog.clear()
    deadline = asyncio.get_running_loop().time() + seconds
    while segments:
        overdue = asyncio.get_running_loop().time() > deadline
        for segment, task in segments.items():
            segment.draining = True
            if overdue or segment.asking_model:
                _interrupt(segment, task)
        await asyncio.wait(segments.values(), timeout=0.1)
