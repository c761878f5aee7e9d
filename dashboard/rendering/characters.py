"""Characters that would hide or reorder what a reviewer reads."""

import re
from html import escape

from django.utils.safestring import SafeString

# Controls, spaces other than the plain one, and whatever Unicode draws as nothing.
UNSEEN = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\xa0\xad\u034f\u061c\u115f\u1160\u1680\u17b4\u17b5\u180b-\u180f\u2000-\u200f"
    r"\u2028-\u202f\u205f-\u206f\u2800\u3000\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffc"
    r"\U00013430-\U0001343f\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)


def visible(text: str) -> SafeString:
    """Escapes text, and shows each unseen character as its code point."""
    return SafeString(UNSEEN.sub(_label, escape(text)))


def _label(match: re.Match[str]) -> str:
    return f'<span class="unseen">U+{ord(match[0]):04X}</span>'
