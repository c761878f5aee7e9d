"""Bytes in a call's arguments or result, which are stored as {"$base64": "..."}, described for a person."""

import base64
import hashlib
import re
from dataclasses import dataclass
from functools import cached_property

from django.template.defaultfilters import filesizeformat

from codeact_app.monty.fs.text import decode_text

SHOWN_BYTES = 32

# Matched in JSON text, where a string cannot imitate it because its quotes are escaped. The record of a
# call cuts a long argument or result, and ends it with one of the two notices.
_STORED = re.compile(
    r'\{\s*"\$base64": "(?P<encoded>[A-Za-z0-9+/]*+)'
    r'(?:={0,2}"\s*\}|(?P<cut>… \[(?P<length>[\d,]+) characters\]|\.\.\. \[truncated\])\Z)'
)
_WRAPPER_CHARS = len('{"$base64": ""}')
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f]")
_SIGNATURES = {
    b"%PDF-": "PDF",
    b"\x89PNG": "PNG image",
    b"\xff\xd8\xff": "JPEG image",
    b"GIF8": "GIF image",
    b"PK\x03\x04": "zip, xlsx or docx",
    b"\xd0\xcf\x11\xe0": "xls or doc",
    b"\x1f\x8b": "gzip",
    b"\x7fELF": "Linux program",
    b"MZ": "Windows program",
}


@dataclass
class Binary:
    data: bytes
    whole: bool
    size: int | None  # None if the record does not tell.

    @property
    def kind(self) -> str:
        return next((name for start, name in _SIGNATURES.items() if self.data.startswith(start)), "")

    @property
    def label(self) -> str:
        size = f"over {filesizeformat(len(self.data))}" if self.size is None else filesizeformat(self.size)
        size = size.replace("\xa0", " ")  # A page would mark it as an unseen character.
        return f"<binary, {size}, starts like {self.kind}>" if self.kind else f"<binary, {size}>"

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    @property
    def start(self) -> str:
        return self.data[:SHOWN_BYTES].hex(" ")

    @cached_property
    def text(self) -> str | None:
        """What it says, if it is text in another encoding than UTF-8, such as a CSV saved by Excel."""
        try:
            text = decode_text(self.data)
        except ValueError:
            return None
        return None if _CONTROLS.search(text) else text


def described(json_text: str) -> tuple[str, list[Binary]]:
    """The text with a label in place of each value of bytes, and those values."""
    found = []

    def label(match: re.Match[str]) -> str:
        encoded = match["encoded"]
        # One character left over holds no whole byte.
        data = base64.b64decode(encoded[: len(encoded) - (len(encoded) % 4 == 1)] + "==")
        size = None if match["cut"] else len(data)
        if match["length"] and match.start() == 0:
            size = (int(match["length"].replace(",", "")) - _WRAPPER_CHARS) * 3 // 4
        found.append(Binary(data, whole=not match["cut"], size=size))
        return found[-1].label

    return _STORED.sub(label, json_text), found
