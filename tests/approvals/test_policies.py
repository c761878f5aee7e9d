import asyncio

import pytest

from codeact_app.agents.setup import load_setup
from codeact_app.approvals.trial import would_have
from codeact_app.errors import Invalid, NotPermitted
from codeact_app.models import Effect, Policy, Rule
from tests.support.bank import batch, outcomes
from tests.support.desk import pending, printed


def asked(run):
    return {
        each.subject.approvers: [call.arguments["customer"] for call in each.subject.calls]
        for each in pending(run)
    }


def capped(bank, per="day", **cap):
    return bank.policy("small", "allow", "amount < 50", cap={"sum": "amount", "max": 100, "per": per, **cap})


async def test_small_needs_nobody_and_large_needs_finance(desk, bank, teammate, admin):
    bank.policy("small", "allow", "amount < 50")
    bank.policy("large", "ask", "amount > 500", approvers=bank.finance(teammate))
    run = await desk.run(batch(10, 100, 600, 20, 200, 700))
    assert (bank.paid, asked(run)) == (["c1"], {None: ["c2", "c5"], "finance": ["c3", "c6"]})
    ordinary, large = sorted(pending(run), key=lambda each: bool(each.approvers_id))
    for outsider, approve in ((desk.operator, True), (desk.operator, False), (admin, True)):
        with pytest.raises(NotPermitted, match="finance"):
            await desk.decide(large, approve, user=outsider)

    await desk.decide(ordinary)
    await desk.settle(run)
    assert (bank.paid, pending(run)) == (["c1", "c2"], [large])
    await desk.approve(run, user=teammate)
    assert [each.authorised_by for each in run.effects.order_by("id")] == [
        "small",
        "operator",
        "teammate",
    ] * 2


async def test_the_strictest_match_wins_and_a_denial_is_catchable(desk, bank):
    bank.policy("all", "allow")
    bank.policy("never-c2", "deny", "customer == 'c2'")
    run = await desk.run(batch(1, 2, 3, catching=True))
    assert (bank.paid, outcomes(run)) == (["c1", "c3"], ["done", "refused", "done"])
    assert "Denied by the policy never-c2" in printed(run)


@pytest.mark.parametrize("when", ["missing < 50", "amount < 'text'", "1 / 0", "amount <", "[0] * 10**10"])
@pytest.mark.parametrize("then", ["allow", "deny"])
async def test_a_condition_that_fails_asks(desk, bank, when, then):
    bank.tool.approval_mode = "never_require"
    bank.tool.save()
    bank.policy("broken", then, when)
    assert asked(await desk.run(batch(1))) == {None: ["c1"]}


async def test_conditions_are_exact(desk, bank):
    bank.policy("small", "allow", "amount * 3 == 0.3 or amount >= 49.99 and amount <= 49.99")
    run = await desk.run(batch(0.1, 49.99, "49.990000000000001"))
    assert (bank.paid, asked(run)) == (["c1", "c2"], {None: ["c3"]})


async def test_past_a_cap_it_asks_and_a_negative_amount_makes_no_room(desk, bank):
    capped(bank)
    run = await desk.run(batch(40, -40, 40, 20, 1))
    assert (bank.paid, asked(run)) == (["c1", "c2"], {None: ["c3", "c5"]})
    assert {call.why for call in pending(run)[0].subject.calls} == {"cap"}


@pytest.mark.parametrize(("trouble", "paid"), [("refuses", ["c2", "c3"]), ("loses the answer", ["c1", "c2"])])
async def test_a_cap_counts_an_unknown_outcome_and_not_a_failure(desk, bank, trouble, paid):
    capped(bank)
    bank.trouble["c1"] = trouble
    await desk.run(batch(45, 45, 45, catching=True))
    assert bank.paid == paid


@pytest.mark.parametrize(
    ("cap", "paid"), [({"per": "run"}, 4), ({"per": "month"}, 2), ({"by": "customer"}, 4)]
)
async def test_a_cap_is_for_its_period_and_its_group(desk, bank, cap, paid):
    capped(bank, **cap)
    for _ in range(2):
        await desk.run(batch(45, 45))
    assert len(bank.paid) == paid


async def test_respelling_a_customer_does_not_give_a_fresh_cap(desk, bank):
    bank.policy("once", "allow", cap={"max": 1, "per": "day", "by": "customer"})
    await desk.run("for name in ('acme', ' ACME'):\n    await refund(customer=name, amount=1)")
    assert bank.paid == ["acme"]


async def test_a_cap_holds_across_racing_runs(desk, bank):
    capped(bank)
    desk.configure(approval_mode="never_require")
    await asyncio.gather(*(desk.propose(batch(10, 10, 10)) for _ in range(8)))
    assert len(bank.paid) == 10


async def test_no_rule_or_allowance_overrides_a_policy(desk, bank, teammate):
    bank.policy("large", "ask", "amount > 500", approvers=bank.finance(teammate))
    Rule.objects.create(name="refunds", agent=desk.agent).tools.set([bank.tool])
    script = (
        "r = {'id': 'c'}\nfor amount in (1, 2, 600):\n    r = await refund(customer=r['id'], amount=amount)"
    )
    run = await desk.approve(await desk.propose(script), allow_next=10)
    assert (len(bank.paid), [*asked(run)]) == (2, ["finance"])


async def test_a_policy_does_not_allow_a_tool_that_the_summary_did_not_name(desk, bank):
    bank.policy("all", "allow")
    run = await desk.run("await call_tool('dnufer'[::-1], customer='c1', amount=1)")
    assert (bank.paid, pending(run)[0].subject.why) == ([], "not_in_summary")


async def test_a_tool_that_the_summary_did_not_name_cannot_go_round_a_caps_approvers(desk, bank, teammate):
    cap = {"sum": "amount", "max": 100, "per": "day"}
    bank.policy("budget", "allow", cap=cap, approvers=bank.finance(teammate))
    run = await desk.run("await call_tool('dnufer'[::-1], customer='c1', amount=9000)")
    assert asked(run) == {"finance": ["c1"]}


async def test_an_edit_cannot_get_a_call_past_a_policy(desk, bank, teammate):
    bank.policy("large", "ask", "amount > 500", approvers=bank.finance(teammate))
    run = await desk.run(batch(100))
    with pytest.raises(Invalid, match="large"):
        await desk.approve(run, arguments={"customer": "c1", "amount": 9000})
    assert bank.paid == []


@pytest.mark.parametrize(("then", "waiting"), [("deny", {}), ("ask", {"finance": ["c2"]})])
async def test_a_policy_made_while_a_plan_waits_still_applies(desk, bank, teammate, then, waiting):
    run = await desk.run(batch(1, 600, catching=True))
    bank.policy("large", then, "amount > 500", approvers=bank.finance(teammate) if waiting else None)
    await desk.approve(run)
    assert (bank.paid, asked(run)) == (["c1"], waiting)


async def test_a_policy_can_need_two_of_its_group(desk, bank, teammate, admin):
    bank.policy("large", "ask", approvers=bank.finance(teammate, admin), required_approvals=2)
    run = await desk.approve(await desk.run(batch(600)), user=teammate)
    assert bank.paid == []
    await desk.approve(run, user=admin)
    assert bank.paid == ["c1"]


async def test_a_policy_for_another_agent_does_not_apply(desk, bank, make_agent):
    bank.policy("all", "allow", agent=make_agent("other"))
    assert asked(await desk.run(batch(1))) == {None: ["c1"]}


async def test_a_trial_says_what_a_policy_would_have_done(desk, bank):
    await desk.approve(await desk.run(batch(45, 600, 45, 45)))
    policy = Policy(
        name="small", when="amount < 50", then="allow", cap={"sum": "amount", "max": 100, "per": "day"}
    )
    decided = await would_have(load_setup(desk.agent.pk), [policy], list(Effect.objects.order_by("id")))
    assert [getattr(each, "why", "allowed") for each in decided] == [
        "allowed",
        "always_require",
        "allowed",
        "cap",
    ]
