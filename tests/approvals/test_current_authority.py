"""A vote, a grant or a rule allows only what it showed, and only for as long as its reason lasts."""

import pytest

from codeact_app.actions import decisions, people, previews, runs
from codeact_app.approvals import rules, upkeep
from codeact_app.errors import NotPermitted
from codeact_app.models import Rule, Tool
from codeact_app.runs import receipts
from codeact_app.runtime.database import db
from tests.support.desk import data_of, pending
from tests.tools.web_server import WebServer

WRITE = "open('/shared/a.txt', 'w').write('new')"
DELETE = "import os\nos.remove('/shared/b.txt')"
MOVE = "import os\nos.rename('/shared/b.txt', '/shared/c.txt')"
WAIT = "await send(to='a')"


@pytest.fixture
def shared(desk):
    folder = desk.mount("shared")
    (folder / "b.txt").write_text("kept")
    return folder


async def set_active(person, active):
    person.is_active = active
    await db(people.save_person, None, person)
    person.refresh_from_db()


def waiting_code(run):
    return [each.subject.code.strip() for each in pending(run) if each.kind == "code"]


async def test_a_grant_passes_waiting_scripts_with_the_same_effects_and_no_others(desk, shared):
    others = [DELETE, MOVE, "open('/shared/b.txt', 'w').write('lost')"]
    run = await desk.propose(WRITE, WRITE.replace("new", "newer"), *others)
    await desk.decide(pending(run)[0], grant=True)
    await desk.settle(run)
    assert (waiting_code(run), (shared / "a.txt").read_text()) == (others, "newer")


@pytest.mark.parametrize("ending", ["completed", "cancelled"])
async def test_a_grant_ends_with_its_prompt(desk, shared, ending):
    run = await desk.propose(WRITE if ending == "completed" else f"{WRITE}\n{WAIT}")
    await desk.approve(run, grant=True)
    if ending == "cancelled":
        await db(runs.cancel_run, desk.operator, run.pk)
    assert (await desk.settle(run)).status == ending
    assert (waiting_code(await desk.follow_up(run, WRITE)), len(data_of(run, "run.grant_ended"))) == (
        [WRITE],
        1,
    )


async def test_a_withdrawn_grant_stops_scripts_that_it_passed_and_that_have_not_started(desk, shared, viewer):
    run = await desk.propose(f"{WRITE}\nawait asyncio.sleep(1)", WRITE)
    granted = await desk.decide(pending(run)[0], grant=True)
    with pytest.raises(NotPermitted):
        await db(decisions.withdraw_grant, viewer, run.pk, granted.pk)
    for _ in range(2):
        await db(decisions.withdraw_grant, desk.operator, run.pk, granted.pk)
    assert [each["by"] for each in data_of(run, "run.grant_ended")] == ["operator"]
    assert waiting_code(await desk.settle(run)) == [WRITE]


async def test_a_grant_ends_for_good_with_its_givers_access(desk, shared, teammate):
    run = await desk.approve(await desk.propose(f"{WRITE}\n{WAIT}"), grant=True, user=teammate)
    await set_active(teammate, False)
    await set_active(teammate, True)
    run.refresh_from_db()
    assert (run.grants, len(data_of(run, "run.grant_ended"))) == ((), 1)


@pytest.mark.parametrize(
    ("call", "operation"), [("remove(path)", "delete"), ("rename(path, path + '2')", "rename")]
)
async def test_an_approved_write_allows_no_delete_or_move(desk, shared, call, operation):
    script = f"import os\npath = '/shared/b.txt'\nopen(path, 'a').write('')\neval({f'os.{call}'!r})"
    run = await desk.run(script)
    assert ([each.subject.operation for each in pending(run)], (shared / "b.txt").exists()) == (
        [operation],
        True,
    )
    assert ((await desk.approve(run)).status, (shared / "b.txt").exists()) == ("completed", False)


@pytest.mark.parametrize(("script", "relation"), [(DELETE, "deletable_mounts"), (MOVE, "movable_mounts")])
async def test_a_rule_deletes_or_moves_only_where_it_says_so(desk, shared, script, relation):
    rule = Rule.objects.create(name="tidy", agent=desk.agent)
    rule.writable_mounts.set(desk.agent.mounts.all())
    assert waiting_code(await desk.propose(script)) == [script]
    getattr(rule, relation).set(desk.agent.mounts.all())
    assert ((await desk.propose(script)).status, (shared / "b.txt").exists()) == ("completed", False)


async def test_a_vote_ends_for_good_with_its_voters_access(desk, teammate):
    desk.configure(required_approvals=2)
    run = await desk.approve(await desk.propose("await note(text='x')"), user=teammate)
    await set_active(teammate, False)
    assert data_of(run, "approval.updated")[-1]["votes"] == []
    await set_active(teammate, True)
    await desk.approve(run)
    assert (run.status, desk.calls) == ("waiting", [])


async def test_a_card_follows_the_number_of_approvers(desk):
    run = await desk.propose("await note(text='x')")
    desk.configure(required_approvals=2)
    await db(upkeep.reissue_stale_approvals)
    assert data_of(run, "approval.updated")[-1]["required"] == 2
    await desk.approve(run)
    desk.configure(required_approvals=1)
    await db(upkeep.reissue_stale_approvals)
    assert ((await desk.settle(run)).status, desk.calls) == ("completed", [("note", "x")])


async def test_each_edit_keeps_its_author(desk, teammate):
    desk.configure(required_approvals=2)
    run = await desk.approve(await desk.propose("print(0)"), code="print(1)")
    await desk.approve(run, code="print(2)", user=teammate)
    (approval,) = receipts.run_receipt(run)["executions"][0]["approvals"]
    assert [(edit["by"], edit["code"]) for edit in approval["edits"]] == [
        ("operator", "print(1)"),
        ("teammate", "print(2)"),
    ]


async def test_a_rule_is_reviewed_against_what_the_model_proposed(desk):
    await desk.approve(await desk.propose("await note(text='x')"), code="print('harmless')")
    assert rules.past_matches(desk.agent, tools=[]) == []
    (match,) = rules.past_matches(desk.agent, tools=[desk.tools["note"]])
    assert "note" in match.subject.code


async def test_after_a_restore_a_request_is_issued_again_with_a_warning(desk):
    run = await desk.propose("print(1)")
    (before,) = pending(run)
    await db(upkeep.reissue_after_restore)
    (after,) = pending(run)
    assert after.subject.restored and (after.pk, after.digest) != (before.pk, before.digest)


async def test_a_preview_sends_nothing_out_unless_one_who_could_approve_alone_says_so(desk, settings):
    settings.CODEACT_PRIVATE_HOSTS = ["127.0.0.1"]
    with WebServer() as server:
        config = {"method": "GET", "url": f"{server.url}/search", "parameters": [{"name": "q"}]}
        desk.agent.tools.add(
            Tool.objects.create(
                name="search", kind="http", read_only=True, approval_mode="never_require", config=config
            )
        )
        desk.configure(required_approvals=2)
        run = await desk.propose("await search(q=await lookup(key='secret'))")
        (approval,) = pending(run)
        preview = await previews.preview_approval(desk.operator, approval.pk)
        assert (preview.stopped_at.arguments, server.requests) == ({"q": "SECRET"}, [])
        with pytest.raises(NotPermitted):
            await previews.preview_approval(desk.operator, approval.pk, go_on=True)

        desk.configure(required_approvals=1)
        await db(upkeep.reissue_stale_approvals)
        await previews.preview_approval(desk.operator, approval.pk, go_on=True)
        assert len(server.requests) == 1
    last = receipts.run_receipt(run)["executions"][0]["trial_calls"][-1]
    assert (last["tool"], last["arguments"], last["by"]) == ("search", {"q": "SECRET"}, "operator")
