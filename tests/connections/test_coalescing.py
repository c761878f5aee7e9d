import asyncio
import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codeact_app.connections.coalescing import CoalescedStream
from codeact_app.connections.narration import Narration
from tests.connections.talk import Talk, only
from tests.support.desk import until
from tests.support.model_wire import Reply, chat_frames, responses_frames


def events_in(stream):
    lines = [line for line in stream.decode().splitlines() if line.startswith("data: {")]
    return [json.loads(line.removeprefix("data: ")) for line in lines]


def meaning(stream):
    """The text of each message and call, and the other events, in order."""
    pieces = []
    for event in events_in(stream):
        match event:
            case {"delta": str(text), "item_id": item}:
                pieces.append((item, text))
            case {"choices": [{"delta": {"content": text}}]}:
                pieces.append(("content", text))
            case {"choices": [{"delta": {"tool_calls": [{"index": index, "function": function}]}}]}:
                pieces.append(((index, function.get("name")), function["arguments"]))
            case _:
                pieces.append((event, "."))
    return [(key, "".join(text for _, text in run)) for key, run in itertools.groupby(pieces, lambda p: p[0])]


def stream_of(frames, reply):
    return "".join(frame for _, frame in frames(reply, "scripted", 1)).encode()


def coalesced(*chunks):
    """What the SDK gets, and what is told."""

    async def source():
        for chunk in chunks:
            yield chunk

    async def read():
        return b"".join([chunk async for chunk in CoalescedStream(source(), told.append)])

    told = []
    return asyncio.run(read()), "".join(told)


@pytest.mark.parametrize("frames", [responses_frames, chat_frames])
@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    text=st.text('ab \n"é😀', max_size=30),
    cuts=st.lists(st.integers(0, 6000), max_size=12),
    newline=st.sampled_from([b"\n", b"\r\n"]),
)
def test_a_stream_means_the_same_wherever_its_reads_end(frames, text, cuts, newline):
    stream = stream_of(frames, Reply(text, scripts=[text, "data: 1"], piece=2)).replace(b"\n", newline)
    joined, told = coalesced(*(stream[a:b] for a, b in itertools.pairwise([0, *sorted(cuts), None])))
    assert meaning(joined) == meaning(stream)
    assert told == text


@pytest.mark.parametrize("frames", [responses_frames, chat_frames])
def test_many_tokens_cost_as_many_events_as_one(frames):
    many, one = (stream_of(frames, Reply(text)) for text in ("word " * 500, "word"))
    assert len(events_in(coalesced(many)[0])) == len(events_in(one))


def test_text_is_told_once_whichever_way_it_comes():
    told = []
    narration = Narration(told.append, lambda: "")
    narration.parsed("a")
    narration.arrived("b")
    narration.arrived("c")
    narration.parsed("bc")
    narration.parsed("d")
    assert told == ["a", "b", "c", "d"]


@only("openai", "openai-chat")
async def test_a_token_is_told_before_the_next_comes_and_a_cancelled_turn_leaves_nothing(connection, server):
    server.script(Reply("a b c", hang_after=2))
    before, talk = asyncio.all_tasks(), Talk(connection)
    turn = asyncio.create_task(talk.say("Hello"))
    await until(lambda: server.requests and "".join(talk.told).split() == ["a", "b"])
    turn.cancel()
    await until(lambda: asyncio.all_tasks() <= before)
    assert turn.cancelled()
