import pytest

from codeact_app.actions.previews import preview_approval
from codeact_app.approvals.rules import past_matches
from codeact_app.models import Mount, Rule
from tests.support.desk import data_of, pending


@pytest.fixture
def rule(desk):
    desk.mount("sales", "read-only").joinpath("a.csv").write_text("1")
    desk.mount("team").joinpath("a.csv").write_text("2")
    rule = Rule.objects.create(name="read-sales", agent=desk.agent)
    rule.tools.set([desk.tools["lookup"], desk.tools["send"]])
    rule.readable_mounts.set(Mount.objects.filter(name="sales"))
    return rule


async def test_a_rule_approves_what_it_covers_and_is_named(desk, rule):
    run = await desk.propose(
        "await lookup(key=open('/sales/a.csv').read())\nopen('/output/x', 'w').write('')"
    )
    approval = run.approvals.get()
    assert (run.status, approval.decided_via, approval.decided_by) == ("completed", "rule", "read-sales")


@pytest.mark.parametrize(
    "script",
    [
        "await note(text='a')",
        "open('/team/a.csv').read()",
        "open('/sales/../team/a.csv').read()",
        "open('/team/b.csv', 'w')",
        "open('vsc.a/maet/'[::-1]).read()",
        "await call_tool('eton'[::-1], text='a')",
        "eval('1')",
    ],
)
async def test_a_rule_leaves_anything_else_to_a_person(desk, rule, script):
    assert [each.kind for each in pending(await desk.propose(script))] == ["code"]


async def test_a_rule_does_not_answer_for_a_tool_that_asks_at_each_call(desk, rule):
    assert [each.kind for each in pending(await desk.propose("await send(to='a')"))] == ["call"]


async def test_past_matches_come_rejected_first(desk):
    rejected = await desk.reject(await desk.propose("await lookup(key='a')"))
    approved = await desk.run("print(1)")
    await desk.run("await note(text='a')")
    matches = past_matches(desk.agent, tools=[desk.tools["lookup"]])
    assert [each.run_id for each in matches] == [rejected.pk, approved.pk]


async def test_a_grant_covers_the_same_tools_in_its_own_run(desk):
    run = await desk.propose("await lookup(key='a')", "await lookup(key='b')", "await note(text='c')")
    await desk.decide(pending(run)[0], grant=True)
    assert ((await desk.settle(run)).status, desk.calls) == ("waiting", [("lookup", "a"), ("lookup", "b")])
    assert (await desk.propose("await lookup(key='a')")).status == "waiting"


async def test_a_preview_changes_nothing_and_is_logged(desk, operator):
    folder = desk.mount("team")
    (folder / "a.txt").write_text("old")
    run = await desk.propose("open('/team/a.txt', 'w').write(await lookup(key='new'))\nawait note(text='n')")
    preview = await preview_approval(operator, pending(run)[0].pk)

    assert [(each.path, each.before, each.after) for each in preview.changes] == [
        ("/team/a.txt", b"old", b"NEW")
    ]
    assert preview.stopped_at.arguments == {"text": "n"}
    assert (desk.calls, (folder / "a.txt").read_text(), len(pending(run))) == ([("lookup", "new")], "old", 1)
    (logged,) = data_of(run, "preview.ran")
    assert (logged["by"], logged["calls"], logged["stopped_at"]) == ("operator", ["lookup"], "note")


async def test_a_rule_does_not_cover_another_mount_that_took_the_same_path(desk, rule):
    rule.writable_mounts.set(Mount.objects.filter(name="team"))
    (desk.folder / "payroll").mkdir()
    payroll = Mount.objects.create(
        name="payroll", host_path=str(desk.folder / "payroll"), mount_path="/team", mode="read-write"
    )
    desk.agent.mounts.set([payroll])
    assert (await desk.propose("open('/team/a', 'w').write('1')")).status == "waiting"
