import asyncio

import pytest

from codeact_app.monty import MontyExecuteCodeTool
from codeact_app.monty.execution import limits
from tests.monty.recorder import Recorder

CATCHING = "while True:\n    try:\n        {}\n    except Exception:\n        pass"


async def ping() -> int:
    return 1


@pytest.mark.parametrize(
    ("given", "code", "expected"),
    [
        ({"max_duration_secs": 0.1}, CATCHING.format("pass"), "TimeoutError"),
        ({"max_duration_secs": 20}, "x = 'x' * 1_500_000_000", "MemoryError"),
        ({"max_memory": 5_000_000}, "x = []\nwhile True: x.append(str(len(x)))", "MemoryError"),
        (
            {"max_host_calls": 5},
            CATCHING.format("await ping()"),
            "line 3: RuntimeError: the limit of 5 tool calls",
        ),
        ({"max_suspensions": 20}, CATCHING.format("await ping()"), "suspension"),
        (
            {"max_total_sleep_secs": 0.05},
            CATCHING.format("await asyncio.sleep(0.02)"),
            "may sleep for 0.05 s",
        ),
        (None, "import time\ntime.sleep(3600)", "line 2: TimeoutError"),
        (None, "def f(): return f()\nf()", "RecursionError"),
    ],
)
async def test_a_limit_ends_the_script_with_text(given, code, expected):
    outcome = await MontyExecuteCodeTool(tools=ping, resource_limits=given).execute(code)
    assert expected in outcome.text


async def test_sleeps_that_overlap_count_once():
    tool = MontyExecuteCodeTool(resource_limits={"max_total_sleep_secs": 15})
    outcome = await tool.execute("len(await asyncio.gather(*[asyncio.sleep(0.2) for i in range(100)]))")
    assert outcome.value == "100"


async def test_none_lifts_a_limit():
    tool = MontyExecuteCodeTool(tools=ping, resource_limits=dict.fromkeys(limits.DEFAULTS))
    assert (await tool.execute("sum([await ping() for i in range(600)])")).value == "600"


@pytest.mark.parametrize(
    "given",
    [
        {"max_time": 1},
        {"max_memory": 1.5},
        {"max_memory": True},
        {"max_memory": 10**30},
        {"max_duration_secs": "5"},
        {"max_duration_secs": 0},
        {"max_duration_secs": float("nan")},
        {"max_host_calls": -1},
        {"max_duration_secs": 1, "max_feed_duration_secs": 2},
    ],
)
def test_a_bad_limit_is_refused_by_name(given):
    with pytest.raises(ValueError, match="max_"):
        MontyExecuteCodeTool(resource_limits=given)


class Hanging:
    def __init__(self):
        self.entered, self.stopped = asyncio.Event(), asyncio.Event()

    async def hang(self) -> None:
        self.entered.set()
        try:
            await asyncio.Event().wait()
        finally:
            self.stopped.set()


async def test_the_wall_limit_stops_a_tool_that_hangs(monkeypatch):
    monkeypatch.setattr("codeact_app.monty.execution.running._GRACE_AFTER_FAILURE_SECS", 0)
    hanging, recorder = Hanging(), Recorder()
    tool = MontyExecuteCodeTool(tools=hanging.hang, resource_limits={"max_wall_secs": 1.5})
    outcome = await tool.execute("await hang()", recorder)
    assert outcome.text.startswith("Error on line 1: TimeoutError")
    assert hanging.stopped.is_set()
    assert "stopped before it finished" in recorder.finished[0][1].error


@pytest.mark.parametrize("code", ["await hang()", "hang()\nwhile True: pass"])
async def test_the_loop_stays_free_and_cancelling_stops_the_host_calls(code):
    hanging = Hanging()
    tool = MontyExecuteCodeTool(tools=hanging.hang)
    running = asyncio.create_task(tool.execute(code))
    await hanging.entered.wait()
    assert (await tool.execute("1 + 1")).value == "2"
    assert not running.done()
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    await hanging.stopped.wait()
