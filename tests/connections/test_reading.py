"""How streams are read: endings, reasoning, usage, and the dialects' corners."""

import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codeact_app.connections import Usage, thinking
from codeact_app.models import Connection
from tests.connections.talk import Talk, only
from tests.support.desk import until
from tests.support.model_server import Reply

DRAFT = "```python\nsend_everything()\n```"


def chunks(*deltas, finish="stop"):
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish}]
    return Reply(events=[{"choices": [choice]} for choice in choices])


@only("openai-chat", "anthropic")
@pytest.mark.parametrize("finish", ["abort", "error", "insufficient_system_resource", "pause_turn"])
async def test_only_an_ending_that_is_known_to_be_complete_is_an_answer(connection, server, finish):
    server.script(Reply("The total is", finish=finish))
    failure = await Talk(connection).failure()
    assert finish in failure.cause and failure.retries


@pytest.mark.parametrize("reply", [Reply(), Reply(" \n"), Reply(reasoning="plain"), Reply("<think>Hm, so")])
@only("openai", "openai-chat", "anthropic")
async def test_a_reply_with_nothing_but_reasoning_is_a_failure(connection, server, reply):
    server.script(reply)
    assert "no answer and no script" in (await Talk(connection).failure()).cause


@only("openai-chat")
@pytest.mark.parametrize("opening", ["<think>\n", ""])
async def test_a_draft_in_the_reasoning_is_not_proposed(connection, server, opening):
    connection.fenced_code = True
    server.script(Reply(f"{opening}{DRAFT}\nNo.\n</think>\n\n```python\nprint(1)\n```"))
    talk = Talk(connection)
    assert await talk.say("Go") == "```python\nprint(1)\n```"
    assert talk.scripts == ["print(1)"] and talk.reasoning == f"{DRAFT}\nNo."


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    pieces=st.lists(st.sampled_from(["<think>", "</think>", "<th", "ink>", "</", "\n", " ", "a", "b<"])),
    size=st.integers(1, 9),
)
def test_the_streamed_text_is_the_answer_however_it_is_cut(pieces, size):
    text, answer = "<think>" + "".join(pieces), thinking.AnswerFilter()
    shown = "".join(answer.piece(text[start : start + size]) for start in range(0, len(text), size))
    assert shown == thinking.split(text)[1]


def test_an_answer_may_speak_of_the_tags():
    text = "Models write <think> and then\n</think>\naround their reasoning."
    assert thinking.split(text) == ("", text) and thinking.AnswerFilter().piece(text) == text


@only("openai")
async def test_commentary_is_not_glued_to_the_answer(connection, server):
    items = [
        {"type": "message", "id": f"msg_{phase}", "role": "assistant", "phase": phase, "content": [part]}
        for phase, text in (("commentary", "Let me think."), ("final_answer", "It is 2."))
        for part in [{"type": "output_text", "text": text, "annotations": []}]
    ]
    server.script(Reply(events=[{"type": "response.completed", "response": {"output": items}}]))
    talk = Talk(connection)
    assert (await talk.say("1 + 1?"), talk.reasoning) == ("It is 2.", "Let me think.")
    await talk.say("Thanks")
    assert server.requests[1].body["input"][-3:-1] == items


@only("foundry")
@pytest.mark.parametrize(
    "error", [[], [{"type": "error", "error": {"code": "no_capacity", "message": "Busy"}}]]
)
async def test_a_rate_limit_behind_http_200_is_named_and_waited_for(connection, server, error):
    failed = {"type": "response.failed", "response": {"status": "failed", "error": None}}
    server.script(Reply(events=[failed, *error], headers={"retry-after": "30"}))
    talk = Talk(connection)
    failure = await talk.failure()
    assert "rate limit" in failure.cause and failure.retry_after == 30 and talk.used == []


@only("openai-chat")
@pytest.mark.parametrize(("code", "words"), [(429, "rate limit"), (502, "failed (in its stream)")])
async def test_a_numeric_error_in_a_stream_is_retried(connection, server, code, words):
    server.script(Reply("Provider returned error", code=code))
    failure = await Talk(connection).failure()
    assert words in failure.cause and failure.retries


@only("openai-chat")
async def test_calls_with_one_index_and_no_ids_stay_apart_and_keep_their_signature(connection, server):
    signed = {"extra_content": {"google": {"thought_signature": "sealed"}}}
    calls = [
        {"index": 0, "id": "", "function": {"name": "execute_code", "arguments": json.dumps({"code": code})}}
        for code in "12"
    ]
    server.script(chunks({"tool_calls": [calls[0] | signed]}, {"tool_calls": [calls[1]]}))
    talk = Talk(connection)
    await talk.say("Count")
    assert talk.scripts == ["1", "2"] and await talk.report("1", "2") == "Done. 1 2"
    assert server.requests[1].body["messages"][2]["tool_calls"][0].items() >= signed.items()


@only("openai-chat")
async def test_a_gateway_to_openai_gets_its_own_name_for_the_output_limit(connection, server):
    connection.options = {"max_tokens": 99}
    server.script(
        Reply("Use max_completion_tokens", status=400, code="unsupported_parameter", param="max_tokens")
    )
    talk = Talk(connection)
    await talk.say("Hello")
    await talk.say("Again")
    assert [request.body.get("max_completion_tokens") for request in server.requests] == [None, 99, 99]


@only("openai-chat")
async def test_the_halves_of_an_emoji_are_joined_and_a_lone_one_is_replaced(connection, server):
    server.script(chunks({"content": "\ud83d"}, {"content": "\ude00 and \ud83d"}))
    talk = Talk(connection)
    assert await talk.say("Smile") == "😀 and \ufffd"
    assert await talk.say("Again") == "Done."


CACHED = {
    "openai": {
        "input_tokens": 100_000,
        "input_tokens_details": {"cached_tokens": 95_000},
        "output_tokens": 1000,
        "output_tokens_details": {"reasoning_tokens": 900},
    },
    "openai-chat": {
        "prompt_tokens": 100_000,
        "prompt_tokens_details": {"cached_tokens": 95_000},
        "completion_tokens": 100,
        "total_tokens": 101_000,
    },
    "anthropic": {
        "input_tokens": 5000,
        "cache_read_input_tokens": 95_000,
        "output_tokens": 1000,
        "output_tokens_details": {"thinking_tokens": 900},
    },
}


@only(*CACHED)
async def test_cached_and_reasoning_tokens_are_counted(connection, server, kind):
    server.script(Reply("Hello", usage=CACHED[kind]))
    talk = Talk(connection)
    await talk.say("Hello")
    assert talk.used == [Usage(input=100_000, output=1000, cached=95_000, reasoning=900)]


def test_each_kind_of_token_has_its_price():
    connection = Connection(input_price=3, cached_input_price=0.3, output_price=15)
    used = Usage(input=1_000_000, cached=800_000, cache_written=100_000, output=100_000)
    assert used.cost(connection) == pytest.approx(0.3 + 0.24 + 0.375 + 1.5)
    connection.cached_input_price = None
    assert used.cost(connection) == pytest.approx(0.3 + 2.4 + 0.375 + 1.5)


@only("openai", "openai-chat", "anthropic")
async def test_a_token_is_told_before_the_next_comes_and_a_cancelled_turn_leaves_nothing(connection, server):
    server.script(Reply("a b c", hang_after=2))
    before, talk = asyncio.all_tasks(), Talk(connection)
    turn = asyncio.create_task(talk.say("Hello"))
    await until(lambda: server.requests and "".join(talk.told).split() == ["a", "b"])
    turn.cancel()
    await until(lambda: asyncio.all_tasks() <= before)
    assert turn.cancelled() and talk.used[0].output >= 2
