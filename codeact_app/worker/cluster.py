"""Dispatch between several machines, through Procrastinate.

A job only tells some worker to look at a run. The run's row decides who drives it, so a job may be
repeated, and one that is lost is made again.
"""

import asyncio
import logging
from contextlib import AsyncExitStack, suppress
from datetime import timedelta

import procrastinate
from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import QuerySet
from django.db.models.fields.json import KT
from django.db.models.functions import Now
from django.utils import timezone
from procrastinate.contrib.django import app as deferring_app
from procrastinate.contrib.django.models import ProcrastinateJob, ProcrastinateWorker
from procrastinate.exceptions import ConnectorException
from procrastinate.jobs import Status

from codeact_app.models import Run
from codeact_app.runtime import context
from codeact_app.runtime.database import db, ping, slow_db
from codeact_app.runtime.dispatch import Dispatcher
from codeact_app.worker import runner
from codeact_app.worker.housekeeping import every
from codeact_app.worker.lease import LEASE_SECONDS

logger = logging.getLogger(__name__)

_TASK = "drive"
HEARTBEAT_SECONDS = 2
STALLED_SECONDS = 10


class ClusterDispatcher(Dispatcher):
    separate_workers = True
    _taking_jobs: asyncio.Task[None] | None = None

    def schedule(self, run_id: str) -> None:
        _add_job(run_id)

    def interrupt(self, run_id: str, epoch: int) -> None:
        """Other processes notice by polling, in `_stop_superseded`."""
        transaction.on_commit(lambda: context.on_loop(runner.stop_segments, run_id, epoch))

    def start_lease(self, run_id: str) -> None:
        # By the database's clock, which all machines share.
        Run.objects.filter(pk=run_id).update(heartbeat_at=Now())

    def runs_to_recover(self) -> QuerySet[Run]:
        """Those whose lease has run out."""
        return Run.objects.filter(
            status=Run.Status.RUNNING, heartbeat_at__lt=Now() - timedelta(seconds=LEASE_SECONDS)
        )

    def live_workers(self) -> int:
        return ProcrastinateWorker._default_manager.filter(
            last_heartbeat__gte=Now() - timedelta(seconds=STALLED_SECONDS)
        ).count()

    def start(self, run_agents: bool) -> None:
        context.spawn(every(1, _refresh_pool))
        if run_agents:
            self._taking_jobs = context.spawn(_take_jobs())
            context.spawn(every(0.25, _stop_superseded))

    async def stop(self) -> None:
        if self._taking_jobs and not self._taking_jobs.done():
            await context.end(self._taking_jobs)


def _add_job(run_id: str) -> None:
    deferring_app.configure_task(_TASK).defer(run_id=run_id)


async def _take_jobs() -> None:
    """Procrastinate's worker ends when it loses its connection, so start it again until cancelled."""
    while True:
        try:
            await _work_while_connected()
        except Exception as error:
            logger.warning(
                "The job queue is out of reach, and will be tried again: %s", error.__cause__ or error
            )
        # Procrastinate can answer a cancellation with an error of its own.
        if (task := asyncio.current_task()) and task.cancelling():
            return
        await asyncio.sleep(1)


async def _work_while_connected() -> None:
    parameters = connection.get_connection_params()
    del parameters["cursor_factory"], parameters["context"]
    connector = procrastinate.PsycopgConnector(
        kwargs=parameters, min_size=1, max_size=4, timeout=5, reconnect_timeout=2
    )
    app = procrastinate.App(connector=connector)
    app.task(name=_TASK)(runner.drive)
    await slow_db(ping)
    async with AsyncExitStack() as stack:
        # Arrange to close before opening: a pool that is cancelled while it connects leaves tasks behind.
        stack.push_async_callback(app.close_async)
        await app.open_async()
        stack.push_async_callback(context.end, context.spawn(_rescue_jobs(app)))
        await app.run_worker_async(
            concurrency=settings.CODEACT_MAX_ACTIVE_RUNS,
            delete_jobs="always",
            install_signal_handlers=False,
            fetch_job_polling_interval=1,
            update_heartbeat_interval=HEARTBEAT_SECONDS,
            # A job only waits for its run, so it can end at once. `runner.drain` lets the runs finish.
            shutdown_graceful_timeout=0,
        )


async def _rescue_jobs(app: procrastinate.App) -> None:
    """Drop the jobs that a dead worker held, and add one for each queued run that has none.

    Retrying them would race: a second worker's retry could take a job from the one that now runs it.
    """
    while True:
        # Safe to ignore: another worker dropped the job first, or an outage that `_take_jobs` logs.
        with suppress(ConnectorException, Error):
            for job in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=STALLED_SECONDS):
                await app.job_manager.finish_job(job, Status.FAILED, delete_job=True)
            await slow_db(_add_missing_jobs)
        await asyncio.sleep(HEARTBEAT_SECONDS)


def _add_missing_jobs() -> None:
    """A job can end without claiming its run, as when the database goes away between the two."""
    overdue = Run.objects.filter(
        status=Run.Status.QUEUED, status_at__lt=timezone.now() - timedelta(seconds=STALLED_SECONDS)
    )
    waiting_jobs = ProcrastinateJob._default_manager.filter(task_name=_TASK, status="todo")
    for run_id in overdue.exclude(pk__in=waiting_jobs.values(run=KT("args__run_id"))).values_list(
        "id", flat=True
    ):
        _add_job(run_id)


async def _refresh_pool() -> None:
    """After PostgreSQL restarts, each pooled connection would otherwise fail one request."""
    try:
        await slow_db(ping)
    except Error:
        await asyncio.to_thread(connection.pool.drain)  # type: ignore[attr-defined]


async def _stop_superseded() -> None:
    """How a cancel in another process reaches a script that is spinning in this one."""
    if run_ids := [each.run_id for each in runner.segments if each.epoch]:
        for run_id, epoch in (await db(_epochs, run_ids)).items():
            runner.stop_segments(run_id, epoch)


def _epochs(run_ids: list[str]) -> dict[str, int]:
    return dict(Run.objects.filter(pk__in=run_ids).values_list("id", "epoch"))
