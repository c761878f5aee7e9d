"""Bytes in a call's arguments and result, as a reviewer sees them."""

import hashlib
import html
import re

import pytest
from django.template.loader import render_to_string

from codeact_app.monty.schema.rendering import render, to_json
from codeact_app.runs.calls import MAX_VALUE_CHARS, _shortened

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def read(template, **context):
    """The text that shows before the stored form is unfolded."""
    page = re.sub(
        r"(?s)<details><summary[^>]*>As stored.*?</details>", "", render_to_string(template, context)
    )
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def card(**arguments):
    return read("approvals/arguments.html", arguments=to_json(arguments))


@pytest.mark.parametrize("value", [PNG, [{"name": "a.png", "data": PNG}]], ids=["alone", "nested"])
def test_a_card_gives_the_size_the_kind_and_the_hash(value):
    shown = card(attachment=value)
    assert "<binary, 264 bytes, starts like PNG image>" in shown
    assert hashlib.sha256(PNG).hexdigest() in shown
    assert "base64" not in shown


def test_the_stored_form_is_still_on_the_card_whole():
    arguments = to_json({"data": PNG * 100})
    assert arguments["data"]["$base64"] in render_to_string(
        "approvals/arguments.html", {"arguments": arguments}
    )


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_text_in_another_encoding_is_readable_and_stays_text(encoding):
    assert "Region;Umsatz Süd;<b>300</b>" in card(data="Region;Umsatz\r\nSüd;<b>300</b>".encode(encoding))


@pytest.mark.parametrize("value", ['{"$base64": "iVBO"}', ['{"$base64": "iVBO"}'], {"$base64": "not so!"}])
def test_what_only_looks_like_bytes_is_shown_as_it_is(value):
    assert "<binary" not in card(data=value)


def test_a_call_whose_record_was_cut_still_describes_them():
    data = PNG * 400
    call = {"arguments": {"data": _shortened(to_json(data))}, "result": render(data, MAX_VALUE_CHARS)}
    shown = read("run/call.html", call=call | {"tool": "convert", "seconds": 1})
    assert "(data=<binary, 103.1 KB, starts like PNG image>)" in shown
    assert "Result <binary, over 2.9 KB, starts like PNG image>" in shown
    assert "SHA-256" not in shown and "base64" not in shown
