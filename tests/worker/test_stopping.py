"""A stop ends, and leaves nothing behind, at whatever moment it comes."""

import asyncio
import random
from contextlib import suppress

import pytest

from codeact_app.runtime import broadcast, context
from codeact_app.worker import lifecycle, model_turn, runner
from dashboard.sockets.watcher import Watcher
from tests.support.desk import is_idle, pending, until

pytestmark = pytest.mark.slow


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(context, "CANCEL_AGAIN_SECONDS", 0.05)


async def lose_one_cancel():
    with suppress(asyncio.CancelledError):
        await asyncio.sleep(60)
    await asyncio.sleep(60)


async def finishes(work):
    """Not `asyncio.timeout`, whose own cancel could be the one that gets through."""
    task = asyncio.ensure_future(work)
    await asyncio.wait([task], timeout=20)
    assert task.done()
    task.result()


async def test_a_stop_at_any_moment_leaves_no_task_and_loses_no_run(desk):
    await lifecycle.stop(drain_seconds=0)
    before, moments, runs = asyncio.all_tasks(), random.Random(1), []
    for _ in range(60):
        await lifecycle.start(run_agents=True)
        await asyncio.sleep(moments.random() * moments.choice([0.005, 0.03, 0.1]))
        runs.append(await desk.start("print(1)"))
        await asyncio.sleep(moments.random() * 0.003)
        await finishes(lifecycle.stop())
        assert is_idle()
        await until(lambda: asyncio.all_tasks() <= before, 10)

    await lifecycle.start(run_agents=True)
    assert {(await desk.settle(run)).status for run in runs} == {"waiting"}


async def test_no_run_is_taken_while_a_script_is_let_finish(desk):
    await desk.decide(*pending(await desk.propose("await hang()")))
    await until(lambda: desk.calls)
    stopping = asyncio.create_task(lifecycle.stop())
    await until(lambda: not runner.accepting)

    late = await desk.start("print(1)")
    epoch = late.epoch
    await asyncio.sleep(0.5)
    late.refresh_from_db()
    assert (late.status, late.epoch, stopping.done()) == ("queued", epoch, False)
    stopping.cancel()


async def test_a_task_that_loses_a_cancel_and_starts_another_is_still_ended(impatient):
    tasks = []

    async def stubborn():
        try:
            await lose_one_cancel()
        finally:
            tasks.append(context.spawn(asyncio.sleep(60)))

    tasks.append(context.spawn(stubborn()))
    await asyncio.sleep(0)
    await finishes(context.cancel_all())
    assert [task.cancelled() for task in tasks] == [True, True]


async def test_a_model_call_that_loses_a_cancel_does_not_hold_up_a_stop(desk, monkeypatch):
    asked = asyncio.Event()

    async def stream(*_):
        asked.set()
        await lose_one_cancel()

    monkeypatch.setattr(model_turn._Asking, "_stream", stream)
    run = await desk.start("print(1)")
    await asked.wait()
    await finishes(lifecycle.stop())
    run.refresh_from_db()
    assert run.status == "queued"


async def test_a_closed_sockets_tasks_end_even_if_they_lose_a_cancel(
    impatient, transactional_db, monkeypatch
):
    monkeypatch.setattr(broadcast, "listen", lambda *_: lose_one_cancel())

    class Stubborn(Watcher):
        group = "any"
        _follow = staticmethod(lose_one_cancel)

    messages = iter([{"type": "websocket.connect"}, {"type": "websocket.disconnect", "code": 1000}])

    async def receive():
        await asyncio.sleep(0.01)
        return next(messages)

    socket = Stubborn()
    await socket({"type": "websocket"}, receive, None)
    await until(lambda: all(task.done() for task in socket._tasks), 10)
    assert [task.cancelled() for task in socket._tasks] == [True, True]
