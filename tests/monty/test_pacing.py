import asyncio
import threading
from decimal import Decimal

import pytest

from codeact_app.effects import amounts, ledger
from codeact_app.monty import pacing
from codeact_app.monty.execution import tables
from codeact_app.monty.schema import sizes
from codeact_app.monty.schema.conversion import to_sandbox
from codeact_app.monty.schema.rendering import to_json
from codeact_app.tools.limits import weigh

PASSES = {
    "size": lambda value: sizes.check_size([value]),
    "weight": lambda value: weigh(value, 10**9),
    "for the script": to_sandbox,
    "as JSON": to_json,
    "exact": lambda value: amounts.exact({"a": value}, {}),
    "fingerprint": lambda value: ledger.fingerprint("tool", {"a": value}),
    "stored": ledger.encoded,
}
SHAPES = {
    "flat": [0.5] * 10_000,
    "rows": [{"a": 1, "b": "x"}] * 2500,
    "nested": [[[0.5] * 22] * 22] * 22,
    "keyed": dict.fromkeys(map(str, range(10_000)), 1),
}


@pytest.fixture
def rests(monkeypatch):
    rests = []
    monkeypatch.setattr(pacing, "_TURN_SECS", -1)
    monkeypatch.setattr(pacing, "_rest", rests.append)
    return rests


@pytest.mark.parametrize("work", [tables.converted, tables.packed])
async def test_work_on_a_large_table_can_rest_often_and_gives_the_same(work, rests):
    result = {"rows": SHAPES["rows"]}
    assert await pacing.off_the_loop(work, result) == work(result)
    assert len(rests) >= 10


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", PASSES)
async def test_each_pass_over_a_large_value_can_rest_often_and_gives_the_same(name, shape, rests):
    on_the_loop = PASSES[name](SHAPES[shape])
    assert not rests
    assert await pacing.off_the_loop(PASSES[name], SHAPES[shape]) == on_the_loop
    assert len(rests) >= 10


async def test_short_work_does_not_wait_for_long_work_to_end():
    began, done = threading.Event(), threading.Event()

    def long_work():
        began.set()
        while not done.is_set():
            pacing.give_way()

    long = asyncio.create_task(pacing.off_the_loop(long_work))
    try:
        await asyncio.to_thread(began.wait)
        assert await asyncio.wait_for(pacing.off_the_loop(str, Decimal(1)), 30) == "1"
    finally:
        done.set()
        await long


async def test_work_that_fails_gives_up_its_turn():
    with pytest.raises(ZeroDivisionError):
        await pacing.off_the_loop(divmod, 1, 0)
    assert await asyncio.wait_for(pacing.off_the_loop(abs, -1), 30) == 1
