"""A script that comes with its prompt goes the same way as a model's, and no model is asked."""

import pytest

from codeact_app.actions import runs
from codeact_app.errors import Conflict
from codeact_app.models.runs import Supplied
from codeact_app.runtime.database import db
from tests.support.bank import batch
from tests.support.desk import data_of, pending


@pytest.fixture
def supply(desk):
    async def start(code):
        supplied = Supplied(driver="client", name="editor", code=code)
        run = await db(runs.start_run, desk.operator, desk.agent.name, "A script", supplied=supplied)
        return await desk.settle(run)

    return start


async def test_it_needs_no_connection_and_is_approved_like_any_other(desk, supply):
    desk.configure(connection=None)
    run = await supply("print(await lookup(key='a'))")
    assert (pending(run)[0].kind, desk.calls) == ("code", [])
    await desk.approve(run)
    assert (run.status, run.answer.strip(), data_of(run, "message.completed")) == ("completed", "A", [])
    with pytest.raises(Conflict, match="no model"):
        await desk.follow_up(run, "print(1)")


async def test_one_that_fails_its_check_fails_the_run_with_the_reason(supply):
    run = await supply("await lookup(wrong=1)")
    assert (run.status, "wrong" in run.error) == ("failed", True)


@pytest.mark.parametrize("again", [runs.retry_run, runs.run_again])
async def test_trying_a_failed_one_again_repeats_no_effect(desk, bank, supply, again):
    bank.trouble["c2"] = "refuses"
    run = await desk.approve(await desk.approve(await supply(batch(1, 2, 3))))
    assert (run.status, "1 happened" in run.error) == ("failed", True)
    run = await desk.settle(await db(again, desk.operator, run.pk))
    await desk.approve(await desk.approve(run))
    assert (run.status, run.driver, bank.paid) == ("completed", "client", ["c1", "c2", "c3"])


async def test_its_answer_counts_the_calls_and_holds_no_advice_for_a_model(desk, bank, supply):
    run = await desk.approve(await desk.approve(await supply(batch(1, 2, catching=True))), exclude=[2])
    assert run.answer.endswith("Its changing calls: 1 happened, 1 refused. Its receipt lists them.")


async def test_a_follow_up_hands_the_run_to_the_model(desk, supply):
    run = await desk.approve(await supply("1 / 0"))
    await desk.approve(await desk.follow_up(run, "print('mended')"))
    assert (run.status, run.driver) == ("completed", "model")
    assert [each.data["role"] for each in run.messages.order_by("id")][:3] == ["user", "assistant", "user"]
