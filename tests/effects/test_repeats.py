import asyncio

import pytest

from codeact_app.access import tokens
from codeact_app.actions import clients, people, runs
from codeact_app.agents.setup import load_setup
from codeact_app.errors import Conflict
from codeact_app.models import Rule, Run
from codeact_app.runs import wire
from codeact_app.runtime.database import db
from tests.support.bank import batch, outcomes
from tests.support.desk import pending, printed, told

FOUR = batch(10, 20, 30, 40)


def earlier(run):
    return [call.earlier for approval in pending(run) for call in approval.subject.calls]


@pytest.fixture
def half_done(desk, bank):
    async def run(trouble="refuses", script=FOUR):
        bank.trouble["c3"] = trouble
        return await desk.approve(await desk.run(script))

    return run


async def test_the_model_is_told_what_a_failed_script_did(half_done):
    run = await half_done()
    assert outcomes(run) == ["done", "done", "failed"]
    assert "refund: 2 happened" in told(run)[0] and '"customer": "c2"' in told(run)[0]


async def test_sending_a_half_done_batch_again_pays_each_customer_once(desk, bank, half_done):
    run = await bank.send_again(await half_done(), FOUR)
    assert earlier(run) == ["done", "done", None, None]
    assert pending(run)[0].subject.totals == {"refund": {"amount": "70.00"}}
    await desk.approve(run)
    assert bank.paid == ["c1", "c2", "c3", "c4"]
    assert outcomes(run)[3:] == ["skipped", "skipped", "done", "done"]
    assert printed(run) == "['r-c1', 'r-c2', 'r-c3', 'r-c4']\n"


async def test_a_script_that_caught_its_errors_counts_as_unfinished(bank, half_done):
    script = batch(10, 20, 30, 40, catching=True)
    run = await half_done(script=script)
    assert "1 failed" in told(run)[0]
    assert earlier(await bank.send_again(run, script)) == ["done", "done", None, "done"]


async def test_a_third_attempt_knows_of_both_earlier_ones(desk, bank, half_done):
    run = await bank.send_again(await half_done(), FOUR)
    bank.trouble["c4"] = "refuses"
    await bank.send_again(await desk.approve(run), FOUR)
    assert earlier(run) == ["done", "done", "done", None]
    await desk.approve(run)
    assert bank.paid == ["c1", "c2", "c3", "c4"]


async def test_a_skipped_call_gets_the_very_value_and_numbers_may_be_spelt_otherwise(desk, bank, half_done):
    script = "print(repr((await refund(customer='c1', amount='10.00'))['amount']))"
    run = await desk.approve(await bank.send_again(await half_done(), script))
    assert (printed(run), bank.paid) == ("Decimal('10')\n", ["c1", "c2"])


async def test_a_loop_that_reads_its_results_gets_past_an_unknown_that_happened(desk, bank, half_done):
    run = await bank.send_again(await half_done("loses the answer"), FOUR)
    await desk.approve(run, happened=[3])
    assert (printed(run), bank.paid) == ("['r-c1', 'r-c2', None, 'r-c4']\n", ["c1", "c2", "c3", "c4"])


async def test_a_function_of_an_earlier_script_gets_a_whole_plan_and_a_blank_result(desk, bank):
    bank.trouble["c1"] = "loses the answer"
    run = await desk.run("async def pay(n):\n    return (await refund(customer=f'c{n}', amount=1))['id']")
    script = "print([await pay(n) for n in (1, 2, 3)])"
    assert earlier(await bank.send_again(run, script)) == [None] * 3
    await bank.send_again(await desk.approve(run), script)
    await desk.approve(run, happened=[1])
    assert (printed(run), bank.paid) == ("[None, 'r-c2', 'r-c3']\n", ["c1", "c2", "c3"])


async def test_it_also_gets_past_one_that_was_the_tools_first_call(desk, bank):
    bank.trouble["c1"] = "loses the answer"
    run = await bank.send_again(await desk.approve(await desk.run(FOUR)), FOUR)
    await desk.approve(run, happened=[1])
    assert (printed(run), bank.paid) == ("[None, 'r-c2', 'r-c3', 'r-c4']\n", ["c1", "c2", "c3", "c4"])


@pytest.mark.parametrize(
    ("choice", "third", "paid"),
    [
        ({}, "refused", ["c1", "c2", "c3"]),
        ({"happened": [3]}, "skipped", ["c1", "c2", "c3"]),
        ({"repeat": [3]}, "done", ["c1", "c2", "c3", "c3"]),
    ],
)
async def test_a_person_settles_an_unknown_outcome(desk, bank, half_done, choice, third, paid):
    script = batch(10, 20, 30)
    run = await bank.send_again(await half_done("loses the answer", script), script)
    assert earlier(run) == ["done", "done", "unknown"]
    await desk.approve(run, **choice)
    assert (outcomes(run)[-1], bank.paid) == (third, paid)


async def test_only_an_effect_that_is_tried_again_keeps_its_idempotency_key(desk, bank, half_done):
    run = await bank.send_again(await half_done("loses the answer"), FOUR)
    await desk.approve(run, repeat=[1, 3])
    keys = list(zip(bank.paid, bank.keys, strict=True))
    assert [len({key for each, key in keys if each == customer}) for customer in ("c1", "c3")] == [2, 1]
    assert bank.paid.count("c3") == 2 and len(set(bank.keys)) == 5


async def test_one_earlier_call_matches_one_later_call(bank, half_done):
    twice = "for n in (1, 2):\n    await refund(customer='c1', amount=10)"
    assert earlier(await bank.send_again(await half_done(), twice)) == ["done", None]


async def test_a_call_that_a_reviewer_edited_is_a_repeat_as_the_script_wrote_it(desk, bank):
    bank.trouble["c3"] = "refuses"
    run = await desk.approve(await desk.run(FOUR), edits={2: {"customer": "c2", "amount": 19}})
    assert earlier(await bank.send_again(run, FOUR)) == ["done", "done", None, None]


async def test_a_run_that_is_started_again_knows_what_the_first_did(desk, bank, half_done):
    first = await half_done()
    second = await desk.settle(await db(runs.run_again, desk.operator, first.pk))
    await db(runs.cancel_run, desk.operator, second.pk)
    third = await desk.approve(await desk.settle(await db(runs.run_again, desk.operator, second.pk)))
    assert earlier(third) == ["done", "done", None, None]


async def started_again(desk, run):
    return await desk.approve(await desk.settle(await db(runs.run_again, desk.operator, run.pk)))


async def test_a_batch_that_another_attempt_finished_is_not_paid_again_from_the_first(desk, bank, half_done):
    first = await half_done()
    second = await desk.approve(await started_again(desk, first))
    assert earlier(await started_again(desk, first)) == ["done"] * 4
    assert earlier(await bank.send_again(first, FOUR)) == ["done"] * 4
    assert earlier(await started_again(desk, second)) == [None] * 4  # Of finished work, and so on purpose.


@pytest.mark.parametrize("other", ["follow-up", "run again"])
async def test_a_plan_that_waited_while_another_attempt_paid_pays_nobody(desk, bank, half_done, other):
    first = await half_done()
    waiting = await started_again(desk, first)
    await desk.approve(
        await (started_again(desk, first) if other == "run again" else bank.send_again(first, FOUR))
    )
    await desk.approve(waiting)
    assert (earlier(waiting), bank.paid) == (["done", "done"], ["c1", "c2", "c3", "c4"])


async def test_of_two_attempts_that_are_approved_together_one_pays(desk, bank, half_done, teammate):
    first = await half_done()
    attempts = [await started_again(desk, first) for _ in range(2)]
    bank.trouble["c3"] = "is slow"
    people = zip(attempts, (desk.operator, teammate), strict=True)
    answers = await asyncio.gather(
        *(desk.decide(pending(run)[0], user=person) for run, person in people), return_exceptions=True
    )
    statuses = [(await desk.settle(run)).status for run in attempts]
    assert (bank.paid, sorted(statuses)) == (["c1", "c2", "c3", "c4"], ["completed", "waiting"])
    late = statuses.index("waiting")
    assert isinstance(answers[late], Conflict) and "Another attempt" in str(answers[late])
    assert earlier(await desk.approve(attempts[late])) == ["done", "done"]


async def test_a_card_warns_of_earlier_calls_that_differ_by_a_new_reference(bank, half_done):
    run = await half_done()
    assert pending(await bank.send_again(run, FOUR))[0].subject.unmatched == 0
    await bank.desk.reject(run)
    (plan,) = pending(await bank.send_again(run, FOUR.replace("c{n}", "c{n} ref 2")))
    assert wire.approval_json(plan)["unmatched"] == 2


@pytest.fixture
def send_as_client(desk):
    client = tokens.client_for_token(people.create_token(None, desk.operator, "Editor", scope="mcp"))

    async def send(script):
        sent = await clients.send_script(client, load_setup(desk.agent.pk), script, None)
        return await desk.approve(await desk.settle(Run.objects.get(pk=sent.run_id)))

    return send


async def test_a_clients_third_attempt_knows_what_its_first_did(desk, bank, send_as_client):
    for _ in range(3):
        bank.trouble["c2"] = "refuses"
        await desk.approve(await send_as_client(batch(10, 20, catching=True)))
    assert bank.paid == ["c1"]


async def test_a_clients_new_script_knows_what_a_cancelled_one_did(desk, bank, send_as_client):
    more = "await refund(customer=ids[0], amount=1)"
    first = await desk.approve(await send_as_client(batch(10, 20, then=more)))
    await db(runs.cancel_run, desk.operator, first.pk)
    assert earlier(await send_as_client(FOUR)) == ["done", "done", None, None]


async def test_an_identical_effect_of_another_run_is_pointed_out(desk, half_done):
    first = await half_done()
    (plan,) = pending(await desk.run(FOUR))
    assert [(call.earlier, call.elsewhere) for call in plan.subject.calls] == [
        (None, first.pk),
        (None, first.pk),
        (None, None),
        (None, None),
    ]


@pytest.mark.parametrize("script", [FOUR, batch(10)])
async def test_a_request_is_issued_again_if_another_run_makes_its_calls_while_it_waits(desk, bank, script):
    waiting = await desk.run(script)
    (stale,) = pending(waiting)
    other = await desk.approve(await desk.run(script))
    with pytest.raises(Conflict, match="Another script has made some of the same calls"):
        await desk.decide(stale, recheck=True)
    assert outcomes(waiting) == []
    (fresh,) = pending(waiting)
    assert {call.elsewhere for call in fresh.subject.calls} == {other.pk}
    assert outcomes(await desk.approve(waiting, recheck=True)) == outcomes(other)


async def test_nothing_but_a_person_passes_a_repeat(desk, bank):
    bank.tool.approval_mode = "never_require"
    bank.tool.save()
    bank.policy("anything", "allow")
    Rule.objects.create(name="refunds", agent=desk.agent).tools.set([bank.tool])
    bank.trouble["c3"] = "refuses"
    run = await desk.follow_up(await desk.propose(FOUR), FOUR)
    assert (earlier(run), bank.paid) == (["done", "done"], ["c1", "c2"])
    await desk.approve(run)
    assert bank.paid == ["c1", "c2", "c3", "c4"]


async def test_a_script_that_finished_leaves_no_repeats(desk, bank):
    run = await desk.approve(await desk.run(FOUR))
    assert earlier(await bank.send_again(run, FOUR)) == [None] * 4


async def test_past_effects_gives_a_script_the_runs_ledger(desk, bank, half_done):
    script = (
        "await note(text='x')\n"
        "refunds = await past_effects(tool='refund')\n"
        "print([(e['arguments']['customer'], e['outcome'], e['result']) for e in refunds[1:]])\n"
        "print(len(await past_effects()))"
    )
    run = await bank.send_again(await half_done(), script)
    assert (
        printed(run)
        == "[('c2', 'done', {'id': 'r-c2', 'amount': Decimal('20')}), ('c3', 'failed', None)]\n4\n"
    )
