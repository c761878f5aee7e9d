"""These also hold what we know of Monty's format against the installed version."""

import sys

import pytest

from codeact_app.monty import MontyExecuteCodeTool

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It looks into a process through /proc.")


async def count(value: list) -> int:
    return len(value)


@pytest.mark.parametrize(
    "code",
    [
        "await count(value=[None] * 1_100_000)",
        "print('first')\nawait count(value=['x' * 20_000_000, [0.5] * 1_100_000])",
        "await count(*range(1_100_000))",
        "await count(value=[[0]] * 7_000_000)",
        "row = [0]\nawait count(value=[[row] * 100 for _ in range(70_000)])",
        "import os\nos.getenv('A', [None] * 1_100_000)",
        "[None] * 1_100_000",
    ],
)
async def test_too_many_values_are_refused_before_they_are_decoded(code):
    tool = MontyExecuteCodeTool(tools=count)
    assert "more than 1,000,000 values" in (await tool.execute(code)).error.message
    assert (await tool.execute("await count(value=[1])")).value == "1"


@pytest.mark.parametrize(
    ("value", "length"),
    [
        ("[0.5] * 900_000", 900_000),
        ("['x' * 20_000_000, b'x' * 20_000_000]", 2),
        ("[{'id': n, 'note': str(n) * 20} for n in range(100_000)]", 100_000),
    ],
)
async def test_large_values_within_the_limit_pass(value, length):
    outcome = await MontyExecuteCodeTool(tools=count).execute(f"await count(value={value})")
    assert outcome.value == str(length)


async def test_a_call_that_the_worker_has_no_room_to_write_fails_its_script():
    outcome = await MontyExecuteCodeTool(tools=count).execute("await count(value=[None] * 6_000_000)")
    assert "MemoryError" in outcome.error.message
