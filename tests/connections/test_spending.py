from datetime import timedelta

import pytest
from django.contrib.auth.models import Group

from codeact_app.actions import configuration, runs
from codeact_app.configuration import SECTIONS, Entry
from codeact_app.models import GroupBudget, Spending
from codeact_app.runs import spending
from codeact_app.runtime.database import db
from tests.connections.talk import shown
from tests.support.desk import data_of, until
from tests.support.model_server import Reply

MILLION = {"prompt_tokens": 900_000, "completion_tokens": 10_000}  # Costs 1.00.


@pytest.fixture
def kind():
    return "openai-chat"


@pytest.fixture
def live(live, connection):
    connection.input_price, connection.output_price, connection.cached_input_price = 1, 10, 0.1
    connection.context_tokens = 2_000_000
    connection.save()
    return live


async def spend_one(live, server, **options):
    server.script(Reply("Hello", usage=MILLION))
    return await live.propose("unused", **options)


async def test_cached_tokens_cost_their_own_price(live, server):
    server.script(Reply("Hello", usage={"prompt_tokens": 100_000, "prompt_cache_hit_tokens": 95_000}))
    run = await live.propose("unused")
    assert (run.input_tokens, run.cached_tokens, run.cost) == (100_000, 95_000, pytest.approx(0.0145))


async def test_a_cached_history_does_not_use_up_a_prompt_s_tokens_before_its_scripts(live, server):
    live.configure(approval_mode="never_require")
    mostly_cached = {"prompt_tokens": 110_000, "prompt_cache_hit_tokens": 105_000}
    server.script(*[Reply(scripts=["1"], usage=mostly_cached)] * 12, Reply("Finished."))
    assert (await live.propose("unused")).answer == "Finished."


async def test_a_turn_that_is_cut_off_in_a_call_is_charged(live, server):
    server.script(Reply(scripts=["send()"], cut_off=True, usage=MILLION))
    run = await live.propose("unused")
    assert (run.status, run.output_tokens, run.cost, Spending.objects.get().cost) == ("failed", 10_000, 1, 1)


async def test_a_cancelled_turn_is_charged_by_estimate(live, server):
    server.script(Reply("word " * 50, hang_after=40))
    run = await live.start("unused")
    await until(lambda: "".join(shown(run)).count("word") == 40)
    await db(runs.cancel_run, live.operator, run.pk)
    await until(Spending.objects.exists)
    run.refresh_from_db()
    assert run.status == "cancelled" and 40 <= run.output_tokens < 50


async def test_an_agent_s_budget_warns_then_stops_until_it_is_raised(live, server):
    live.configure(monthly_budget=1.2)
    assert data_of(await spend_one(live, server), "model.notice") == []
    [warning] = data_of(await spend_one(live, server), "model.notice")
    assert warning["text"] == f"The agent {live.agent} has used 83% of its monthly budget of 1.20."
    run = await spend_one(live, server)
    assert run.status == "failed" and "used up its monthly budget of 1.20" in run.error
    assert len(server.requests) == 2
    live.configure(monthly_budget=10)
    await db(runs.retry_run, live.operator, run.pk)
    assert (await live.settle(run)).status == "completed"


async def test_a_group_s_budget_stops_its_members_only_and_only_this_month(live, server, admin):
    group = Group.objects.create(name="finance")
    live.operator.groups.add(group)
    GroupBudget.objects.create(group=group, monthly_budget=1)
    (await spend_one(live, server)).delete()
    assert "The group finance has used up" in (await live.propose("unused")).error
    assert (await spend_one(live, server, user=admin)).status == "completed"
    Spending.objects.update(month=(spending.this_month() - timedelta(1)).replace(day=1))
    assert (await spend_one(live, server)).status == "completed"


def test_a_group_s_budget_says_that_it_cannot_count_a_connection_with_no_prices(transactional_db, connection):
    connection.save()
    saved = configuration.save(None, Entry(SECTIONS["groups"], "finance", {"monthly_budget": 5}))
    assert saved.warnings == ["The monthly budget does not count the connection live, which has no prices."]
