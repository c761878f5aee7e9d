import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest

from codeact_app.tools.scrubbing import Scrubber
from tests.tools.rows import SECRET

ECHOES = {
    "plain": str,
    "url": quote,
    "form": quote_plus,
    "url twice": lambda text: quote(quote(text, safe="")),
    "lower-case url": lambda text: quote_plus(text).replace("%2F", "%2f"),
    "json": lambda text: json.dumps(text)[1:-1],
    "json in json": lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    "json with more escapes": lambda text: json.dumps(text)[1:-1].replace("/", r"\/").replace("+", r"\u002B"),
    "html": html.escape,
    "base64": lambda text: base64.b64encode(text.encode()).decode().rstrip("="),
}


@pytest.mark.parametrize("echo", ECHOES)
@pytest.mark.parametrize("secret", [SECRET, "pä ss'wörd😀"])
def test_each_spelling_of_a_secret_is_masked(secret, echo):
    text = f"got <{ECHOES[echo](secret)}>"
    assert Scrubber([secret]).value([text, {text: text.encode()}]) == [
        "got <[secret]>",
        {"got <[secret]>": b"got <[secret]>"},
    ]


@pytest.mark.parametrize("before", ["", "a", "ab"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
def test_a_secret_inside_longer_base64_is_masked(before, encode):
    left, _, right = (
        Scrubber([SECRET]).text(encode(f"{before}{SECRET}!!!".encode()).decode()).partition("[secret]")
    )
    assert len(left) <= 3 and 0 < len(right) <= 8


@pytest.mark.parametrize(
    ("secret", "echo"),
    [
        ("Bearer abcdef123456", "abcdef123456"),
        ("Basic " + base64.b64encode(b"me:open-sesame").decode(), "open-sesame"),
        ("theme=dark; session=abcdef123456", "abcdef123456"),
        ("123456789012", 123456789012),
    ],
)
def test_the_part_that_a_server_takes_from_a_header_is_masked(secret, echo):
    assert Scrubber([secret]).value(echo) == "[secret]"


def test_a_short_secret_does_not_eat_into_words():
    assert Scrubber(["app"]).text("apple app happy") == "apple [secret] happy"
