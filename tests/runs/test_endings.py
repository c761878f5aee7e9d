"""Cancel, retry, budgets and failures."""

import asyncio
from datetime import timedelta

import pytest
from django.utils import timezone

from codeact_app.actions import runs
from codeact_app.errors import Conflict
from codeact_app.models import Run
from codeact_app.runs.receipts import run_receipt
from codeact_app.runtime.database import db
from codeact_app.worker import housekeeping, runner
from tests.support.desk import is_idle, pending, printed, told, until

pytestmark = pytest.mark.slow

HANGING = "await note(text='done')\nopen('/output/part.txt', 'w').write('part')\nawait hang()"


async def start_hanging(desk):
    run = await desk.propose(HANGING)
    await desk.decide(pending(run)[0])
    await until(lambda: ("hang", None) in desk.calls)
    return run


async def test_cancel_closes_pending_approvals_and_a_follow_up_works(desk, operator):
    run = await desk.propose("await note(text='a')")
    (approval,) = pending(run)
    assert (await db(runs.cancel_run, operator, run.pk)).status == "cancelled"
    with pytest.raises(Conflict):
        await desk.decide(approval)
    await desk.approve(await desk.follow_up(run, "print(2)"))
    assert (run.status, desk.calls) == ("completed", [])
    assert "did not run" in told(run)[0]


async def test_cancel_stops_a_spinning_script(desk, operator):
    run = await desk.propose("print('spinning')\nwhile True: pass")
    await desk.decide(pending(run)[0])
    await until(lambda: printed(run))
    await db(runs.cancel_run, operator, run.pk)
    await until(is_idle, seconds=5)
    assert run.executions.get().status == "cancelled"


async def test_a_cancelled_script_keeps_its_files_and_its_account(desk, operator):
    run = await start_hanging(desk)
    await db(runs.cancel_run, operator, run.pk)
    await until(is_idle)
    (receipt,) = run_receipt(run)["executions"]
    assert [(file["path"], file["size"]) for file in receipt["files"]] == [("/output/part.txt", 4)]
    assert [(call["tool"], call["status"]) for call in receipt["calls"]] == [
        ("note", "succeeded"),
        ("hang", "started"),
    ]


async def test_a_script_cut_off_by_a_stop_is_interrupted_and_a_retry_tells_the_model(desk, operator):
    run = await start_hanging(desk)
    await runner.drain(0)
    runner.accepting = True
    await desk.settle(run)

    assert (run.status, run.artifacts.get().path) == ("failed", "/output/part.txt")
    for known in (
        "interrupted",
        "1 happened, 1 may have happened",
        "part.txt",
    ):
        assert known in run.error
    await db(runs.retry_run, operator, run.pk)
    assert ((await desk.settle(run)).status, len(desk.calls)) == ("completed", 2)
    assert "hang: 1 may have happened" in told(run)[0]


async def test_a_missing_mount_fails_the_run_and_a_retry_goes_on(desk, operator):
    folder = desk.mount("team")
    run = await desk.propose("await note(text='a')", "await note(text='b')")
    folder.rmdir()
    await desk.decide(pending(run)[0])
    assert ((await desk.settle(run)).status, pending(run)) == ("failed", [])
    assert "team" in run.error

    folder.mkdir()
    await db(runs.retry_run, operator, run.pk)
    assert ((await desk.settle(run)).status, desk.calls) == ("waiting", [("note", "a")])
    assert (await desk.approve(run)).status == "completed"


async def test_actions_in_the_wrong_state_are_conflicts(desk, operator):
    run = await desk.propose("print(1)")
    for action, *arguments in [(runs.retry_run,), (runs.continue_run, "More")]:
        with pytest.raises(Conflict):
            await db(action, operator, run.pk, *arguments)
    await desk.approve(run)
    with pytest.raises(Conflict):
        await db(runs.cancel_run, operator, run.pk)


async def test_the_execution_budget_counts_failed_checks_and_starts_again_with_a_follow_up(desk):
    desk.configure(max_executions=2, approval_mode="never_require")
    run = await desk.propose("import pandas", "await note(text='a')", "await note(text='b')")
    assert (run.status, desk.calls) == ("failed", [("note", "a")])
    assert "budget of 2 executions" in run.error
    assert (await desk.follow_up(run, "print(1)")).status == "completed"


async def test_active_time_counts_across_a_pause_but_not_during_it(desk):
    desk.configure(max_active_seconds=30)
    run = await desk.run("await send(to='a')\nawait hang()")
    type(run).objects.update(active_seconds=29.5)
    await desk.approve(run)
    assert (run.status, run.executions.get().status) == ("failed", "interrupted")
    assert "30 seconds of active time" in run.error


async def test_active_time_includes_a_step_that_was_cancelled(desk, operator):
    run = await start_hanging(desk)
    await housekeeping.renew_leases()
    before = Run.objects.get().active_seconds
    await asyncio.sleep(0.3)
    assert (await db(runs.cancel_run, operator, run.pk)).active_seconds >= before + 0.3


async def test_active_time_includes_a_dead_workers_step_but_not_the_outage(desk):
    run = await desk.propose("print(1)")
    started = timezone.now() - timedelta(days=1)
    Run.objects.update(
        status="running", active_seconds=0, status_at=started, heartbeat_at=started + timedelta(seconds=60)
    )
    assert 60 <= (await desk.settle(run)).active_seconds < 90


async def test_the_token_budget_stops_the_next_model_call(desk):
    desk.configure(max_tokens=100)
    run = await desk.propose("print(1)")
    type(run).objects.update(input_tokens=100)
    assert "budget of 100 tokens" in (await desk.approve(run)).error


async def test_deleting_the_agent_fails_the_run_with_the_cause(desk):
    run = await desk.propose("print(1)")
    desk.agent.delete()
    assert "agent was deleted" in (await desk.approve(run)).error
