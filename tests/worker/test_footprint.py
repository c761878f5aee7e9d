import asyncio
import gc

import pytest
from agent_framework import observability

from dashboard.operations import tracing
from tests.support.desk import is_idle


@pytest.mark.slow
async def test_waiting_runs_hold_no_task_and_no_memory(desk, monkeypatch):
    monkeypatch.setattr(observability, "disable_instrumentation", lambda: None)  # It would outlast this test.
    tracing.start()

    async def footprint_after(runs):
        for number in range(runs):
            assert (await desk.propose(f"print({number})")).status == "waiting"
        await asyncio.sleep(0.1)
        gc.collect()
        return len(gc.get_objects()), len(asyncio.all_tasks())

    objects, tasks = await footprint_after(100)  # Enough to fill the bounded caches.
    later_objects, later_tasks = await footprint_after(300)
    assert is_idle() and later_tasks <= tasks + 2
    assert later_objects - objects < 300 * 2
