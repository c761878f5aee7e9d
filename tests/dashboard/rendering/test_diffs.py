import re
from functools import cache

from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.rendering import diff, diffs


def changed(rendered, kind):
    return [int(number) for number in re.findall(rf'line {kind}" data-line="(\d+)"', rendered)]


def text(lines):
    return "".join(f"{line}\n" for line in lines)


def test_two_changed_rows_far_apart_are_the_whole_difference():
    before = [f"{number},row" for number in range(1, 5001)]
    after = [*before[:99], "100,new", *before[100:3999], "4000,new", *before[4000:]]
    rendered = diff(text(before), text(after))
    assert changed(rendered, "removed") == changed(rendered, "added") == [100, 4000]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("abc", max_size=14), st.text("abc", max_size=14))
def test_what_is_not_marked_is_a_longest_common_subsequence(old, new):
    @cache
    def longest(a, b):
        if not (a and b):
            return 0
        return 1 + longest(a[1:], b[1:]) if a[0] == b[0] else max(longest(a[1:], b), longest(a, b[1:]))

    rendered = diff(text(old), text(new))
    kept_old, kept_new = (
        [line for number, line in enumerate(lines, 1) if number not in changed(rendered, kind)]
        for lines, kind in ((old, "removed"), (new, "added"))
    )
    assert kept_old == kept_new and len(kept_old) == longest(old, new)


def test_past_the_limit_a_diff_shows_every_change_and_says_that_it_shows_more(monkeypatch):
    monkeypatch.setattr(diffs, "MAX_MATCHED_LINES", 3)
    assert "too many" not in diff(text("aXbYcd"), text("a1b2cd"))
    rendered = diff(text("aXbcYd"), text("a1bc2d"))
    assert "too many to match up" in rendered
    assert changed(rendered, "removed") == changed(rendered, "added") == [2, 3, 4, 5]


def test_changed_line_endings_are_not_hidden_by_another_change():
    assert "Line endings differ too" in diff("a\nb\n", "a\r\nc\r\n")
    assert "endings" not in diff("a\nb\n", "a\nc\n") + diff("", "a\n")
