"""A built-in tool's paths, through the worker: approvals, versions and the disk budget."""

import pytest

from codeact_app.approvals.rules import past_matches
from codeact_app.configuration import built_in
from codeact_app.models import Agent, Effect, Mount, Tool
from tests.support.desk import pending, told
from tests.worker.test_files import versions

SAVE = "await query_tables(sql='SELECT 7 AS n FROM range({rows})', tables={{}}, to={path})"


@pytest.fixture(autouse=True)
def has_the_tools(desk):
    built_in.add_tools()
    built_in.give_to(Agent.objects.get())


async def test_a_write_that_the_card_did_not_name_asks_and_keeps_the_earlier_version(desk):
    (desk.mount("team") / "a.csv").write_text("old")
    run = await desk.run(SAVE.format(rows=1, path="'vsc.a/maet/'[::-1]"))
    assert [(each.kind, each.subject.path) for each in pending(run)] == [("file", "/team/a.csv")]
    await desk.approve(run)
    assert versions(run) == [
        ("earlier", "/team/a.csv", b"old"),
        ("written", "/team/a.csv", b"\xef\xbb\xbfn\n7\n"),
    ]
    assert not Effect.objects.exists()


async def test_the_disk_budget_stops_a_tools_write(desk):
    desk.configure(max_disk_bytes=2500)
    run = await desk.run(SAVE.format(rows=2000, path="'/output/a.csv'"))
    assert "disk budget" in told(run)[0] and versions(run) == []


async def test_a_rule_is_reviewed_against_the_paths_that_an_edited_script_gave_its_tools(desk):
    desk.mount("team")
    await desk.approve(await desk.propose(SAVE.format(rows=1, path="'/team/a.csv'")), code="print(1)")
    agent, tools = Agent.objects.get(), Tool.objects.filter(name="query_tables")
    assert past_matches(agent, tools=tools) == []
    assert len(past_matches(agent, tools=tools, writable_mounts=Mount.objects.all())) == 1
