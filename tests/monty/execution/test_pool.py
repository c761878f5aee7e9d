"""Each test is a program of its own, since it looks at all of a process's workers."""

import subprocess
import sys
import time

import psutil
import pytest

from tests.monty.recorder import REPOSITORY, run_program

pytestmark = pytest.mark.slow

PRELUDE = """
import asyncio, psutil
from codeact_app.monty import MontyExecuteCodeTool, Supervisor
from codeact_app.monty.execution import pool

def workers():
    alive = []
    for child in psutil.Process().children():
        try:
            if child.status() != psutil.STATUS_ZOMBIE:
                alive.append(child.memory_info().rss)
        except psutil.NoSuchProcess:
            pass
    return alive

async def eventually(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.02)
"""


def test_workers_neither_starve_a_script_nor_stay_large_or_idle():
    printed = run_program(
        PRELUDE
        + """
async def main():
    waiting, release = [], asyncio.Event()
    async def wait() -> None:
        waiting.append(1)
        await release.wait()
    tool = MontyExecuteCodeTool(tools=wait)
    await pool.warm()

    before = psutil.Process().memory_info().rss
    await tool.execute("for i in range(100_000): print('x' * 999)")
    print(psutil.Process().memory_info().rss - before < 20 << 20)

    await tool.execute("x = [str(i) * 20 for i in range(1_000_000)]")
    await eventually(lambda: max(workers(), default=0) < 50 << 20)

    scripts = asyncio.gather(*[tool.execute("await wait()") for _ in range(200)])
    await eventually(lambda: len(waiting) == 200)
    print((await tool.execute("6 * 7")).value)
    release.set()
    print(not any(outcome.error for outcome in await scripts))
    await eventually(lambda: len(workers()) <= pool.MAX_IDLE_WORKERS + 1)

    spinning = asyncio.create_task(tool.execute("wait()\\nwhile True: pass"))
    await eventually(lambda: len(waiting) == 201)
    spinning.cancel()
    await asyncio.wait([spinning])
    await pool.close()
    await eventually(lambda: not workers())

asyncio.run(main())
print(asyncio.run(MontyExecuteCodeTool().execute("'reopened on another loop'")).text)
"""
    )
    assert printed.splitlines() == ["True", "42", "True", '"reopened on another loop"']


def test_a_program_exits_cleanly_while_a_monty_thread_is_still_waking_its_loop():
    # The delay stands in for a busy machine, and makes the rare abort at exit certain.
    program = """
import asyncio, threading, time
from codeact_app.monty import MontyExecuteCodeTool
from codeact_app.monty.execution import pool

class Loop(asyncio.SelectorEventLoop):
    def _write_to_self(self):
        super()._write_to_self()
        if lagging and threading.current_thread() is not threading.main_thread():
            for _ in range(300):
                time.sleep(0.001)
            print("left", flush=True)

async def main():
    global lagging
    await MontyExecuteCodeTool().execute("1")
    lagging = True
    async with pool.checkout() as session:
        await session.feed_run('for _ in range(2_000_000): pass')  # A quick reply needs no waking.

lagging = False
Loop().run_until_complete(main())
"""
    assert "left" in run_program(program)


def test_scripts_beyond_the_cap_wait_and_cancelling_at_any_moment_frees_the_worker():
    program = """
async def main():
    pool.MAX_WORKERS = 3
    tool = MontyExecuteCodeTool(resource_limits={"max_duration_secs": 600})
    for delay in range(20):
        scripts = [asyncio.create_task(tool.execute("while True: print(1)")) for _ in range(8)]
        await asyncio.sleep(delay / 2000)
        for script in scripts:
            script.cancel()
        await asyncio.wait(scripts)
    barrier = asyncio.Barrier(3)
    async def meet() -> None:
        await barrier.wait()
    tool.add_tools(meet)
    print({o.text for o in await asyncio.gather(*[tool.execute("await meet()\\n1") for _ in range(30)])})
asyncio.run(main())
"""
    assert run_program(PRELUDE + program) == "{'1'}\n"


def test_a_worker_whose_host_was_killed_stops_at_the_time_limit():
    program = """
class Announcer(Supervisor):
    def output(self, text):
        print(text, end="", flush=True)
tool = MontyExecuteCodeTool(resource_limits={"max_duration_secs": 2})
asyncio.run(tool.execute("print('spinning')\\nwhile True: pass", Announcer()))
"""
    with subprocess.Popen(
        [sys.executable, "-c", PRELUDE + program], cwd=REPOSITORY, stdout=subprocess.PIPE
    ) as host:
        assert host.stdout.readline() == b"spinning\n"
        orphans = psutil.Process(host.pid).children()
        host.kill()
    assert orphans
    deadline = time.monotonic() + 30
    while any(map(is_running, orphans)):
        if time.monotonic() > deadline:
            pytest.fail("A worker outlived its host.")
        time.sleep(0.05)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
