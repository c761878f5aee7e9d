"""Starting and stopping the engine on a server's or a worker's event loop."""

import asyncio
from collections.abc import Awaitable, Callable

from django.conf import settings

from codeact_app import connections, notifications
from codeact_app.history import index
from codeact_app.monty.execution import pool
from codeact_app.runtime import context
from codeact_app.worker import housekeeping, runner

_taking_jobs: asyncio.Task[None] | None = None


async def start(run_agents: bool) -> None:
    global _taking_jobs
    context.loop = asyncio.get_running_loop()
    if not run_agents:
        return
    runner.accepting = True
    chores: list[tuple[float, Callable[[], Awaitable[object]]]] = [
        (2, housekeeping.recover),
        (2, housekeeping.renew_leases),
        (1, housekeeping.expire_approvals),
        (3, index.follow),
        (2, notifications.tick),
    ]
    if settings.CODEACT_CLUSTER:
        from codeact_app.worker import cluster

        _taking_jobs = context.spawn(cluster.work())
        chores.append((0.25, housekeeping.stop_superseded))
    for seconds, chore in chores:
        context.spawn(housekeeping.every(seconds, chore))
    context.spawn(pool.warm())


async def stop(drain_seconds: float = 25) -> None:
    # First, or a job that arrived late would start a run that the drain never sees.
    if _taking_jobs and not _taking_jobs.done():
        await context.end(_taking_jobs)
    await runner.drain(drain_seconds)
    await context.cancel_all()
    await connections.close_clients()
    await pool.close()
    context.loop = None
