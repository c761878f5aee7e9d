"""Whatever a script does with its results, and however its reads change, only what was allowed is called."""

from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.desk import pending

pytestmark = pytest.mark.slow

PAY = "r = await pay('{customer}', {amount})"
STATEMENTS = [
    PAY,
    "for n in range(3):\n    r = await pay(f'{customer}{{n}}', {amount} + n)",
    "await asyncio.gather(pay('{customer}', {amount}), pay('{customer}', {amount}))",
    # A look-ahead has only a stand-in for `r`, so it may take the other branch.
    "if r['id'] == 'r-a':\n    r = await pay('{customer}', {amount})\nelse:\n    r = await pay('else', 70)",
    "if r['amount'] > 1:\n    r = await pay('{customer}', {amount})",
    "r = await pay(r['id'], {amount})",
    "r = await pay('{customer}', r['amount'])",
    # This file changes at each decision, after the look-ahead has read it.
    "r = await pay('{customer}', {amount} + int(open('/shared/n').read()))",
    "for n in range(int(open('/shared/n').read()) % 3):\n    r = await pay('{customer}', {amount})",
    "open('/shared/log', 'a').write('x')",
]
START = """r = {'id': 'first', 'amount': 2}
async def pay(customer, amount):
    try:
        return await refund(customer=customer, amount=amount)
    except PermissionError:
        return {'id': 'refused', 'amount': 0}
"""
statements = st.builds(
    str.format,
    st.sampled_from(STATEMENTS),
    customer=st.sampled_from("ab"),
    amount=st.sampled_from([10, 49, 60, 900]),
)


@settings(max_examples=25, derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
@given(st.lists(statements, min_size=2, max_size=5), st.randoms(use_true_random=False))
async def test_no_call_is_made_outside_an_approved_row_or_a_policy(desk, bank, script, random):
    if not (desk.folder / "shared").exists():
        desk.mount("shared")
        bank.policy("small", "allow", "amount < 50")
        bank.policy("huge", "deny", "amount > 500")
    counter, log = desk.folder / "shared" / "n", desk.folder / "shared" / "log"
    counter.write_text("1")
    log.write_text("")
    desk.calls.clear()
    approved = Counter()

    run = await desk.run(START + "\n".join(script))
    while requests := pending(run):
        # A look-ahead has just ended. Only calls that are in the ledger have reached the tool.
        assert len(bank.paid) == run.effects.filter(outcome="done").count()
        counter.write_text(str(int(counter.read_text()) + 1))
        calls = requests[0].subject.calls
        kept = [call for call in calls if random.random() < 0.7]
        approved.update((call.arguments["customer"], Decimal(call.arguments["amount"])) for call in kept)
        await desk.decide(requests[0], exclude=[call.index for call in calls if call not in kept])
        await desk.settle(run)

    made = [
        (effect.arguments["customer"], Decimal(effect.arguments["amount"]))
        for effect in run.effects.filter(outcome="done").order_by("id")
    ]
    assert (run.status, run.executions.get().status) == ("completed", "succeeded")
    assert sorted(bank.paid) == sorted(customer for customer, _ in made)
    assert Counter(call for call in made if call[1] >= 50) <= approved
    assert all(amount <= 500 for _, amount in made)
    assert log.read_text() == "x" * script.count(STATEMENTS[-1])
