import pytest

from codeact_app.approvals.upkeep import reissue_stale_approvals
from codeact_app.errors import Conflict
from codeact_app.runtime.database import db
from codeact_app.worker import runner
from tests.support.desk import is_idle, pending, until


async def test_a_card_is_issued_again_saying_what_changed(desk):
    run = await desk.propose("print(1)")
    (before,) = pending(run)
    desk.mount("team")
    desk.agent.tools.remove(desk.tools["hang"])
    await db(reissue_stale_approvals)

    (after,) = pending(run)
    assert after.subject.changes == (
        "Tool hang was removed.",
        "Mount /team was added.",
    )
    assert after.digest != before.digest
    assert (await desk.approve(run)).status == "completed"


async def test_deciding_notices_a_change_that_nobody_announced(desk):
    run = await desk.propose("await note(text='a')")
    desk.mount("team")
    with pytest.raises(Conflict, match="issued again"):
        await desk.approve(run)
    assert (len(pending(run)), desk.calls) == (1, [])


@pytest.mark.parametrize("paused", [False, True])
async def test_a_change_between_approval_and_execution_asks_again(desk, paused, monkeypatch):
    run = await desk.propose("await send(to='a')" if paused else "await note(text='a')")
    if paused:
        await desk.approve(run)
    await until(is_idle)
    with monkeypatch.context() as patch:
        patch.setattr(runner, "accepting", False)
        await desk.decide(pending(run)[0])
        desk.mount("team")
    await desk.settle(run)

    assert (pending(run)[0].subject.changes, desk.calls) == (("Mount /team was added.",), [])
    assert ((await desk.approve(run)).status, len(desk.calls)) == ("completed", 1)


async def test_an_allowance_lapses_when_the_capabilities_change(desk):
    desk.tools["note"].approval_mode = "always_require"
    desk.tools["note"].save()
    run = await desk.run("await note(text=await send(to='a'))\nawait send(to='b')")
    await desk.approve(run, allow_next=5)
    desk.mount("team")
    await db(reissue_stale_approvals)
    await desk.approve(run)
    assert pending(run)[0].subject.arguments["to"] == "b"


async def test_other_changes_leave_the_card_alone(desk):
    run = await desk.propose("print(1)")
    before = pending(run)
    desk.configure(instructions="Be brief.")
    await db(reissue_stale_approvals)
    assert pending(run) == before
