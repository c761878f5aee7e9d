"""The segments that this process is driving."""

import asyncio
from collections import deque

from django.conf import settings
from django.db import transaction

from codeact_app.runtime import context
from codeact_app.worker.segment import Claimed, Segment

segments: dict[Segment, asyncio.Task[None]] = {}
accepting = False
_backlog: deque[str] = deque()  # Runs given to `drive_soon` while every place was taken.
_arriving: set[Segment] = set()  # Claimed in the database thread, and on their way to the loop.


def known_runs() -> set[str]:
    return {segment.run_id for segment in segments} | set(_backlog)


def _has_room() -> bool:
    return len(_arriving) + len(segments) < settings.CODEACT_MAX_ACTIVE_RUNS


def drive_soon(run_id: str) -> None:
    if not accepting:
        return
    if _has_room():
        _start(Segment(run_id))
    else:
        _backlog.append(run_id)


def claim_now(run_id: str) -> bool:
    """Claim a run in the transaction that queues it, which saves a commit. False if it has to wait."""
    if not accepting or _backlog or not _has_room():
        return False
    segment = Segment(run_id)
    claimed = segment.claim()

    def hand_over() -> None:
        _arriving.add(segment)
        context.on_loop(_start, segment, claimed)

    transaction.on_commit(hand_over)
    return True


async def drive(run_id: str) -> None:
    """Drive a queued run until it waits or ends. Returns at once if it is not queued."""
    await asyncio.wait([_start(Segment(run_id))])


def _start(segment: Segment, claimed: Claimed | None = None) -> asyncio.Task[None]:
    task = segments[segment] = context.spawn(_drive(segment, claimed))
    _arriving.discard(segment)
    task.add_done_callback(lambda _: _finished(segment))
    return task


async def _drive(segment: Segment, claimed: Claimed | None) -> None:
    context.current_run.set(segment.run_id)
    await segment.drive(claimed)


def _finished(segment: Segment) -> None:
    del segments[segment]
    if _backlog:
        drive_soon(_backlog.popleft())


def stop_segments(run_id: str, epoch: int) -> None:
    """Stop whatever works on a run under an earlier epoch than this."""
    for segment, task in segments.items():
        if segment.run_id == run_id and (segment.epoch or epoch) < epoch:
            _interrupt(segment, task)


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
