from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from codeact_app.effects import amounts
from dashboard.timeline.plan_table import PlanTable
from dashboard.timeline.plans import FATES, Plan


def approval(*calls, **fields):
    rows = [
        {"index": index, "tool": "pay", "earlier": None, "arguments": {}} | call
        for index, call in enumerate(calls, start=1)
    ]
    return {"status": "pending", "calls": rows, "totals": {}} | fields


def plan_of(*arguments):
    return Plan(approval(*({"arguments": each} for each in arguments)))


def test_currencies_are_kept_apart_and_identifiers_and_codes_are_not_added_up():
    plan = plan_of(
        *(
            {"order_id": 7, "zip": "10115", "amount": amount, "currency": currency}
            for amount, currency in [(0.1, "EUR"), ("1200.2", "EUR"), (500, "JPY")]
        )
    )
    assert [(each.argument, each.currency, each.amount) for each in plan.totals] == [
        ("amount", "EUR", "1,200.30"),
        ("amount", "JPY", "500.00"),
    ]


def test_numbers_sort_by_value_and_are_found_as_they_are_shown():
    plan = plan_of({"amount": 1000.5}, {"amount": 9}, {"amount": None}, {"amount": "10.0"})
    assert [row.index for row in PlanTable(plan, sort="-amount").matching] == [1, 4, 2, 3]
    assert [row.index for row in PlanTable(plan, search="1,000.50").matching] == [1]


ROWS = st.tuples(
    st.decimals(-(10**12), 10**12, places=2),
    st.sampled_from(
        [
            *((None, choice) for choice in ("", "exclude")),
            *(("done", choice) for choice in ("", "exclude", "repeat")),
            *(("unknown", choice) for choice in ("", "exclude", "repeat", "happened")),
        ]
    ),
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(ROWS, min_size=2, max_size=12), st.sampled_from(["", "1", "-"]))
def test_the_total_is_that_of_the_calls_to_be_made_and_each_is_shown_or_counted_as_hidden(rows, search):
    calls = [{"arguments": {"amount": float(amount)}, "earlier": earlier} for amount, (earlier, _) in rows]
    plan = Plan(approval(*calls), {index: choice for index, (_, (_, choice)) in enumerate(rows, start=1)})
    made = [amount for amount, state in rows if state == (None, "") or state[1] == "repeat"]

    assert [amounts.number(total.amount.replace(",", "")) for total in plan.totals] == [
        sum(made, Decimal(0))
    ] * bool(made)
    assert sum(plan.counts[fate] for fate in FATES) == len(rows)
    table = PlanTable(plan, search)
    assert sum(row.made for row in table.matching) + table.hidden_but_made == len(made)
