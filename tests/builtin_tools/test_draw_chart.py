import re
from datetime import date, datetime
from xml.etree import ElementTree

import pytest

from codeact_app.builtin_tools import draw_chart
from codeact_app.builtin_tools.appearance import COLOURS
from codeact_app.monty import ToolError


def marks(svg, tag):
    """Those of the first series."""
    found = ElementTree.fromstring(svg).iterfind(f".//*[@id='axes_1']//{{*}}{tag}")
    return [each for each in found if COLOURS[0] in each.get("style", "")]


def texts(svg):
    return [text.text for text in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_bars_start_at_zero_and_are_in_proportion():
    bars = marks(draw_chart("bar", list("abc"), {"s": [100, 50, -25]}), "path")
    corners = [list(map(float, re.findall(r"[\d.]+", bar.get("d")))) for bar in bars]
    assert len({each[1] for each in corners}) == 1
    first, *others = (each[1] - each[5] for each in corners)
    assert others == pytest.approx([first / 2, -first / 4], abs=0.02)


def test_dates_are_spaced_by_time_and_a_missing_value_leaves_a_gap():
    svg = draw_chart("line", [date(2026, 1, day) for day in (1, 2, 3, 4, 6)], {"s": [1, 2, None, 4, 5]})
    a, b, c, d = (float(dot.get("x")) for dot in marks(svg, "use"))
    assert d - c == pytest.approx(2 * (b - a), abs=0.05)
    assert marks(svg, "path")[0].get("d").count("M") == 2


def test_labels_stay_text():
    label = '<script>"& $5 to $6 客戶'
    svg = draw_chart("bar", [label], {label: [1], "\x00": [2]}, title=label)
    assert texts(svg).count(label) == 3


def test_a_png_draws_chinese_letters_and_not_boxes():
    first, second = (draw_chart("pie", [name], {"s": [1]}, format="png") for name in ("客戶", "銀行"))
    assert first.startswith(b"\x89PNG") and first != second


@pytest.mark.parametrize(
    ("kind", "x"),
    [
        ("line", [2025, 2026]),
        ("line", ["2026-01-05", datetime(2026, 1, 6, 12)]),
        ("scatter", ["a", "a"]),
        ("scatter", [-1e30, 1e30]),
        ("bar", ["A label that is far too long to stand under a bar, and is cut"] * 2),
    ],
)
def test_each_kind_of_x_is_drawn(kind, x):
    svg = draw_chart(kind, x, {"s": [1, 2]}, title="T")
    assert len(marks(svg, "path" if kind == "bar" else "use")) == 2 and "2,025" not in texts(svg)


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
