"""Values that are cheap in the sandbox and dear on the host."""

from decimal import Decimal
from typing import Any

import pytest
from pydantic import BaseModel

from codeact_app.monty import MontyExecuteCodeTool
from codeact_app.monty.schema import sizes
from tests.monty.recorder import Recorder, run_program

# In a program of its own, because a conversion that does not end holds the interpreter and cannot be stopped.
PROGRAM = """
import asyncio, sys
from tests.monty.schema.test_sizes import outcome_of
print(asyncio.run(outcome_of(sys.argv[1:])))
"""
SETUP = "from decimal import Decimal\nt = (0,) * 1000\nu = (t,) * 1000\nhuge = Decimal('1e999999999')\n"
DIGITS, SIZE = "more than 4,000 digits", "64 MB"
GREEDY = {
    "take(count=[huge][0])": DIGITS,
    "take(count=[Decimal('1e-999999999')][0])": DIGITS,
    "take(amount=[1 << 8_000_000][0])": DIGITS,
    "take(amount=['1e999999999'][0])": DIGITS,
    "take(lines=[{'amount': ['1e999999999'][0]}])": DIGITS,
    "take(counts={[huge][0]: 1})": DIGITS,
    "take(anything={frozenset({huge})})": DIGITS,
    "take(anything=[Decimal('1e3999')] * 100_000)": SIZE,
    "take(anything={(u,) * 10})": SIZE,
    "take(anything={(u,) * 10: 1})": SIZE,
    "take(anything={(u,) * 200})": "too many shared values",
    "call_tool([[u] * 1000] * 1000)": "name as text",
    "take(anything='x' * 100_000_000)": "cannot leave the sandbox at once",
    "take(anything=[[u] * 1000] * 1000)": SIZE,
    "take(anything=['x' * 1_000_000] * 1000)": SIZE,
}


class Line(BaseModel):
    amount: Decimal


async def take(
    count: int = 0,
    amount: Decimal = Decimal(0),
    lines: list[Line] | None = None,
    counts: dict[int, int] | None = None,
    anything: Any = None,
) -> str:
    return f"{count} {amount}"


async def outcome_of(calls):
    tool = MontyExecuteCodeTool(tools=[take])
    outcomes = [await tool.execute(f"{SETUP}await {call}", Recorder()) for call in calls]
    return "\n".join(outcome.text.replace("\n", " ") for outcome in outcomes)


def test_greedy_arguments_are_refused_before_they_are_converted():
    told = run_program(PROGRAM, *GREEDY).splitlines()
    assert {call: text for call, text in zip(GREEDY, told, strict=True) if GREEDY[call] not in text} == {}


@pytest.mark.parametrize("amount", ["Decimal('1e300')", "'1e300'"])
async def test_numbers_of_any_real_size_pass(amount):
    assert await outcome_of([f"take(count=[Decimal('1e3')][0], amount={amount})"]) == '"1000 1E+300"'


def test_many_rows_weigh_as_much_as_each_alone():
    for row in ({"name": "x" * 10, "tags": ["a"]}, {("a", "key"): 1}):
        assert sizes.size_of([row] * 500, 10**9) == 500 * sizes.size_of([row], 10**9)
