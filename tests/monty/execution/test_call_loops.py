"""A loop of awaited calls is rewritten to take plain values. It must do all that the loop as written does."""

import asyncio

import pytest

from codeact_app.monty import Hold, MontyExecuteCodeTool, Refuse
from codeact_app.monty.compat.translation import translate
from codeact_app.monty.execution.calls import Calls
from codeact_app.monty.source.script import Script
from tests.monty.recorder import Recorder


async def echo(value: object = None) -> object:
    return value


async def odd(kind: str) -> object:
    deep = []
    for _ in range(99):
        deep = [deep]
    return {"surrogate": "\ud800", "deep": deep, "object": object(), "huge": 1 << 20_000}[kind]


@pytest.fixture
def tool():
    return MontyExecuteCodeTool(tools=[echo, odd], keep_variables=True)


async def test_each_call_takes_one_round_trip(tool, monkeypatch):
    waits = []
    monkeypatch.setattr(Calls, "start_queued", lambda self: asyncio.sleep(0, waits.append(self)))
    code = "é = 'é'\n[await echo(value=await echo(value=v)) for v in ([], [[1]], None, é)]"
    assert translate(Script(code)).source != code
    assert (await tool.execute(code)).value == '[[], [[1]], null, "é"]'
    assert len(waits) == 1  # At the script's end.


@pytest.mark.parametrize(
    "call",
    [
        "odd(kind='surrogate')",
        "odd(kind='deep')",
        "odd(kind='object')",
        "odd(kind='huge')",
        "odd(1)",
        "nope()",
    ],
)
async def test_a_call_ends_as_it_would_outside_a_loop(tool, call):
    body = f":\n try:\n  await {call}\n except Exception as error:\n  print('caught', error)\n await {call}"
    looped, alone = [await tool.execute(head + body) for head in ("for _ in [1]", "if True")]
    assert (looped.text, looped.error) == (alone.text, alone.error)


async def test_calls_are_held_and_refused_on_their_own_lines(tool):
    code = "seen = []\nfor n in range(4):\n    seen += [\n        await echo(value=n)]\n    print(seen)"
    outcome = await tool.execute(code, Recorder(lambda call: call.index == 2 and Hold()))
    assert [(call.arguments, call.line) for call in outcome.pause.held] == [({"value": 1}, 4)]
    outcome = await tool.resume(outcome.pause.state, Recorder(lambda call: call.index == 4 and Refuse("No.")))
    assert outcome.text.startswith("[0]\n[0, 1]\n[0, 1, 2]\n")
    assert (outcome.error.message, outcome.error.line) == ("PermissionError: No.", 4)


async def test_an_earlier_script_may_have_rebound_built_ins(tool):
    first = await tool.execute("list = isinstance = 1")
    assert (
        await tool.with_variables(first.variables).execute("[await echo(value=n) for n in (1, 2)]")
    ).value == "[1, 2]"


@pytest.mark.parametrize(
    "code",
    [
        "asyncio.create_task(other())\nfor n in rows:\n    await echo()",
        "from asyncio import create_task\nfor n in rows:\n    await echo()",
        "import own_module\nfor n in rows:\n    await echo()",
        "async def later():\n    for n in rows:\n        await echo()",
    ],
)
def test_a_loop_that_may_run_beside_other_tasks_is_left_alone(code):
    assert "awaiting" not in translate(Script(code)).source
