from decimal import Decimal

import pytest

from codeact_app.monty import (
    Allow,
    Answer,
    MontyExecuteCodeTool,
    ToolError,
    UnknownOutcome,
    UnusableResult,
    idempotency_key,
)
from tests.monty.recorder import Recorder


@pytest.mark.parametrize(
    ("result", "outcome", "told"),
    [
        (1, "done", ""),
        (object(), "done", "ran, but"),
        (UnusableResult("too large"), "done", "ran, but its result cannot be passed to a script: too large"),
        (ToolError("no such order"), "failed", "no such order"),
        (UnknownOutcome("no answer"), "unknown", "no answer"),
        (OSError("secret"), "unknown", "Tool pay failed."),
    ],
)
async def test_an_outcome_says_whether_the_call_happened(result, outcome, told):
    def pay():
        if isinstance(result, Exception):
            raise result
        return result

    recorder = Recorder()
    await MontyExecuteCodeTool(tools=pay).execute("await pay()", recorder)
    [(_, finished)] = recorder.finished
    assert finished.outcome == outcome
    assert told in (finished.error or "")


async def test_an_answer_reaches_the_script_and_no_tool_is_called():
    def pay():
        raise AssertionError

    recorder = Recorder(calls=lambda call: Answer((Decimal("1.50"), b"x")))
    outcome = await MontyExecuteCodeTool(tools=pay).execute("print(await pay())", recorder)
    assert outcome.text == "(Decimal('1.50'), b'x')\n"
    assert recorder.started == recorder.finished == []


async def test_each_tool_reads_the_key_of_its_own_call():
    def in_thread():
        return idempotency_key()

    async def on_loop():
        return idempotency_key()

    recorder = Recorder(calls=lambda call: Allow(key=f"k{call.index}" if call.index < 3 else None))
    tool = MontyExecuteCodeTool(tools=[in_thread, on_loop])
    outcome = await tool.execute("print(await asyncio.gather(in_thread(), on_loop(), on_loop()))", recorder)
    assert outcome.text == "['k1', 'k2', None]\n"
