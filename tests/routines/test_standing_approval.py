"""One approval covers a routine's later runs, and nothing else."""

import pytest
from django.core.files.base import ContentFile

from codeact_app.actions import audit, people, routines, runs
from codeact_app.errors import Conflict, InvalidFields, NotPermitted
from codeact_app.models import Rule, User
from codeact_app.routines import upkeep
from codeact_app.runs import receipts
from codeact_app.runtime.database import db
from tests.support.bank import batch
from tests.support.desk import data_of, pending, printed

REGION = [{"name": "region", "type": "string"}]


def change_agent(desk, **fields):
    desk.configure(**fields)
    audit.recheck_approvals_on_commit()


async def test_the_first_run_asks_and_later_ones_need_no_model_or_person(desk, weekly, requester):
    desk.configure(connection=None)
    weekly.apply("await note(text=region)", parameters=REGION)
    first = await weekly.start(region="North")
    assert (pending(first)[0].subject.routine, desk.calls) == ("weekly", [])
    await desk.approve(first)
    later = await weekly.start(requester, region="South")
    assert (later.status, desk.calls) == ("completed", [("note", "North"), ("note", "South")])
    (script,), effect = receipts.run_receipt(later)["executions"], later.effects.get()
    assert (script["decided_via"], script["decided_by"]) == ("routine", "operator")
    assert (effect.authorised_via, effect.authorised_by) == ("routine", "operator")


async def test_a_change_of_code_asks_with_the_approved_code_and_undoing_it_revives_nothing(weekly):
    weekly.apply("print(1)")
    await weekly.approved()
    weekly.apply("print(1)", description="Only words", schedule="0 8 1 1 *")
    assert await weekly.asks() is None
    weekly.apply("print(2)")
    assert (await weekly.asks()).routine_details.approved_code == "print(1)"
    weekly.apply("print(1)")
    assert (await weekly.asks()).routine_details.asks_because == "Its code changed."


def other_type(weekly):
    weekly.apply(parameters=[{"name": "n", "type": "number", "default": 1}])


def tool_removed_and_put_back(weekly):
    for change in (weekly.desk.agent.tools.remove, weekly.desk.agent.tools.add):
        change(weekly.desk.tools["hang"])
        change_agent(weekly.desk)


def more_approvers_for_a_while(weekly):
    for count in (2, 1):
        change_agent(weekly.desk, required_approvals=count)


def approver_lost_access_and_got_it_back(weekly):
    people._end_authority(None, User.objects.get(username="operator"))


def withdrawn(weekly):
    routines.withdraw_approval(weekly.desk.operator, "weekly")


def restored(weekly):
    upkeep.pause_after_restore()


@pytest.mark.parametrize(
    "end",
    [
        other_type,
        tool_removed_and_put_back,
        more_approvers_for_a_while,
        approver_lost_access_and_got_it_back,
        withdrawn,
        restored,
    ],
)
async def test_an_approval_ends_for_good_and_no_rule_stands_in(desk, weekly, end):
    Rule.objects.create(name="anything-harmless", agent=desk.agent)
    weekly.apply(parameters=[{"name": "n", "type": "integer", "default": 1}])
    await weekly.approved()
    end(weekly)
    assert (await weekly.asks()).routine_details.asks_because


async def test_it_needs_all_the_agents_approvers_and_not_its_author(desk, weekly, teammate, admin, requester):
    desk.configure(required_approvals=2, allow_self_approval=False)
    weekly.create(desk.operator)
    run = await weekly.start(requester)
    (card,) = pending(run)
    with pytest.raises(NotPermitted, match="author"):
        await desk.decide(card)
    await desk.decide(card, user=teammate)
    assert not weekly.row.is_approved
    await desk.decide(card, user=admin)
    await desk.settle(run)
    assert (await weekly.start(teammate)).status == "completed"


async def test_an_authors_own_approval_ends_when_the_agent_forbids_that(desk, weekly):
    weekly.create(desk.operator)
    await weekly.approved()
    change_agent(desk, allow_self_approval=False)
    assert not weekly.row.is_approved


async def test_approving_an_edit_or_outdated_code_covers_only_that_run(desk, weekly):
    weekly.apply("print(region)", parameters=REGION)
    edited = await desk.approve(await weekly.start(region="a"), code="print(region * 2)")
    assert (printed(edited), weekly.row.is_approved) == ("aa\n", False)
    waiting = await weekly.start(region="b")
    weekly.apply("print(region, 2)", parameters=REGION)
    await desk.approve(waiting)
    assert not weekly.row.is_approved


async def test_parameters_are_values_of_their_types(weekly):
    kinds = {"s": "string", "i": "integer", "n": "number", "b": "boolean", "d": "date", "f": "file"}
    code = "print(repr(s), i + 1, n, b, d.year, open(f).read())"
    weekly.apply(code, parameters=[{"name": name, "type": kind} for name, kind in kinds.items()])
    values = {"s": "'); 1/0 #\n", "i": 1, "n": 2, "b": False, "d": "2026-03-04"}
    run = await weekly.approved(**values, files=[("f", ContentFile(b"rows", "a.csv"))])
    assert printed(run) == f"{values['s']!r} 2 2.0 False 2026 rows\n"
    with pytest.raises(InvalidFields) as refusal:
        await weekly.start(s=1, i=True, n="2", b="false", d="4/3/26", f="/etc/passwd", other=1)
    assert refusal.value.faults.keys() == {*kinds, "other"}


async def test_a_tool_or_path_that_a_parameter_names_asks_in_each_run(desk, weekly):
    folder = desk.mount("shared")
    code = "await call_tool(target, text='x') if target == 'note' else open(target, 'w').write('x')"
    weekly.apply(code, parameters=[{"name": "target", "default": "/output/a"}])
    await weekly.approved()
    asked = [pending(await weekly.start(target=target))[0] for target in ("note", "/shared/a")]
    assert [each.subject.why for each in asked] == ["not_in_summary"] * 2
    assert (desk.calls, list(folder.iterdir())) == ([], [])


async def test_a_plan_asks_in_each_run_and_parameters_outlast_the_pause(desk, weekly):
    weekly.apply("await send(to='a')\nawait send(to=region)\nprint(region)", parameters=REGION)
    await desk.approve(await weekly.approved(region="b"))
    run = await weekly.start(region="c")
    assert [call.arguments["to"] for call in pending(run)[0].subject.calls] == ["a", "c"]
    assert (await desk.approve(run)).answer.strip() == "c"


async def test_a_run_catches_the_repeats_of_an_unfinished_one_but_not_of_a_finished_one(desk, weekly, bank):
    bank.policy("any", "allow")
    weekly.apply(batch(1, 2, 3))
    bank.trouble["c2"] = "refuses"
    failed = await weekly.approved()
    second = await weekly.start()
    assert (failed.status, pending(second)[0].subject.calls[0].earlier) == ("failed", "done")
    await desk.approve(second)
    assert bank.paid == ["c1", "c2", "c3"]
    with pytest.raises(Conflict, match="has run again since"):
        await db(runs.retry_run, desk.operator, failed.pk)
    assert ((await weekly.start()).status, bank.paid) == ("completed", ["c1", "c2", "c3"] * 2)


async def test_an_old_run_never_runs_withdrawn_or_outdated_code_unasked(desk, weekly):
    weekly.apply("n += 1\nprint(n)\n1 / 0", parameters=[{"name": "n", "type": "integer", "default": 1}])
    failed = await weekly.approved()
    withdrawn(weekly)
    await desk.approve(await desk.settle(await db(runs.retry_run, desk.operator, failed.pk)))
    assert printed(failed) == "2\n2\n"
    weekly.apply("print('new')")
    with pytest.raises(Conflict, match="has changed"):
        await db(runs.retry_run, desk.operator, failed.pk)
    again = await desk.settle(await db(runs.run_again, desk.operator, failed.pk))
    assert pending(again)[0].subject.code == "print('new')"


async def test_a_paused_routine_starts_nothing_and_the_same_values_never_overlap(desk, weekly, requester):
    weekly.apply()
    waiting = await weekly.start()
    with pytest.raises(Conflict, match="under way"):
        await weekly.start()
    await desk.approve(waiting)
    with pytest.raises(NotPermitted):
        routines.pause_routine(requester, "weekly")
    routines.pause_routine(desk.operator, "weekly")
    for start in (weekly.start(), db(runs.run_again, desk.operator, waiting.pk)):
        with pytest.raises(Conflict, match="paused"):
            await start


@pytest.mark.parametrize("broken", ["print(regio)", "print(region[9])"], ids=["check", "run"])
async def test_the_model_gets_a_failed_run_with_its_parameters(desk, weekly, broken):
    weekly.apply(broken, parameters=REGION)
    run = await weekly.start(region="North")
    if pending(run):
        await desk.approve(run)
    await desk.settle(await db(routines.ask_to_fix, desk.operator, run.pk))
    assert "must not set: region" in data_of(run, "prompt")[-1]["text"]
    (card,) = pending(await desk.follow_up(run, "print(region)"))
    assert card.subject.routine is None
    assert printed(await desk.approve(run)) == "North\n"


async def test_a_retry_does_not_go_on_with_a_script_whose_approval_was_withdrawn(desk, weekly):
    folder = desk.mount("shared")
    weekly.apply("await note(text='a')")
    run = await weekly.start()
    folder.rmdir()
    assert (await desk.approve(run)).status == "failed"
    folder.mkdir()
    withdrawn(weekly)
    with pytest.raises(Conflict, match="approval of weekly has ended"):
        await db(runs.retry_run, desk.operator, run.pk)
    assert desk.calls == []
