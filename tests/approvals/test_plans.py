import pytest

from codeact_app.actions import runs
from codeact_app.errors import Conflict, Invalid
from codeact_app.models import Tool
from codeact_app.runs import receipts, wire
from codeact_app.runtime.database import db
from codeact_app.worker import look_ahead
from tests.support.bank import batch, outcomes
from tests.support.desk import pending, printed, told, until

GATHER = "print(await asyncio.gather(*[refund(customer=f'c{n}', amount=n + 0.1) for n in (1, 2, 3)]))"
# What a customer gets depends on the last answer, which a look-ahead cannot know.
CHAINED = "r = {'id': 'c'}\nfor n in range(5):\n    r = await refund(customer=r['id'], amount=1)"


async def test_a_loop_that_uses_its_results_is_one_plan_with_an_exact_total(desk, bank):
    run = await desk.run(batch(0.1, 0.2, 1234.2))
    (plan,) = map(wire.approval_json, pending(run))
    assert (plan["kind"], plan["complete"], plan["approvers"]) == ("plan", True, None)
    assert plan["totals"] == {"refund": {"amount": "1234.50"}}
    assert [(call["index"], call["arguments"]["customer"], call["earlier"]) for call in plan["calls"]] == [
        (1, "c1", None),
        (2, "c2", None),
        (3, "c3", None),
    ]
    assert (bank.paid, outcomes(run)) == ([], [])

    await desk.approve(run)
    assert (run.status, bank.paid, printed(run)) == (
        "completed",
        ["c1", "c2", "c3"],
        "['r-c1', 'r-c2', 'r-c3']\n",
    )
    assert {(each.outcome, each.authorised_via, each.authorised_by) for each in run.effects.all()} == {
        ("done", "person", "operator")
    }


async def test_a_gather_is_one_plan(desk, bank):
    run = await desk.run(GATHER)
    assert [each.subject.totals for each in pending(run)] == [{"refund": {"amount": "6.30"}}]
    await desk.approve(run)
    assert (run.status, sorted(bank.paid)) == ("completed", ["c1", "c2", "c3"])


@pytest.mark.parametrize(
    ("third", "totals"),
    [("EUR", {"EUR": "503.75"}), ("JPY", {"EUR": "3.75", "JPY": "500.00"})],
)
async def test_totals_keep_currencies_apart(desk, third, totals):
    config = {"method": "POST", "url": "https://shop.example.com/pay"}
    config["parameters"] = [{"name": "amount"}, {"name": "currency"}]
    desk.agent.tools.add(Tool.objects.create(name="pay", kind="http", config=config))
    rows = [("1.25", "EUR"), ("2.50", "EUR"), ("500", third)]
    run = await desk.run(f"for amount, currency in {rows}:\n    await pay(amount=amount, currency=currency)")
    wanted = {currency: {"pay": {"amount": total}} for currency, total in totals.items()}
    assert wire.approval_json(pending(run)[0])["totals_by_currency"] == wanted


async def test_one_call_stays_a_call(desk, bank):
    (call,) = map(wire.approval_json, pending(await desk.run(batch(5))))
    assert (call["kind"], call["tool"], call["earlier"], call["complete"]) == ("call", "refund", None, True)


async def test_a_row_that_is_left_out_raises_and_is_on_record(desk, bank):
    run = await desk.run(batch(1, 2, 3, catching=True))
    assert not any(call.stops for call in pending(run)[0].subject.calls)
    await desk.approve(run, exclude=[2], reason="Paid by hand")
    assert (bank.paid, outcomes(run)) == (["c1", "c3"], ["done", "refused", "done"])
    assert "Paid by hand" in printed(run)
    assert "1 refused" in told(run)[0]
    refused = receipts.run_receipt(run)["executions"][0]["calls"][1]
    assert (refused["status"], refused["arguments"]["customer"]) == ("refused", "c2")


async def test_the_reviewer_is_warned_where_leaving_a_row_out_stops_the_loop(desk, bank):
    run = await desk.run(batch(1, 2, 3))
    assert all(call.stops for call in pending(run)[0].subject.calls)
    await desk.approve(run, exclude=[2])
    assert bank.paid == ["c1"]


async def test_a_rejected_plan_refuses_every_row_without_asking_again(desk, bank):
    run = await desk.reject(await desk.run(batch(1, 2, 3, catching=True)), "Wrong month")
    assert (run.status, bank.paid, outcomes(run)) == ("completed", [], ["refused"] * 3)


async def test_edited_rows_are_what_is_sent(desk, bank):
    run = await desk.run(batch(1, 2, 3))
    with pytest.raises(Invalid, match="Call 2"):
        await desk.approve(run, edits={2: {"customer": "c2", "amount": "much"}})
    plan = await desk.decide(pending(run)[0], edits={2: {"customer": "other", "amount": 20}})
    await desk.settle(run)
    assert (bank.paid, plan.subject.totals) == (["c1", "other", "c3"], {"refund": {"amount": "24.00"}})
    assert "refund(customer='other', amount='20')" in told(run)[0]


@pytest.mark.parametrize(
    "choices",
    [{"exclude": [9]}, {"repeat": [1]}, {"happened": [1]}, {"allow_next": 5}, {"arguments": {"amount": 1}}],
)
async def test_a_choice_that_does_not_fit_the_plan_decides_nothing(desk, bank, choices):
    run = await desk.run(batch(1, 2))
    with pytest.raises(Invalid):
        await desk.approve(run, **choices)
    assert (len(pending(run)), bank.paid) == (1, [])


async def test_any_approver_can_leave_a_row_out(desk, bank, teammate):
    run = await desk.run(batch(1, 2, 3, catching=True))
    desk.configure(required_approvals=2)
    (plan,) = pending(run)
    await desk.decide(plan, exclude=[1])
    with pytest.raises(Conflict):
        await desk.decide(plan)
    await desk.approve(run, user=teammate, exclude=[3])
    assert bank.paid == ["c2"]


async def test_a_row_is_used_once_even_across_a_pause(desk, bank):
    folder = desk.mount("shared", "read-only")
    (folder / "more").write_text("")
    again = (
        "if open('/shared/more').read():\n    for n in (1, 2):\n        await refund(customer='c1', amount=1)"
    )
    run = await desk.run(batch(1, 2, then=again))
    (folder / "more").write_text("yes")
    await desk.approve(run)
    assert (bank.paid, run.status) == (["c1", "c2"], "waiting")
    await desk.reject(run)
    assert bank.paid == ["c1", "c2"]


async def test_calls_that_differ_from_the_plan_ask_again(desk, bank):
    folder = desk.mount("shared", "read-only")
    (folder / "amount").write_text("1")
    loop = "for n in range(3):\n    await refund(customer=f'c{n}', amount=open('/shared/amount').read())"
    run = await desk.run(loop)
    (folder / "amount").write_text("1000")
    await desk.approve(run)
    (second,) = pending(run)
    assert (bank.paid, second.subject.totals) == (["c0"], {"refund": {"amount": "2000.00"}})
    assert not second.subject.complete


IN_LOOP = "for n in range(3):\n    await refund(customer=f'c{n} {%s}', amount=1)"


@pytest.mark.parametrize(
    ("script", "complete"),
    [
        (IN_LOOP % "datetime.now()", False),
        ("def stamp():\n    return time.time()\n" + IN_LOOP % "stamp()", False),
        ("now = datetime.now()\n" + IN_LOOP % "now", True),
        (IN_LOOP % "uuid.uuid4()" + "\n    print(datetime.now())", True),
    ],
)
async def test_a_plan_is_complete_only_if_the_clock_cannot_change_it(desk, bank, script, complete):
    run = await desk.run(f"import time, uuid\nfrom datetime import datetime\n{script}")
    assert pending(run)[0].subject.complete == complete
    await desk.approve(run, allow_next=0 if complete else 2)
    assert (run.status, len(bank.paid)) == ("completed", 3)


async def test_a_look_ahead_that_breaks_leaves_the_script_waiting(desk, bank, monkeypatch):
    monkeypatch.setattr(look_ahead._Scout, "review_call", None)
    run = await desk.run(batch(1))
    assert "internal error" in pending(run)[0].subject.stopped
    await desk.approve(run)
    assert (run.status, bank.paid) == ("completed", ["c1"])


async def test_an_allowance_covers_that_many_calls_that_no_plan_could_show(desk, bank):
    run = await desk.run(CHAINED)
    assert not pending(run)[0].subject.complete and pending(run)[0].subject.stopped
    await desk.approve(run, allow_next=2)
    assert (len(bank.paid), run.status) == (3, "waiting")
    assert [each.authorised_via for each in run.effects.order_by("id")] == [
        "person",
        "allowance",
        "allowance",
    ]


async def test_a_plan_too_long_for_one_card_goes_on_in_the_next(desk, bank, monkeypatch):
    monkeypatch.setattr(look_ahead, "MAX_ROWS", 2)
    run = await desk.run(GATHER)
    assert [(len(each.subject.calls), each.subject.complete) for each in pending(run)] == [(2, False)]
    await desk.approve(await desk.approve(run))
    assert (run.status, sorted(bank.paid)) == ("completed", ["c1", "c2", "c3"])


async def test_a_look_ahead_really_reads_and_changes_nothing(desk, bank):
    folder = desk.mount("shared")
    after = "await note(text=await lookup(key='k'))\nopen('/shared/' + str(len(ids)), 'w').write('x')"
    run = await desk.run(batch(1, 2, then=after))
    (plan,) = pending(run)
    assert (desk.calls, [*folder.iterdir()]) == ([("lookup", "k")], [])
    assert ([(file.effect, file.path) for file in plan.subject.files], plan.subject.others) == (
        [("write", "/shared/2")],
        1,
    )
    assert [call["tool"] for call in receipts.run_receipt(run)["executions"][0]["trial_calls"]] == ["lookup"]
    await desk.approve(run)
    assert (run.status, (folder / "2").read_text()) == ("completed", "x")


async def test_cancel_stops_between_rows(desk, bank):
    bank.trouble["c2"] = "is slow"
    run = await desk.run(batch(1, 2, 3))
    await desk.decide(pending(run)[0])
    await until(lambda: "c2" in bank.paid)
    await db(runs.cancel_run, desk.operator, run.pk)
    await until(lambda: outcomes(run) == ["done", "done"])
    await until(lambda: not run.executions.get().unsalvaged)
    assert bank.paid == ["c1", "c2"]
