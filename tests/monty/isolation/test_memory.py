import asyncio
import os
import signal
import subprocess
import sys

import psutil
import pytest

from codeact_app.monty import Hold, MontyExecuteCodeTool
from codeact_app.monty.execution import pool
from codeact_app.monty.isolation import memory, monitor
from tests.monty.execution.test_pool import is_running
from tests.monty.isolation import chores
from tests.monty.isolation.test_helpers import eventually
from tests.monty.isolation.test_jail import pytestmark as needs_a_jail
from tests.monty.recorder import REPOSITORY, Recorder, run_program
from tests.support.rest import wait_for

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="The monitor needs Linux."),
]

GROW = "kept = ['x' * 1_000_000 + str(i) for i in range(60)]\nawait stay()\nlen(kept)"


class Waits(Recorder):
    def __init__(self):
        super().__init__()
        self.told = []

    def waiting_for_memory(self, waiting):
        self.told.append(waiting)


class Stay:
    """A tool that keeps scripts alive until they are released."""

    def __init__(self):
        self.arrived, self.release = 0, asyncio.Event()

    async def stay(self) -> None:
        self.arrived += 1
        await self.release.wait()


@pytest.fixture
def small_budget():
    memory.set_budget(200 << 20)  # Scripts wait from 100 MB on.
    yield
    memory.set_budget(None)


def busy_worker():
    return next((psutil.Process(each.pid) for each in list(monitor._watched) if each.kind == "script"), None)


async def test_past_the_budget_large_scripts_queue_while_small_ones_run(small_budget):
    host = Stay()
    tool = MontyExecuteCodeTool(tools=host.stay)
    oldest, later = Waits(), [Waits() for _ in range(5)]
    scripts = [asyncio.create_task(tool.execute(GROW, oldest))]
    await eventually(lambda: host.arrived)
    slowly = "kept = []\nfor i in range(60): kept.append('x' * 1_000_000); await asyncio.sleep(0.01)"
    scripts += [asyncio.create_task(tool.execute(f"{slowly}\nawait stay()\n60", waits)) for waits in later]
    await eventually(lambda: all(waits.told for waits in later))
    assert sum(memory.held_by(worker.pid) for worker in monitor._watched) < memory.budget()
    assert (await tool.execute("await asyncio.sleep(0.1)\n6 * 7")).value == "42"
    host.release.set()
    assert [outcome.value for outcome in await asyncio.gather(*scripts)] == ["60"] * 6
    assert (oldest.told, {waits.told[-1] for waits in later}) == ([], {False})


async def test_a_wait_does_not_count_as_time_and_a_waiting_script_can_be_cancelled(small_budget):
    host = Stay()
    tool = MontyExecuteCodeTool(tools=host.stay)
    oldest = asyncio.create_task(tool.execute(GROW))
    await eventually(lambda: host.arrived)
    hurried = MontyExecuteCodeTool(tools=host.stay, resource_limits={"max_wall_secs": 3})
    patient, cancelled = Waits(), Waits()
    scripts = [asyncio.create_task(hurried.execute(GROW, waits)) for waits in (patient, cancelled)]
    await eventually(lambda: patient.told and cancelled.told)
    scripts[1].cancel()
    await asyncio.wait([scripts[1]])
    assert not (await asyncio.wait([scripts[0]], timeout=3))[0]
    host.release.set()
    assert [outcome.value for outcome in await asyncio.gather(oldest, scripts[0])] == ["60", "60"]


async def test_helpers_share_the_budget(small_budget):
    waits = Waits()
    code = "await asyncio.gather(hold_memory(megabytes=80), hold_memory(megabytes=80))"
    script = asyncio.create_task(MontyExecuteCodeTool(tools=chores.hold_memory).execute(code, waits))
    await eventually(lambda: waits.told == [True])
    script.cancel()
    await asyncio.wait([script])
    await eventually(lambda: not monitor._watched)


async def test_one_script_gets_at_most_half_of_the_budget(small_budget):
    outcome = await MontyExecuteCodeTool(resource_limits={"max_memory": None}).execute(
        "len('x' * 150_000_000)"
    )
    assert "MemoryError" in outcome.text


async def test_time_in_which_a_script_could_not_run_does_not_count():
    recorder = Recorder()
    tool = MontyExecuteCodeTool(resource_limits={"max_duration_secs": 1})
    code = "import time\nprint('go')\nend = time.time() + 0.3\nwhile time.time() < end: pass\n42"
    script = asyncio.create_task(tool.execute(code, recorder))
    await eventually(lambda: recorder.printed)
    worker = busy_worker()
    worker.send_signal(signal.SIGSTOP)
    await asyncio.sleep(1.2)
    worker.send_signal(signal.SIGCONT)
    assert (await script).text == "go\n42"


async def test_one_long_operation_is_ended_and_runs_at_low_priority_until_then():
    tool = MontyExecuteCodeTool(resource_limits={"max_duration_secs": 1})
    script = asyncio.create_task(tool.execute("x = 7 ** 90_000_000\nx * x > 0"))
    await eventually(busy_worker)
    worker = busy_worker()
    await eventually(lambda: worker.nice() == min(os.nice(0) + monitor.LOW_PRIORITY, 19))
    assert "TimeoutError" in (await script).text


async def test_a_script_paused_under_the_wall_clock_still_resumes(monkeypatch):
    tool = MontyExecuteCodeTool(tools=chores.nap)
    with monkeypatch.context() as earlier:
        earlier.setattr(pool, "CLOCK", "wall")
        outcome = await tool.execute("await nap(seconds=0)\n42", Recorder(calls=lambda call: Hold()))
    state = outcome.pause.state.replace(b', "clock": "wall"', b"", 1)
    assert state != outcome.pause.state
    again = await tool.resume(state, Recorder(calls=lambda call: Hold()))
    assert (await tool.resume(again.pause.state, Recorder())).value == "42"


@pytest.mark.parametrize(
    ("own", "limits", "expected"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "1000"}, [1000]),
        ("0::/", {"memory.max": "2000"}, [2000]),
        ("3:cpu:/x\n4:memory:/docker/id", {"memory/memory.limit_in_bytes": "3000"}, [3000]),
    ],
)
def test_the_limits_of_cgroups_are_found(tmp_path, own, limits, expected):
    files = {"proc/self/cgroup": own} | {f"sys/fs/cgroup/{name}": size for name, size in limits.items()}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert list(memory.cgroup_limits(tmp_path)) == expected


@needs_a_jail
def test_a_stopped_worker_does_not_outlive_a_killed_host():
    program = """
import asyncio
from codeact_app.monty import MontyExecuteCodeTool, Supervisor
from codeact_app.monty.isolation import memory

class Announcer(Supervisor):
    def waiting_for_memory(self, waiting):
        print("waiting", flush=True)

async def main():
    memory.set_budget(200 << 20)
    code = "kept = 'x' * 60_000_000\\nawait asyncio.sleep(60)"
    await asyncio.gather(*[MontyExecuteCodeTool().execute(code, Announcer()) for _ in range(2)])
asyncio.run(main())
"""
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, cwd=REPOSITORY, stdout=subprocess.PIPE, start_new_session=True) as host:
        assert host.stdout.readline() == b"waiting\n"
        workers = psutil.Process(host.pid).children()
        assert psutil.STATUS_STOPPED in [worker.status() for worker in workers]
        host.kill()
    wait_for(lambda: not any(map(is_running, workers)), "the workers to end")


def test_freed_large_blocks_go_back_to_the_system():
    program = """
import os
from codeact_app.monty.isolation import memory
memory.return_large_blocks()
before = memory.held_by(os.getpid())
for megabytes in (30, 20):
    b"x" * (megabytes << 20)
print(memory.held_by(os.getpid()) - before)
"""
    assert int(run_program(program)) < 5_000_000
