"""The thread from which Monty's client wakes an event loop keeps its Python state."""

import subprocess
import sys

import pytest

# A thread's locals are part of its state, so they last from one wake-up to the next only if that does.
COUNT_WAKE_UPS = """
import asyncio, threading
from codeact_app.monty.execution import pool

local, counts = threading.local(), []

class Loop(asyncio.SelectorEventLoop):
    def call_soon_threadsafe(self, callback, *arguments, **keywords):
        if callback.__name__ == "release_waiter":
            local.count = getattr(local, "count", 0) + 1
            counts.append(local.count)
        return super().call_soon_threadsafe(callback, *arguments, **keywords)

async def main():
    async with pool.checkout() as session:
        for _ in range(5):
            await session.feed_run("for _ in range(100_000): pass")

with asyncio.Runner(loop_factory=Loop) as runner:
    runner.run(main())
print(max(counts))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Measured, and so done, only on Linux.")
def test_the_waking_thread_keeps_its_state_and_the_program_still_exits_cleanly(monkeypatch):
    monkeypatch.setenv("TOKIO_WORKER_THREADS", "1")  # With more, another may take over the waking.
    ended = subprocess.run([sys.executable, "-c", COUNT_WAKE_UPS], capture_output=True, text=True, check=True)
    assert int(ended.stdout) > 1
    assert not ended.stderr
