"""One whole conversation against each vendor's strict stand-in."""

import pytest

from codeact_app.actions import runs
from codeact_app.connections import probe, replay
from codeact_app.runtime.database import db
from tests.connections.conftest import KEY
from tests.connections.talk import Talk, shown
from tests.support.desk import data_of, pending, until
from tests.support.model_server import Reply
from tests.support.model_vendors import (
    VENDORS,
    Anthropic,
    DeepSeek,
    Gemini,
    Ollama,
    OpenAI,
    OpenRouter,
    Snowflake,
    Vllm,
)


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
    thinks = type(server).__name__ not in ("Gemini", "Snowflake")
    assert {turn["reasoning"] for turn in data_of(run, "message.completed")} == {"Thinking." * thinks}


@at(OpenAI, DeepSeek, Gemini, OpenRouter)
async def test_a_stand_in_refuses_a_turn_that_was_rebuilt(connection, server):
    server.script(thought(scripts=["1"]))
    talk = Talk(connection)
    await talk.say("Count")
    talk.history[-1] = replay.plain(talk.history[-1])
    with pytest.raises(Exception, match="refused the request"):
        await talk.report("1")
    assert server.refusals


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
async def test_an_answer_with_no_finish_reason_that_fills_the_limit_is_not_whole(live, connection, server):
    connection.options = {"max_tokens": 3}
    connection.save()
    server.script(Reply("The total is"))
    assert "output limit" in (await live.propose("unused")).error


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
