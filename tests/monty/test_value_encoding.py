from collections import namedtuple
from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from codeact_app.monty import decode_value, encode_value

ZONES = st.sampled_from([None, UTC, timezone(timedelta(hours=-3.5), "NST"), timezone(timedelta(hours=8))])
SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.complex_numbers(),
    st.text(st.characters()),
    st.binary(),
    st.decimals(allow_nan=False),
    st.dates(),
    st.datetimes(timezones=ZONES | st.just(ZoneInfo("Europe/Berlin"))),
    st.times(timezones=ZONES),
    st.timedeltas(),
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.dictionaries(SCALARS | st.tuples(SCALARS), inner)
        | st.sets(SCALARS, max_size=1)
        | st.frozensets(SCALARS, max_size=1)
    ),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(VALUES)
@example({"bytes": "a tag's name is only a key", "b": 1.0, "a": "\0"})
@example(namedtuple("Point", "x y")(1, datetime(2027, 10, 31, 2, 30, fold=1)))
def test_a_value_comes_back_the_same(value):
    text = encode_value(value)
    assert text.isascii()
    assert repr(decode_value(text)) == repr(value)


def test_a_number_of_any_length_is_kept():
    assert decode_value(encode_value(-(10**5000))) == -(10**5000)


@pytest.mark.parametrize("text", ["", "{}", '{"os.system":"ls"}', '{"Decimal":"x"}', '{"dict":1}'])
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match=r"."):
        decode_value(text)
