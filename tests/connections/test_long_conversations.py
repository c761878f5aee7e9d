import json
import re
from itertools import pairwise

import pytest

from codeact_app.actions import runs
from codeact_app.runtime.database import db
from tests.connections.conftest import KEY
from tests.support.desk import data_of, fenced, told
from tests.support.model_server import Reply
from tests.support.vendors.hosted_chat import Mistral

AT_THE_CAPS = "print('p' * 9000)\n'v' * 40000"


class Windowed(Mistral):
    """Refuses a request that is over its window. Its summaries say nothing, as a poor model's might."""

    FIELDS = f"{Mistral.FIELDS} stream_options"  # So that no request is sent twice.
    window = 128_000

    def _choose(self, request):
        if int(request.headers["content-length"]) // 4 > self.window:
            self.too_long = getattr(self, "too_long", 0) + 1
            return Reply("This model's maximum context length is exceeded.", status=400)
        return super()._choose(request)

    def _by_default(self, entries):
        if "summary only" in entries[0][2]:
            return Reply("We ran scripts.")
        reply = super()._by_default(entries)
        return reply if reply.scripts else Reply("An answer of some length. " * 60, piece=10_000)


@pytest.fixture
def kind():
    return "openai-chat"


@pytest.fixture
def server():
    with Windowed(api_key=KEY) as running:
        yield running


@pytest.fixture
def live(live):
    live.configure(approval_mode="never_require")
    return live


def set_window(connection, server, tokens):
    server.window = connection.context_tokens = tokens
    connection.save()


def turns(server):
    return [request.body["messages"] for request in server.requests if "tools" in request.body]


@pytest.mark.slow
async def test_two_hundred_turns_at_the_caps_fit_and_the_prefix_changes_only_when_shortened(live, server):
    run = await live.propose(f"await note(text='the very first')\n{AT_THE_CAPS}")
    for _ in range(199):
        assert (await live.follow_up(run, AT_THE_CAPS)).status == "completed", run.error

    marks = data_of(run, "history.shortened")
    changes = sum(after[: len(before)] != before for before, after in pairwise(turns(server)))
    assert not hasattr(server, "too_long") and changes == len(marks) < 50
    assert marks[0]["summary"] == "" and any(mark["summary"] for mark in marks)
    assert '- script 1: note {"text": "the very first"}: done' in turns(server)[-1][1]["content"]
    assert sum(len(output) > 40_000 for output in told(run)) >= 200, "What is stored stays whole."
    assert run.input_tokens == sum(int(each.headers["content-length"]) // 4 for each in server.requests)


async def test_one_long_task_keeps_its_prompt_word_for_word(live, connection, server):
    set_window(connection, server, 12_000)
    script = f"# {'a long comment ' * 200}\nprint(1)"
    summarise = server._by_default
    replies = iter([*[Reply(scripts=[script])] * 20, Reply("Finished.")])
    server._by_default = lambda entries: (
        summarise(entries) if "summary only" in entries[0][2] else next(replies)
    )
    run = await live.propose("the whole task")
    assert run.answer == "Finished." and not hasattr(server, "too_long")
    assert [message["content"] for message in turns(server)[-1][2:4]] == [
        "We ran scripts.",
        fenced("the whole task"),
    ]


async def test_a_window_that_is_smaller_than_stated_is_found_by_its_refusal(live, server):
    run = await live.propose(AT_THE_CAPS)
    for _ in range(5):
        await live.follow_up(run, AT_THE_CAPS)
    server.window = 9000
    assert (await live.follow_up(run, AT_THE_CAPS)).status == "completed", run.error
    assert server.too_long


async def test_effects_that_are_too_many_to_list_are_all_counted(live, connection, server):
    set_window(connection, server, 16_000)
    run = await live.propose(f"for n in range(300):\n    await note(text=str(n))\n{AT_THE_CAPS}")
    record = turns(server)[-1][1]["content"]
    unlisted = int(re.search(r"(\d+) are not listed", record)[1])
    assert run.status == "completed" and "note, 300 done" in record and "past_effects()" in record
    assert record.count("- script 1: note") + unlisted == 300


async def test_a_summary_that_fails_is_named_and_loses_nothing(live, connection, server):
    run = await live.propose("print(1)")
    for _ in range(12):
        await live.follow_up(run, "print(1)")
    set_window(connection, server, 8000)
    server.script(Reply("Pay up", status=402))
    assert "out of quota" in (await live.follow_up(run, "print(1)")).error
    assert "summary only" in json.dumps(server.requests[-1].body) and not data_of(run, "history.shortened")
    await db(runs.retry_run, live.operator, run.pk)
    assert (await live.settle(run)).status == "completed"
