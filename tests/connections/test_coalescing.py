import asyncio
import itertools
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codeact_app.connections.coalescing import coalesce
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


@pytest.mark.parametrize("frames", [responses_frames, chat_frames])
@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    text=st.text('ab \n"é😀', max_size=30),
    cuts=st.lists(st.integers(0, 6000), max_size=12),
    newline=st.sampled_from([b"\n", b"\r\n"]),
)
def test_a_stream_means_the_same_wherever_its_reads_end(frames, text, cuts, newline):
    stream = stream_of(frames, Reply(text, scripts=[text, "data: 1"], piece=2)).replace(b"\n", newline)
    joined, between_events = b"", True
    for start, end in itertools.pairwise([0, *sorted(cuts), None]):
        joined += coalesce(stream[start:end], between_events)
        between_events = stream[start:end].endswith(b"\n\n")
    assert meaning(joined) == meaning(stream)


@pytest.mark.parametrize("frames", [responses_frames, chat_frames])
def test_tokens_that_arrive_together_cost_as_many_events_as_one(frames):
    many, one = (stream_of(frames, Reply(text)) for text in ("word " * 500, "word"))
    assert len(events_in(coalesce(many, True))) == len(events_in(one))


@only("openai", "openai-chat")
async def test_a_cancelled_turn_leaves_nothing_reading(connection, server):
    server.script(Reply("a b", hang_after=1))
    before = asyncio.all_tasks()
    turn = asyncio.create_task(Talk(connection).say("Hello"))
    await until(lambda: len(asyncio.all_tasks() - before) == 2 and server.requests)
    turn.cancel()
    await until(lambda: asyncio.all_tasks() <= before)
    assert turn.cancelled()
