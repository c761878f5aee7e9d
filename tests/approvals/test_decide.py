import asyncio
from datetime import timedelta

import pytest
from django.utils import timezone

from codeact_app.actions.decisions import Decision, decide_approval
from codeact_app.errors import Conflict, Invalid, NotPermitted
from codeact_app.models import Approval
from codeact_app.runs import events
from codeact_app.storage import blobs
from tests.support.desk import data_of, pending, printed, told, until

NOTE = "await note(text='a')"


async def test_nothing_runs_until_approved_and_then_its_file_is_kept(desk):
    run = await desk.propose("print(await lookup(key='x'))\nopen('/output/a.txt', 'w').write('é')")
    assert (run.status, desk.calls) == ("waiting", [])

    await desk.approve(run)

    assert (run.status, desk.calls, printed(run)) == ("completed", [("lookup", "x")], "X\n")
    artifact = run.artifacts.get()
    with blobs.open_blob(artifact.sha256) as file:
        assert (artifact.path, file.read()) == ("/output/a.txt", "é".encode())
    assert "/output/a.txt (2 bytes)" in told(run)[0]
    assert [event["seq"] for event in events.read(run.pk)] == list(range(1, run.last_seq + 1))


async def test_a_rejection_gives_the_model_the_reason(desk):
    run = await desk.reject(await desk.propose(NOTE), "Wrong quarter")
    assert (run.status, desk.calls) == ("completed", [])
    assert "Wrong quarter" in told(run)[0]


async def test_code_that_fails_the_check_never_reaches_a_person(desk):
    run = await desk.propose("x = 1\nawait note(wrong=1)")
    assert (run.status, run.approvals.count(), run.execution_count) == ("completed", 0, 1)
    assert "line 2" in told(run)[0]


async def test_one_of_many_simultaneous_decisions_wins_and_the_rest_learn_who(desk, operator, teammate):
    run = await desk.propose(NOTE)
    (approval,) = pending(run)
    tries = [desk.decide(approval, user=user) for user in [operator, teammate] * 6]
    results = await asyncio.gather(*tries, return_exceptions=True)

    (winner,) = [each for each in results if isinstance(each, Approval)]
    assert all(winner.decided_by in str(each) for each in results if isinstance(each, Conflict))
    assert sum(isinstance(each, Conflict) for each in results) == 11
    await desk.settle(run)
    assert desk.calls == [("note", "a")]


async def test_parallel_calls_are_decided_separately_in_any_order(desk):
    run = await desk.propose("await note(text='1')", "await note(text='2')", "await note(text='3')")
    first, second, third = pending(run)
    await desk.decide(third)
    assert ((await desk.settle(run)).status, desk.calls) == ("waiting", [("note", "3")])
    await desk.decide(first, False, reason="no")
    await desk.decide(second)
    assert (await desk.settle(run)).status == "completed"
    assert desk.calls == [("note", "3"), ("note", "2")]
    assert ["no" in result for result in told(run)] == [True, False, False]


async def test_a_stale_digest_decides_nothing(desk, operator):
    run = await desk.propose(NOTE)
    with pytest.raises(Conflict, match="changed"):
        await decide_approval(operator, pending(run)[0].pk, Decision(True, "0" * 64))
    assert len(pending(run)) == 1


async def test_a_requester_cannot_decide_their_own_run(desk, requester):
    run = await desk.propose(NOTE, user=requester)
    with pytest.raises(NotPermitted):
        await desk.decide(pending(run)[0], user=requester)


async def test_an_edit_is_what_runs_and_the_model_is_told(desk):
    run = await desk.approve(await desk.propose(NOTE), code="await lookup(key='edited')")
    execution = run.executions.get()
    assert desk.calls == [("lookup", "edited")]
    assert (execution.proposed_code.strip(), execution.summary["tools"][0]["name"]) == (NOTE, "lookup")
    assert "lookup(key='edited')" in told(run)[0]


@pytest.mark.parametrize("edit", [{"code": "await note(wrong=1)"}, {"code": " "}, {"arguments": {}}])
async def test_a_bad_edit_leaves_the_request_pending(desk, edit):
    run = await desk.propose(NOTE)
    with pytest.raises(Invalid):
        await desk.approve(run, **edit)
    assert pending(run)[0].subject.code.strip() == NOTE


async def test_several_approvers_are_needed_and_an_edit_voids_earlier_votes(desk, operator, teammate):
    desk.configure(required_approvals=2)
    run = await desk.approve(await desk.propose(NOTE))
    with pytest.raises(Conflict, match="already approved"):
        await desk.approve(run)
    seen_before_the_edit = pending(run)[0]

    await desk.approve(run, user=teammate, code="await note(text='b')")
    assert (run.status, [vote.by for vote in pending(run)[0].votes]) == ("waiting", ["teammate"])
    with pytest.raises(Conflict):
        await desk.decide(seen_before_the_edit)

    await desk.approve(run)
    assert (desk.calls, run.approvals.get().decided_by) == ([("note", "b")], "teammate, operator")


async def test_an_agent_can_need_someone_other_than_whoever_asked(desk, teammate):
    desk.configure(allow_self_approval=False)
    run = await desk.propose(NOTE)
    with pytest.raises(NotPermitted, match="someone other"):
        await desk.approve(run)
    assert (await desk.approve(run, user=teammate)).status == "completed"


async def test_an_overdue_request_expires_as_a_rejection(desk):
    run = await desk.propose(NOTE)
    run.approvals.update(expires_at=timezone.now() - timedelta(seconds=1))
    (decided,) = await until(lambda: data_of(run, "approval.decided"))
    assert (decided["status"], decided["decided_via"]) == ("rejected", "expiry")
    assert "expired" in told(await desk.settle(run))[0]
    assert desk.calls == []


async def test_an_overdue_request_cannot_be_approved_even_before_the_sweep(desk):
    run = await desk.propose(NOTE)
    (approval,) = pending(run)
    run.approvals.update(expires_at=timezone.now())
    with pytest.raises(Conflict, match="expired"):
        await desk.decide(approval)
