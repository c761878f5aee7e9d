import asyncio
import os
import signal
import tempfile
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import psutil
import pytest
from agent_framework import FunctionTool

from codeact_app.monty import MontyExecuteCodeTool, ToolError
from codeact_app.monty.isolation import helpers
from tests.monty.isolation import chores

pytestmark = pytest.mark.slow


async def eventually(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


async def test_plain_values_cross_both_ways_and_the_helper_stays_warm():
    value = [Decimal("1.10"), date(2024, 1, 2), datetime.now(UTC), timedelta(1), {1j}, b"\0" * 300_000, "字"]
    assert await helpers.run(chores.echo, value) == value
    assert helpers.call(chores.pid) == await helpers.run(chores.pid) != os.getpid()


def test_open_files_are_handed_over_and_nothing_is_left_for_the_next_call(tmp_path):
    (tmp_path / "in").write_bytes(b"a,b")
    with open(tmp_path / "in", "rb") as source, tempfile.TemporaryFile() as target:
        source.read(1)
        assert helpers.call(chores.copy, {"from": source, "to": target}) is False
        target.seek(0)
        assert target.read() == b"a,b"
    assert helpers.call(chores.scratch_files) == []
    assert not [file for file in psutil.Process(helpers.call(chores.pid)).open_files() if "/in" in file.path]


@pytest.mark.parametrize(
    ("work", "told"),
    [
        ((chores.refuse,), "^Not like that.$"),
        ((chores.spin,), "more than 1 s"),
        ((chores.hoard, 1100), "more than 1,024 MB of memory"),
        ((chores.filler, 65), "result is over 64 MB"),
        ((chores.crash,), "process that did this work ended"),
    ],
)
def test_work_past_a_limit_is_refused_and_the_next_call_works(work, told):
    with pytest.raises(ToolError, match=told):
        helpers.call(*work, seconds=1)
    assert helpers.call(chores.hoard, 1) == 1 << 20


def test_an_unexpected_exception_comes_with_its_traceback():
    with pytest.raises(helpers.HelperFailed, match=r"(?s)in stumble.*ZeroDivisionError"):
        helpers.call(chores.stumble)


def test_a_reply_cannot_run_code_in_the_host(tmp_path):
    with pytest.raises(helpers.HelperFailed, match="only plain values"):
        helpers.call(chores.set_a_trap, str(tmp_path / "sprung"))
    assert not (tmp_path / "sprung").exists()


async def test_cancelling_kills_the_helper(tmp_path):
    with open(tmp_path / "pid", "w+b") as announce:
        spinning = asyncio.create_task(helpers.run(chores.spin, announce))
        await eventually((tmp_path / "pid").read_text)
        spinning.cancel()
        await eventually(lambda: not psutil.pid_exists(int((tmp_path / "pid").read_text())))


async def test_a_helper_that_died_while_idle_is_replaced():
    idle = psutil.Process(await helpers.run(chores.pid))
    idle.send_signal(signal.SIGKILL)
    await eventually(lambda: idle.status() == psutil.STATUS_ZOMBIE)
    assert await helpers.run(chores.pid) != idle.pid


async def test_one_script_cannot_take_every_helper():
    nap = FunctionTool(name="nap", func=chores.nap)
    tool = MontyExecuteCodeTool(tools=nap)
    greedy = asyncio.create_task(tool.execute("await asyncio.gather(*[nap(seconds=600) for _ in range(50)])"))
    await eventually(lambda: nap.invocation_count == 50)
    assert int((await tool.execute("await nap(seconds=0)")).value) != os.getpid()
    greedy.cancel()
    await asyncio.wait([greedy])


async def test_a_tool_in_a_helper_keeps_its_invocation_limit():
    tool = MontyExecuteCodeTool(tools=FunctionTool(name="nap", func=chores.nap, max_invocations=1))
    outcome = await tool.execute("await nap(seconds=0)\nawait nap(seconds=0)")
    assert (outcome.error.line, "invocation limit" in outcome.text) == (2, True)
