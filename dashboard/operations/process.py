"""What `serve` and `worker` both do to start and to stop."""

import asyncio
import gc
import logging
import resource
import signal
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from django.conf import settings
from django.db import connection

from codeact_app import tools
from codeact_app.connections import KINDS
from codeact_app.maintenance import restored_folder
from codeact_app.models import Agent
from codeact_app.monty.isolation import memory
from codeact_app.runtime import context
from codeact_app.runtime.database import db
from codeact_app.worker import lifecycle
from dashboard.operations import tracing

logger = logging.getLogger(__name__)


def prepare(run_agents: bool) -> None:
    if run_agents:
        tracing.start()
    (settings.CODEACT_DATA_DIR / "mounts").mkdir(exist_ok=True)
    restored_folder.adopt()
    # Imported now, or a module that is slow to load would hold the database and so stall every run.
    tools.python.available()
    connection.close()
    # The database thread gives up the GIL at each row, and by default waits up to 5 ms to get it back.
    sys.setswitchinterval(0.001)
    # By default, what a few hundred streams hold for a moment sets off one collection after another.
    gc.set_threshold(10_000)
    memory.return_large_blocks()
    # Every run and watcher holds descriptors, and the usual allowance is 1,024 or fewer.
    allowed, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        wanted = 65536 if ceiling == resource.RLIM_INFINITY else min(65536, ceiling)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, wanted), ceiling))


@asynccontextmanager
async def background_work(run_agents: bool) -> AsyncIterator[asyncio.Event]:
    """Yields an event that SIGTERM or SIGINT sets. On exit, scripts may finish until a second signal."""
    asked_to_stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, asked_to_stop.set)
    _keep_ctrl_c_from_children()
    await lifecycle.start(run_agents=run_agents)
    context.spawn(_warm_up(run_agents))
    try:
        yield asked_to_stop
    finally:
        asked_to_stop.clear()
        await _drain(asked_to_stop)


async def _warm_up(run_agents: bool) -> None:
    """Loads the models' SDKs, which takes seconds, after the first page and before the first run."""
    await asyncio.sleep(0.5)
    kinds = await db(
        lambda: set(Agent.objects.exclude(connection=None).values_list("connection__kind", flat=True))
    )
    for kind in kinds if run_agents else ():
        await asyncio.to_thread(KINDS[kind].load)
    # What is loaded by now is never freed, so spare the garbage collector from scanning it again.
    gc.collect()
    gc.freeze()


def _keep_ctrl_c_from_children() -> None:
    """A terminal sends SIGINT to the sandboxes too, which would cut off the scripts that a drain waits for.

    New threads and processes inherit the block. One idle thread, started before it, receives the signal.
    """
    threading.Thread(target=threading.Event().wait, name="sigint", daemon=True).start()
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})


async def _drain(asked_again: asyncio.Event) -> None:
    draining, stop_now = (
        asyncio.create_task(lifecycle.stop()),
        asyncio.create_task(asked_again.wait()),
    )
    if not (await asyncio.wait([draining], timeout=0.5))[0]:
        logger.info("Letting running work finish. Interrupt again to stop now.")
        await asyncio.wait([draining, stop_now], return_when=asyncio.FIRST_COMPLETED)
    stop_now.cancel()
    if draining.done():
        draining.result()
    else:
        draining.cancel()
        await lifecycle.stop(drain_seconds=0)
