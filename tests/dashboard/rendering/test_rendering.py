import ast
import html
import re
import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.rendering import diff, highlight, markdown, visible


def lines_of(rendered, kind="line"):
    rows = re.findall(rf'<div class="[^"]*{kind}[^"]*" data-line="\d+">(.*?)</div>', rendered)
    rows = [re.sub(r'<span class="sign">.?</span>', "", row) for row in rows]
    rows = [
        re.sub(r'<span class="unseen">U\+(\w+)</span>', lambda m: chr(int(m[1], 16)), row) for row in rows
    ]
    return [re.sub("<[^>]*>", "", row) for row in rows]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.text("ab1 \t\n'\"\\#<&{}f\x0c\u202e\ufeffא", max_size=40), st.sampled_from(["python", "json", "a.txt"])
)
def test_highlighting_keeps_every_character_on_its_line(code, language):
    shown = [html.unescape(line) for line in lines_of(highlight(code, language))]
    assert shown == code.removesuffix("\n").split("\n")


def test_line_numbers_are_pythons():
    code = "\n\na = '\u2028\x85\x0b'\r\x0c\r\n# a comment ends at a lone CR\rlast = 1\n"
    assert lines_of(highlight(code))[ast.parse(code).body[-1].lineno - 1] == "last = 1"


def test_no_character_that_draws_nothing_or_reorders_text_is_left_as_it_is():
    # These format characters have glyphs of their own.
    drawn = {*range(0x600, 0x606), 0x6DD, 0x70F, 0x890, 0x891, 0x8E2, 0x110BD, 0x110CD}
    for point in set(range(sys.maxunicode)) - drawn - {9, 10, 32}:
        if unicodedata.category(chr(point)) in ("Cc", "Cf", "Zs", "Zl", "Zp"):
            assert f"U+{point:04X}" in visible(chr(point))


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> <a href='https://example.com'>x</a>",
        "[x](javascript:alert(1)) [y](/admin/) [z](//example.com) <data:text/html,x>",
        "![x](data:image/png;base64,AAAA)",
        '```"><img src=x>\n<img src=x>\n```',
    ],
)
def test_markdown_makes_no_element_or_link_of_hostile_text(text):
    assert set(re.findall(r"<(\w+)", markdown(text))) <= {"div", "p"}


def test_a_remote_image_is_a_link_and_is_never_fetched():
    rendered = markdown("![chart](https://example.com/a.png)")
    assert "<img" not in rendered
    assert 'href="https://example.com/a.png"' in rendered


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("/output/a.csv", "See /output/a.csv."),
        ("/output/a.csv", "[the file](sandbox:/output/a.csv)"),
        ("/output/a b.csv", "`/output/a b.csv`"),
        ("/output/a b (2).csv", "See /output/a b (2).csv, please."),
        ("/output/a.csv", "結果在/output/a.csv中。"),
        ("/output/é b.png", "![chart](/output/é%20b.png)"),
    ],
)
def test_sandbox_paths_link_to_their_artifacts(path, text):
    assert 'href="/artifacts/1/"' in markdown(text, {path: "/artifacts/1/"})


@pytest.mark.parametrize(
    ("text", "bold"),
    [
        ("**注意：**本月合計如下。他說**「重要」**的事", ["注意：", "「重要」"]),
        ("合計は**50%**です", ["50%"]),
        ("**a:**b and 2 ** 3 ** 4", []),
    ],
)
def test_bold_needs_no_spaces_in_a_script_that_has_none(text, bold):
    assert re.findall("<strong>(.*?)</strong>", markdown(text)) == bold


def test_a_longer_path_is_not_taken_for_a_known_one():
    assert "href" not in markdown("/output/a.csv.bak and x/output/a.csv", {"/output/a.csv": "/artifacts/1/"})


def test_a_diff_shows_changes_with_context_and_counts_the_rest():
    before = [f"line {number}" for number in range(100)]
    rendered = diff("\n".join(before), "\n".join([*before[:50], "<new>", *before[51:]]))
    assert lines_of(rendered, "removed") == ["line 50"]
    assert lines_of(rendered, "added") == ["&lt;new&gt;"]
    assert re.findall(r"(\d+) unchanged", rendered) == ["47", "46"]
