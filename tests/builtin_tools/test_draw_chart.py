from datetime import date
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codeact_app.builtin_tools import draw_chart
from codeact_app.monty import ToolError


def shapes(svg, tag):
    return ElementTree.fromstring(svg).findall(f"{{*}}{tag}")


def test_bars_start_at_zero_and_are_in_proportion():
    _, first, second, negative = shapes(draw_chart("bar", list("abc"), {"s": [100, 50, -25]}), "rect")
    heights = [float(bar.get("height")) for bar in (first, second, negative)]
    assert heights == pytest.approx([heights[0], heights[0] / 2, heights[0] / 4], abs=0.02)
    assert float(negative.get("y")) == pytest.approx(float(first.get("y")) + heights[0], abs=0.02)


def test_dates_are_spaced_by_time_and_a_missing_value_leaves_a_gap():
    svg = draw_chart("line", [date(2026, 1, day) for day in (1, 2, 3, 4, 6)], {"s": [1, 2, None, 4, 5]})
    a, b, c, d = (float(dot.get("cx")) for dot in shapes(svg, "circle"))
    assert d - c == pytest.approx(2 * (b - a), abs=0.05)
    assert len(shapes(svg, "polyline")) == 2


def test_labels_stay_text():
    label = '<script>"&'
    svg = draw_chart("bar", [label], {label: [1], "\x00": [2]}, title=label)
    assert [text.text for text in shapes(svg, "text")].count(label) == 3


@pytest.mark.parametrize(
    ("x", "values", "words"),
    [
        ([1, 2], [1], "has 1"),
        ([1], [None], "no values"),
        ([1], [float("inf")], "infinite"),
        ([1] * 201, [], "200"),
    ],
)
def test_data_that_cannot_be_drawn_is_refused(x, values, words):
    with pytest.raises(ToolError, match=words):
        draw_chart("bar", x, {"s": values})


NUMBERS = st.floats(-1e30, 1e30)
POINTS = st.sampled_from([NUMBERS, st.text(), st.dates(), st.datetimes()]).flatmap(
    lambda x: st.lists(st.tuples(x, NUMBERS), min_size=1, max_size=8)
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(["line", "scatter", "bar"]), POINTS)
def test_every_mark_lies_inside_the_image(kind, points):
    svg = draw_chart(kind, [x for x, _ in points], {"s": [y for _, y in points]})
    image = ElementTree.fromstring(svg)
    marks = shapes(svg, "rect")[1:] + shapes(svg, "circle")
    assert len(marks) == len(points)
    for axis, size in (("x", "width"), ("y", "height")):
        assert all(0 <= float(m.get(axis) or m.get(f"c{axis}")) <= float(image.get(size)) for m in marks)
