"""Short text cannot make a large page, and costly rendering is not done in the server's process."""

import threading

import pytest

from codeact_app.monty.isolation import helpers
from dashboard.rendering import bounded, code, diff, diffs, highlight, markdown, prose

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "text",
    [
        f"[a]: https://example.com/{'x' * 30_000}\n\n" + "[a] " * 3000,
        f"[a]: https://example.com/{'x' * 8000}\n\n" + "![a] " * 90,
        f"{'|a' * 500}|\n{'|-' * 500}|\n" + "|b\n" * 100,
    ],
    ids=["references", "images", "padded rows"],
)
def test_markdown_that_grows_too_much_is_shown_as_written(text):
    html = markdown(f"<b>\n\n{text}")
    assert len(html) < len(text) + 500
    assert "Shown as it was written" in html
    assert "&lt;b&gt;" in html


def test_long_text_looks_the_same_from_a_helper(monkeypatch):
    script = "total = sum(row['amount'] for row in rows)  # 字\n" * 500
    text = f"See /output/a.csv and [this][1].\n\n[1]: https://example.com\n\n```python\n{script}```"
    links = {"/output/a.csv": "/artifacts/1/"}

    def rendered():
        code._coloured.cache_clear()
        prose._from_helper.cache_clear()
        return markdown(text, links), highlight(script), diff(script, script.replace("sum", "max", 1))

    with monkeypatch.context() as in_place:
        in_place.setattr(helpers, "inside", True)
        expected = rendered()
    monkeypatch.setattr(diffs, "_rows", None)  # The host would fail if it did the work.
    monkeypatch.setattr(prose, "_parser", None)
    monkeypatch.setattr(code, "_class_of", None)
    assert rendered() == expected
    assert 'href="/artifacts/1/"' in expected[0]


def test_a_diff_with_too_many_rows_says_so():
    assert "too many to show" in diff("a", "\n" * 500_000)


def test_while_helpers_are_busy_text_is_still_shown_and_later_formatted(monkeypatch):
    text = "**Total**\n\n" * 1500
    with monkeypatch.context() as busy:
        busy.setattr(helpers, "_thread_share", threading.Semaphore(0))
        busy.setattr(bounded, "CPU_SECS", 0.01)
        assert "**Total**" in markdown(text)
        assert "busy" in diff(text, f"{text}.")
    assert "<strong>Total</strong>" in markdown(text)
