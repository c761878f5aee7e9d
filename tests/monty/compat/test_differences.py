"""Seeded comparisons with the Python that runs the tests. Set `CODEACT_TEST_ROUNDS` to run more of them."""

import os
import re

import pytest

from codeact_app.monty.analysis.surface import Surface
from tests.monty.compat import generated
from tests.monty.compat.like_python import in_python, in_sandbox
from tests.monty.plain_monty import failure

pytestmark = pytest.mark.slow

ROUNDS = int(os.environ.get("CODEACT_TEST_ROUNDS", "2"))
# These print otherwise, though they hold the same; or they changed between Python 3.11 and Monty's 3.14.
SHOWN_OTHERWISE = re.compile(r"isocalendar|parents|monthrange|calendar.weekday|parse.url|fnmatch.translate")


@pytest.mark.parametrize("seed", range(ROUNDS))
async def test_no_call_gives_another_value_than_in_python(seed, monty):
    surface = Surface(lambda code: failure(monty, code) or "")
    calls = generated.calls(seed, 600, surface.has_member)
    script = generated.printing(calls)
    (expected, _), (printed, error) = await in_python(script), await in_sandbox(script, check=False)
    assert error is None
    both = zip(calls, expected.splitlines(), printed.splitlines(), strict=True)
    valued = [(call, theirs, ours) for call, theirs, ours in both if "!" not in (theirs, ours)]
    assert len(valued) > 150
    assert [each for each in valued if each[1] != each[2] and not SHOWN_OTHERWISE.search(each[0])] == []


@pytest.mark.parametrize("seed", range(ROUNDS))
async def test_generated_programs_do_the_same_in_the_same_order(seed):
    lines = 0
    for number in range(25 * seed, 25 * seed + 25):
        script = generated.program(number)
        expected = await in_python(script)
        assert await in_sandbox(script) == expected, script
        lines += expected[0].count("\n")
    assert lines > 100
