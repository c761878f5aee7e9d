"""What the host holds for a script's calls has a total, and large values are handled off the loop."""

import asyncio
import threading
from typing import Annotated

import pytest
from agent_framework import FunctionTool
from pydantic import AfterValidator

from codeact_app.monty import Hold, MontyExecuteCodeTool
from codeact_app.monty.schema import validation
from tests.monty.recorder import Recorder

GATHER = "text = 'x' * 900_000\nlen(await asyncio.gather(*[send(text=text) for _ in range({})]))"


async def send(text: str) -> int:
    await asyncio.sleep(0.01)
    return len(text)


def with_schema(value_schema):
    schema = {"type": "object", "properties": {"value": value_schema}}
    return FunctionTool(name="take", func=lambda value: len(value), input_model=schema)


def holding():
    return Recorder(calls=lambda call: Hold())


async def test_held_calls_have_a_total():
    tool = MontyExecuteCodeTool(tools=send)
    assert len((await tool.execute(GATHER.format(10), holding())).pause.held) == 10
    outcome = await tool.execute(GATHER.format(1000), recorder := holding())
    assert "wait for approval hold over 16 MB. Gather fewer" in outcome.error.message
    assert (len(recorder.reviewed), recorder.started) == (18, [])


async def test_calls_that_can_run_make_room_for_more():
    one_at_a_time = FunctionTool(name="send", func=send, additional_properties={"max_concurrent_calls": 8})
    assert (await MontyExecuteCodeTool(tools=one_at_a_time).execute(GATHER.format(150))).value == "150"


async def test_results_that_the_script_does_not_take_have_a_total():
    shared = "x" * 10_000_000

    async def fetch() -> str:
        return shared

    outcome = await MontyExecuteCodeTool(tools=fetch).execute("later = [fetch() for _ in range(1000)]")
    assert "not yet awaited hold over 96 MB" in outcome.error.message


@pytest.mark.parametrize("megabytes", [100, 200])
async def test_a_script_too_large_to_be_saved_is_told_so(megabytes):
    code = f"kept = 'x' * {megabytes}_000_000\nawait send(text='a')"
    outcome = await MontyExecuteCodeTool(tools=send).execute(code, holding())
    assert (outcome.error.line, "holds too much to be saved" in outcome.error.message) == (2, True)


async def test_only_large_arguments_are_validated_in_another_thread():
    threads = []

    def note(values):
        threads.append(threading.current_thread())
        return values

    async def take(values: Annotated[list[float], AfterValidator(note)]) -> int:
        return len(values)

    code = "[await take(values=[0.5] * n) for n in (10, 100_000)]"
    assert (await MontyExecuteCodeTool(tools=take).execute(code)).value == "[10, 100000]"
    assert [thread is threading.current_thread() for thread in threads] == [True, False]


async def test_a_schema_checks_large_arguments_as_it_does_small_ones():
    tool = MontyExecuteCodeTool(tools=with_schema({"type": "array", "items": {"type": "number"}}))
    assert (await tool.execute("await take(value=[0.5] * 5000)")).value == "5000"
    assert (
        "value.5000: 'a' is not of type"
        in (await tool.execute("await take(value=[0.5] * 5000 + ['a'])")).text
    )


async def test_a_schemas_pattern_cannot_hold_the_host(monkeypatch):
    monkeypatch.setattr(validation, "SCHEMA_CPU_SECS", 1)
    tool = MontyExecuteCodeTool(tools=with_schema({"type": "string", "pattern": "^(a+)+$"}))
    assert (await tool.execute("await take(value='a' * 3)")).value == "3"
    assert "takes more than 1 s" in (await tool.execute("await take(value='a' * 29 + '!')")).text
