"""Starting and stopping the background work on a server's or a worker's event loop."""

import asyncio
from collections.abc import Awaitable, Callable

from django.conf import settings

from codeact_app import connections, notifications
from codeact_app.effects import chain
from codeact_app.history import effect_index, index
from codeact_app.monty.execution import pool
from codeact_app.monty.isolation import memory
from codeact_app.runtime import context, dispatch
from codeact_app.worker import housekeeping, runner, scheduler


async def start(run_agents: bool) -> None:
    context.loop = asyncio.get_running_loop()
    memory.set_budget(settings.CODEACT_SANDBOX_MEMORY_BYTES)
    dispatch.current().start(run_agents)
    if not run_agents:
        return
    runner.accepting = True
    chores: list[tuple[float, Callable[[], Awaitable[object]]]] = [
        (2, housekeeping.recover),
        (2, housekeeping.renew_leases),
        (1, housekeeping.expire_approvals),
        (1, scheduler.start_due_routines),
        (3, index.follow),
        (3, effect_index.follow),
        (2, chain.follow),
        (2, notifications.tick),
    ]
    for seconds, chore in chores:
        context.spawn(housekeeping.every(seconds, chore))
    context.spawn(pool.warm())


async def stop(drain_seconds: float = 25) -> None:
    # First, or a job that arrived late would start a run that the drain never sees.
    await dispatch.current().stop()
    await runner.drain(drain_seconds)
    await context.cancel_all()
    await connections.close_clients()
    await pool.close()
    context.loop = None
