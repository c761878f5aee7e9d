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
from django.db import Error, connection
from django.db.models.fields.json import KT
from django.db.models.functions import Now
from django.utils import timezone
from procrastinate.contrib.django import app as deferring_app
from procrastinate.contrib.django.models import ProcrastinateJob, ProcrastinateWorker
from procrastinate.exceptions import ConnectorException

from codeact_app.models import Run
from codeact_app.runtime import context
from codeact_app.runtime.database import ping, slow_db

logger = logging.getLogger(__name__)

_TASK = "drive"
HEARTBEAT_SECONDS = 2
STALLED_SECONDS = 10


def defer(run_id: str) -> None:
    """Call inside the transaction that queues the run."""
    deferring_app.configure_task(_TASK).defer(run_id=run_id)


def live_workers() -> int:
    return ProcrastinateWorker._default_manager.filter(
        last_heartbeat__gte=Now() - timedelta(seconds=STALLED_SECONDS)
    ).count()


async def work() -> None:
    """Takes jobs until it is cancelled. Procrastinate's worker ends with its connection; this goes on."""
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
    from codeact_app.worker import runner

    parameters = connection.get_connection_params()
    del parameters["cursor_factory"], parameters["context"]
    connector = procrastinate.PsycopgConnector(
        kwargs=parameters, min_size=1, max_size=4, timeout=5, reconnect_timeout=2
    )
    app = procrastinate.App(connector=connector)
    app.task(name=_TASK)(runner.drive)
    await slow_db(ping)
    async with AsyncExitStack() as stack:
        # Before it opens: a pool that is cancelled while it connects would keep its tasks.
        stack.push_async_callback(app.close_async)
        await app.open_async()
        stack.push_async_callback(context.end, context.spawn(_rescue_jobs(app)))
        await app.run_worker_async(
            concurrency=settings.CODEACT_MAX_ACTIVE_RUNS,
            delete_jobs="always",
            install_signal_handlers=False,
            fetch_job_polling_interval=1,
            update_heartbeat_interval=HEARTBEAT_SECONDS,
            # Ending a job only stops its waiting: the engine drains the runs themselves.
            shutdown_graceful_timeout=0,
        )


async def _rescue_jobs(app: procrastinate.App) -> None:
    while True:
        # Another worker may retry a job first, and the worker itself reports an outage.
        with suppress(ConnectorException, Error):
            for job in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=STALLED_SECONDS):
                await app.job_manager.retry_job(job)
            await slow_db(_defer_forgotten_runs)
        await asyncio.sleep(HEARTBEAT_SECONDS)


def _defer_forgotten_runs() -> None:
    """A job can end without claiming its run, as when the database goes away between the two."""
    overdue = Run.objects.filter(
        status=Run.Status.QUEUED, status_at__lt=timezone.now() - timedelta(seconds=STALLED_SECONDS)
    )
    waiting_jobs = ProcrastinateJob._default_manager.filter(task_name=_TASK, status="todo")
    for run_id in overdue.exclude(pk__in=waiting_jobs.values(run=KT("args__run_id"))).values_list(
        "id", flat=True
    ):
        defer(run_id)


async def refresh_pool() -> None:
    """After PostgreSQL restarts, each pooled connection would otherwise fail one request."""
    try:
        await slow_db(ping)
    except Error:
        await asyncio.to_thread(connection.pool.drain)  # type: ignore[attr-defined]
