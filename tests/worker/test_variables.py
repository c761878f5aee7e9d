import pytest

from codeact_app.actions import previews, runs
from codeact_app.errors import Conflict, Invalid
from codeact_app.models import KeptVariables, Run
from codeact_app.runtime.database import db
from tests.support.desk import fenced, pending, printed, told

DEFINE = "keys = [await lookup(key='a')]\nasync def record():\n    await note(text=keys[-1])"


async def test_a_later_script_uses_earlier_variables_and_its_request_shows_them(desk):
    run = await desk.follow_up(await desk.run(DEFINE), "await record()")
    (request,) = pending(run)
    assert request.subject.summary["tools"] == [{"name": "note", "lines": [1], "in_loop": False}]
    assert request.subject.summary["earlier"] == {
        "variables": [{"name": "keys", "value": "list of 1"}, {"name": "record", "value": "function"}],
        "definitions": [DEFINE.partition("\n")[2]],
    }
    await desk.approve(run)
    assert (run.status, desk.calls) == ("completed", [("lookup", "a"), ("note", "A")])


async def test_another_run_has_none_of_them(desk):
    await desk.run("secret = 1")
    assert "'secret' is not defined" in told(await desk.propose("print(secret)"))[0]


async def test_a_preview_sees_them_and_changes_none(desk):
    run = await desk.follow_up(await desk.run("seen = [1]"), "seen.append(2)\nprint(seen)")
    assert (await previews.preview_approval(desk.operator, pending(run)[0].pk)).output == "[1, 2]\n"
    assert printed(await desk.approve(run)) == "[1, 2]\n"


async def test_they_pass_through_a_pause_and_a_failure(desk):
    run = await desk.follow_up(await desk.run("seen = [1]"), "await send(to='a')\nseen.append(2)\n1 / 0")
    await desk.approve(await desk.approve(run))
    assert printed(await desk.approve(await desk.follow_up(run, "print(seen)"))) == "[1, 2]\n"


async def test_scripts_of_one_turn_all_leave_theirs(desk):
    desk.configure(approval_mode="never_require")
    run = await desk.follow_up(await desk.propose("a = 1", "b = 2"), "print(a + b)")
    assert printed(run) == "3\n"


@pytest.mark.parametrize("approved_first", [False, True])
async def test_a_script_is_asked_about_again_if_another_changes_what_it_takes(desk, approved_first):
    run = await desk.follow_up(
        await desk.run(DEFINE), "async def record(): await send(to='x')", "await record()"
    )
    redefining, calling = pending(run)
    if approved_first:  # Both are approved before the worker looks at either.
        await db(lambda: Run.objects.filter(pk=run.pk).update(status="running"))
        await desk.decide(calling)
        await db(lambda: Run.objects.filter(pk=run.pk).update(status="waiting"))
    await desk.decide(redefining)
    await desk.settle(run)
    (again,) = pending(run)
    assert (again.kind, again.execution_id) == ("code", calling.execution_id)
    assert [use["name"] for use in again.subject.summary["tools"]] == ["send"]
    assert again.digest != calling.digest
    with pytest.raises(Conflict):
        await desk.decide(calling)
    assert desk.calls == [("lookup", "a")]


async def test_an_edit_is_summarised_with_them_and_waits_for_its_second_approver(desk, teammate):
    run = await desk.run(DEFINE)
    desk.configure(required_approvals=2)
    await desk.approve(await desk.follow_up(run, "print(1)"), code="await record()")
    await desk.approve(run, user=teammate)
    assert desk.calls[-1] == ("note", "A")


async def test_the_model_is_told_when_a_paused_script_replaces_what_another_left(desk):
    run = await desk.propose("a = await send(to='a')", "b = 2")
    for request in pending(run):
        await desk.decide(request)
        await desk.settle(run)
    await desk.approve(run)
    assert "while this one was paused" in told(run)[0]


async def test_a_dump_that_was_tampered_with_is_not_loaded(desk):
    run, other = await desk.run("amount = 1"), await desk.run("amount = 2")
    KeptVariables.objects.filter(run=run).update(dump=KeptVariables.objects.get(run=other).dump)
    await desk.approve(await desk.follow_up(run, "print(amount)"))
    assert "could not be restored" in told(run)[-1]
    assert printed(run) == ""


async def test_they_are_not_kept_past_the_disk_budget(desk):
    desk.configure(max_disk_bytes=100_000)
    run = await desk.run("text = 'x' * 200_000")
    assert "were not kept: the run's disk budget" in told(run)[0]
    assert not KeptVariables.objects.exists()


async def test_scripts_have_the_time_zone_of_the_person_or_else_of_the_site(desk, settings):
    settings.TIME_ZONE = "Pacific/Auckland"
    script = "from datetime import datetime\nprint(datetime(2026, 1, 1).astimezone().strftime('%z'))"
    run = await desk.run(script)
    await db(runs.continue_run, desk.operator, run.pk, fenced(script), time_zone="Asia/Taipei")
    assert printed(await desk.approve(await desk.settle(run))) == "+1300\n+0800\n"
    with pytest.raises(Invalid, match="Europe/Berlin"):
        await db(runs.continue_run, desk.operator, run.pk, "Go on", time_zone="Mars/Olympus")
