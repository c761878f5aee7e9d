import json
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codeact_app.monty.schema.rendering import TRUNCATED, render, to_json
from tests.monty.plain_monty import run

keys = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(st.characters()),
    st.binary(),
    st.dates(),
    st.uuids(),
)
anything = st.recursive(
    keys | st.decimals() | st.timedeltas() | st.complex_numbers(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(keys | st.tuples(keys), inner),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(anything, st.integers(len(TRUNCATED), 120))
def test_any_value_is_whole_json_or_the_start_of_it_with_a_notice(value, limit):
    whole = json.dumps(to_json(value), allow_nan=False, ensure_ascii=False)
    whole.encode()
    cut = whole[: limit - len(TRUNCATED)] + TRUNCATED
    assert render(value, limit) == (whole if len(whole) <= limit else cut)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("{(1, 2): {3, 10}, 1: 'a', '1': 'b'}", {"[1, 2]": [3, 10], "1": "a", "1 (3)": "b"}),
        ("[float('nan'), b'text', b'\\xff']", ["NaN", "text", {"$base64": "/w=="}]),
        ("from pathlib import Path\nPath('/a')", "/a"),
        ("class A:\n    def __init__(self): self.x = 1\nA()", {"x": 1}),
        ("ValueError('bad')", "ValueError('bad')"),
        ("1 << 20_000", "0x1" + "0" * 5000),
    ],
    ids=["keys", "not JSON", "path", "instance", "exception", "long integer"],
)
def test_what_a_script_can_end_with_is_rendered(monty, code, expected):
    assert json.loads(render(run(monty, code), 10_000)) == expected


def test_dates_and_decimals_are_exact_text():
    assert render([date(2024, 1, 2), Decimal("1.10"), "é"], 100) == '["2024-01-02", "1.10", "é"]'


def test_an_endless_value_costs_only_its_cap():
    value = [[]]
    for _ in range(60):
        value = [value, value]
    assert len(render(value, 1000)) == 1000


def test_circles_and_broken_objects_do_not_fail():
    class Broken:
        def __repr__(self):
            raise RuntimeError

    circle = [Broken()]
    circle.append(circle)
    assert to_json(circle) == ["<Broken>", "..."]
