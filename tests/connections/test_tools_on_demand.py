import pytest

from codeact_app import tools
from tests.connections.talk import only
from tests.support.desk import data_of, pending
from tests.support.many_tools import many_tools
from tests.support.model_server import Reply


@pytest.fixture
def give_tools(monkeypatch):
    def give(count):
        build = tools.build
        monkeypatch.setattr(
            tools, "build", lambda row: many_tools(count) if row.name == "hang" else build(row)
        )

    return give


@only("openai-chat")
async def test_the_first_request_stays_small_with_five_thousand_tools(live, server, give_tools):
    give_tools(5000)
    server.script(Reply("4"))
    assert (await live.propose("unused")).answer == "4"
    assert int(server.requests[0].headers["content-length"]) < 20_000


async def test_a_look_up_needs_no_approval(live, server, give_tools):
    give_tools(300)
    server.script(
        Reply(scripts=["unused"], function="find_tools", arguments='{"query": "teams part 297"}'),
        Reply(scripts=["print(await teams_get_part297(id='a'))"]),
    )
    run = await live.propose("unused")
    assert "- `teams_get_part297`" in server.requests[1].texts("output")[0]
    assert data_of(run, "tools.looked_up") == [{"query": "teams part 297"}]
    assert len(pending(run)) == run.approvals.count() == run.executions.count() == 1


@only("openai-chat")
async def test_a_model_with_no_function_calling_looks_up_in_a_block(live, connection, server, give_tools):
    give_tools(300)
    connection.fenced_code = True
    connection.save()
    server.script(Reply("```find_tools\nteams_get_part297\n```"), Reply("Found."))
    assert (await live.propose("unused")).answer == "Found."
    assert "```find_tools" in server.requests[0].texts("system")[0]
    assert server.requests[1].texts("user")[1].startswith("Result of the look-up:\n- `teams_get_part297`")


@only("anthropic")
async def test_a_look_up_and_a_script_in_one_turn_are_answered_together(live, server, give_tools):
    give_tools(300)
    calls = {"find_tools": {"query": "teams"}, "execute_code": {"code": "print(6 * 7)"}}
    blocks = [{"type": "tool_use", "id": name, "name": name, "input": given} for name, given in calls.items()]
    events = [
        {"type": "content_block_start", "index": n, "content_block": each} for n, each in enumerate(blocks)
    ]
    server.script(Reply(events=[*events, {"type": "message_delta", "delta": {"stop_reason": "tool_use"}}]))
    assert (await live.run("unused")).answer.strip().endswith("42")
    assert [block["tool_use_id"] for block in server.requests[1].body["messages"][-1]["content"]] == [*calls]
