from decimal import Decimal

import pytest
from agent_framework import FunctionTool

from codeact_app.monty import (
    Allow,
    Answer,
    CallRecord,
    Hold,
    MontyExecuteCodeTool,
    StandIn,
    ToolError,
    UnknownOutcome,
    UnusableResult,
    describe_calls,
    idempotency_key,
    report_outcome,
)
from tests.monty.recorder import Recorder, invoke, texts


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


def paying(paid, fails_at=None, **properties):
    async def pay(n: int):
        if n == fails_at:
            raise ToolError("too many requests")
        paid.append(n)

    return FunctionTool(name="pay", func=pay, additional_properties=properties)


GATHER = "await asyncio.gather(*[pay(n=n) for n in range(600)])"


async def test_gathered_calls_are_held_together_and_none_starts_after_the_script_fails():
    paid = []
    tool = MontyExecuteCodeTool(tools=paying(paid, fails_at=1, max_concurrent_calls=2))
    pause = (await tool.execute(GATHER, Recorder(calls=lambda call: Hold()))).pause
    assert [call.arguments["n"] for call in pause.held] == list(range(600))
    outcome = await tool.resume(pause.state, recorder := Recorder())
    assert "too many requests" in outcome.error.message
    assert (paid, len(recorder.reviewed)) == ([0], 2)


@pytest.mark.parametrize("code", [GATHER, "calls = [pay(n=n) for n in range(600)]"])
async def test_calls_that_wait_their_turn_are_all_made(code):
    paid = []
    assert (await MontyExecuteCodeTool(tools=paying(paid)).execute(code)).error is None
    assert paid == list(range(600))


async def test_a_stand_in_outside_a_look_ahead_calls_nothing():
    paid = []
    with pytest.raises(TypeError, match="StandIn"):
        await MontyExecuteCodeTool(tools=paying(paid)).execute(GATHER, Recorder(calls=lambda call: StandIn()))
    assert paid == []


async def test_a_failed_script_tells_the_model_what_it_changed_before_what_it_read():
    look = FunctionTool(name="look", func=lambda: 1, additional_properties={"read_only": True})
    code = "for _ in range(30): await look()\nfor n in range(5): await pay(n=n)"
    told = texts(await invoke(MontyExecuteCodeTool(tools=[look, paying([], fails_at=2)]), code))
    assert told[-1].splitlines() == [
        "The script's calls that change things:",
        "pay: 2 happened. Do not call again.",
        '- {"n": 0}',
        '- {"n": 1}',
        "pay: 1 failed, with no effect.",
        '- {"n": 2} (RuntimeError: Tool pay failed: too many requests)',
        "Its read-only calls: look (30).",
    ]


def test_many_calls_of_one_tool_hide_no_other_call():
    records = [CallRecord("note", {"n": n}, "done") for n in range(50_000)]
    text = describe_calls([*records, CallRecord("pay", {"to": "b"}, "done")], past_effects=True)
    assert "note: 50,000 happened" in text
    assert "`await past_effects(tool='note')` lists them all" in text
    assert text.endswith('- {"to": "b"}')
    assert len(text) < 20_000


async def test_the_supervisor_answers_past_effects_with_no_review():
    class Ledger(Recorder):
        async def past_effects(self, tool):
            return [{"tool": tool, "arguments": {"n": 0}, "outcome": "done", "result": Decimal(1)}]

    code = "for each in await past_effects(tool='pay'): print(each['tool'], each['arguments']['n'])"
    tool, ledger = MontyExecuteCodeTool(tools=paying([]), past_effects=True), Ledger()
    assert (await tool.check(code)).ok
    assert "past_effects" in tool.description
    assert tool.summarise(code).tools == tool.summarise(code).unknowns == ()
    assert (await tool.execute(code, ledger)).text == "pay 0\n"
    assert ledger.reviewed == []
    assert not (await MontyExecuteCodeTool().check(code)).ok


async def test_a_reported_failure_stands_even_if_the_result_is_unusable():
    def pay():
        report_outcome("failed")
        return object()

    await MontyExecuteCodeTool(tools=pay).execute("await pay()", recorder := Recorder())
    assert recorder.finished[0][1].outcome == "failed"
