"""One whole conversation against each vendor's strict stand-in."""

import pytest
from agent_framework import Content, Message

from codeact_app.actions import runs
from codeact_app.connections import Remedy, probe, replay
from codeact_app.runtime.database import db
from tests.connections.conftest import KEY
from tests.connections.talk import Talk, shown
from tests.support.desk import data_of, pending, until
from tests.support.model_server import Reply
from tests.support.vendors import VENDORS
from tests.support.vendors.anthropic import Anthropic
from tests.support.vendors.hosted_chat import DeepSeek, Gemini, OpenRouter, Snowflake
from tests.support.vendors.local_chat import Ollama, Vllm
from tests.support.vendors.responses import OpenAI

pytestmark = pytest.mark.slow


def at(*vendors):
    return pytest.mark.parametrize("vendor", vendors)


@pytest.fixture
def kind(vendor):
    return vendor.kind


@pytest.fixture
def server(vendor):
    with vendor(api_key=KEY) as running:
        yield running


def thought(text="", **more):
    return Reply(text, reasoning="encrypted", **more)


@at(*VENDORS)
async def test_two_scripts_a_rejection_a_cancel_and_a_follow_up(live, connection, server):
    connection.options = {"max_tokens": 4000}
    connection.save()
    server.script(
        thought("Two steps.", scripts=["print(6 * 7)", "print('no')"]),
        thought(scripts=["print(3)"]),
        thought("Half an", hang_after=1),
        thought(scripts=["print(4)"]),
        thought("It is 42."),
    )
    run = await live.propose("unused")
    first, second = pending(run)
    await live.decide(first)
    await live.decide(second, False, reason="Not that one")
    await until(lambda: run.executions.filter(number=3, status="waiting"))
    await db(runs.cancel_run, live.operator, run.pk)
    await db(runs.continue_run, live.operator, run.pk, "Try again")
    await until(lambda: "Half" in shown(run))
    await db(runs.cancel_run, live.operator, run.pk)
    await live.approve(await live.follow_up(run, "unused"))

    assert (run.status, run.answer) == ("completed", "It is 42.")
    outputs = server.requests[-1].texts("output")
    assert [outputs[0].strip(), outputs[3].strip()] == ["42", "4"] and "Not that one" in outputs[1]
    assert sum("cancelled the run" in text for text in server.requests[-1].texts("assistant")) == 2
    assert not data_of(run, "model.retry") and not data_of(run, "message.discarded")
    if server.teaches:
        assert server.teaches in server.refusals.pop()
    thinks = not isinstance(server, Gemini)
    assert {turn["reasoning"] for turn in data_of(run, "message.completed")} == {"Thinking." * thinks}


@at(OpenAI, DeepSeek, Gemini, OpenRouter)
async def test_a_stand_in_refuses_a_turn_that_was_rebuilt(connection, server, monkeypatch):
    monkeypatch.setattr(replay, "portable_id", str)
    server.script(thought(scripts=["1"]))
    talk = Talk(connection)
    await talk.say("Count")
    talk.history[-1] = replay.plain(talk.history[-1])
    with pytest.raises(Exception, match="refused the request"):
        await talk.report("1")
    assert server.refusals


@at(*VENDORS)
async def test_a_task_that_another_vendor_s_model_began_goes_on(connection, server):
    call = Content.from_function_call(
        call_id="functions.run:0", name="execute_code", arguments='{"code": "1"}'
    )
    talk = Talk(connection, [Message("user", ["Count"]), replay.stored([call], [], "another model")])
    talk.calls = [call]
    server.script(thought(scripts=["2"]))
    await talk.report("1")
    assert await talk.report("2") == "Done. 1 2"
    assert len(server.refusals) <= 1, "What a refusal showed is remembered."


@at(OpenAI)
async def test_a_model_that_does_not_reason_is_not_asked_twice_for_its_reasoning(connection, server):
    server.reasons = False
    server.script(Reply(scripts=["1"]))
    talk = Talk(connection)
    await talk.say("Count")
    assert await talk.report("1") == "Done. 1" and len(server.refusals) == 1


@at(Anthropic, DeepSeek, Gemini, OpenRouter, Snowflake, Vllm)
async def test_a_refusal_is_understood_in_each_vendor_s_wrapping(connection, server):
    server.script(Reply("prompt is too long: 9 tokens > 8 maximum", status=400))
    assert (await Talk(connection).failure()).remedy == Remedy.SHORTEN


@at(OpenRouter)
async def test_openrouter_s_own_uses_of_402_and_403_are_not_taken_for_credit_and_keys(connection, server):
    server.script(Reply("Your input was flagged", status=403), Reply(status=402, headers={"retry-after": 2}))
    talk = Talk(connection)
    assert "content filter" in (await talk.failure()).message
    assert (await talk.failure()).retry_after == 2


@at(Anthropic)
async def test_thinking_that_a_change_of_instructions_made_stale_is_left_out(live, server):
    server.script(thought(scripts=["print(6 * 7)"]))
    run = await live.propose("unused")
    live.configure(instructions="Be brief.")
    assert (await live.approve(run)).answer.strip() == "Done. 42"
    assert "Invalid `signature`" in server.refusals.pop()


@at(Ollama)
async def test_a_server_that_silently_drops_a_part_of_the_request_is_named(live, connection, server):
    assert (await probe(connection)).ok
    server.context = 4096
    assert "OLLAMA_CONTEXT_LENGTH" in (await probe(connection)).message
    run = await live.settle(await db(runs.start_run, live.operator, live.agent.name, "a long story " * 2000))
    [notice] = data_of(run, "model.notice")
    assert "read only 4,096 tokens" in notice["text"]


@at(DeepSeek)
async def test_deepseek_takes_a_history_that_holds_no_turn_of_its_own(live, server):
    server.script(Reply(status=401), thought("Hello."))
    run = await live.propose("unused")
    assert (await live.follow_up(run, "unused")).answer == "Hello."
    assert "must be passed back" in server.refusals.pop()


@at(Snowflake)
@pytest.mark.parametrize(("options", "written"), [({"max_tokens": 3}, 3), ({}, 4096)])
async def test_an_answer_with_no_finish_reason_that_fills_the_limit_is_not_whole(
    connection, server, options, written
):
    connection.options = options
    server.script(Reply("The total is", usage={"completion_tokens": written}))
    talk = Talk(connection)
    await talk.say("Add them up")
    assert talk.response.finish_reason == "length"


@at(OpenAI, Anthropic, DeepSeek, Vllm)
async def test_a_history_that_is_shortened_in_the_middle_of_a_task_is_still_taken(live, connection, server):
    connection.context_tokens = 8000
    connection.save()
    live.configure(approval_mode="never_require")
    turns = iter(
        [*[thought(scripts=[f"# {'a comment ' * 200}\nprint('a' * 3000)"])] * 8, thought("Finished.")]
    )
    server._by_default = lambda _: (
        next(turns) if "tools" in server.requests[-1].body else thought("We ran scripts.")
    )
    run = await live.propose("unused")
    assert run.answer == "Finished.", run.error
    assert {"summary": "We ran scripts."} in data_of(run, "history.shortened")
    # Anthropic's thinking is bound to what came before it, so it is refused once and then left out.
    server.refusals = [refusal for refusal in server.refusals if "`signature`" not in refusal]
