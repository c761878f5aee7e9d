"""Periodic work of each process that runs agents. All of it is safe to do in several at once."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from codeact_app.approvals import upkeep
from codeact_app.models import Execution, Run
from codeact_app.runs.change import Superseded, changing
from codeact_app.runtime import dispatch
from codeact_app.runtime.database import db, slow_db
from codeact_app.worker import progress, runner, segment

logger = logging.getLogger(__name__)


async def every(seconds: float, chore: Callable[[], Awaitable[object]]) -> None:
    while True:
        try:
            await chore()
        except Exception:
            logger.exception("Housekeeping (%s) failed, and will be tried again", chore.__name__)
            await asyncio.sleep(2)
        await asyncio.sleep(seconds)


async def recover() -> None:
    """Queue again the runs whose worker is gone, and start queued ones that nobody was told about."""
    candidates = await db(_runs_to_recover)
    # Read after the query, or a run that this process claimed in between would look abandoned.
    ours = runner.known_runs()
    for run_id, status, epoch in candidates:
        if run_id in ours:
            continue
        if status == Run.Status.RUNNING:
            await db(_requeue, run_id, epoch)
        else:
            runner.drive_soon(run_id)
    for run_id in await db(_unsalvaged_runs):
        await segment.salvage_run(run_id)


def _runs_to_recover() -> list[tuple[str, str, int]]:
    runs = dispatch.current().runs_to_recover()
    return list(runs.order_by("id").values_list("id", "status", "epoch"))


def _requeue(run_id: str, epoch: int) -> None:
    with suppress(Superseded), changing(run_id, epoch) as change:
        progress.release(change)


def _unsalvaged_runs() -> set[str]:
    """Runs with a stopped script whose files its own worker should have stored by now."""
    overdue = timezone.now() - timedelta(seconds=segment.SALVAGE_GRACE_SECONDS)
    left = Execution.objects.filter(unsalvaged=True, ended_at__lt=overdue)
    return set(left.values_list("run_id", flat=True))


async def expire_approvals() -> None:
    await slow_db(upkeep.expire_approvals)


async def renew_leases() -> None:
    if run_ids := [each.run_id for each in runner.segments if each.epoch]:
        await db(_renew, run_ids)


def _renew(run_ids: list[str]) -> None:
    # Skipping locked rows keeps this from deadlocking with a batch of events for the same runs.
    with transaction.atomic():
        free = Run.objects.filter(pk__in=run_ids, status=Run.Status.RUNNING).select_for_update(
            skip_locked=True
        )
        Run.objects.filter(pk__in=list(free.values_list("id", flat=True))).update(heartbeat_at=Now())
