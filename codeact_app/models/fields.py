"""Columns that hold anything a person, model or tool can produce, on both databases."""

import json
import re
import secrets
import time
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import models

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# In JSON: an escaped backslash, a whole surrogate pair, or, in the group, half of one.
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))", re.IGNORECASE)

COMPACT = json.JSONEncoder(separators=(",", ":"))
compact_json = COMPACT.encode


def storable(text: str) -> str:
    """PostgreSQL refuses NUL, and UTF-8 has no lone surrogates."""
    if text.isascii() and "\x00" not in text:
        return text
    return _UNSTORABLE.sub("\ufffd", text)


def storable_json(text: str) -> str:
    """JSON can spell a lone surrogate, which no page, model or UTF-8 client can then be sent."""
    if "\\ud" not in text and "\\uD" not in text:
        return text
    return _ESCAPE.sub(lambda found: "\\ufffd" if found[1] else found[0], text)


_latest_micros = 0


def new_id(after: str = "") -> str:
    """Starts with the time, so new rows land at the end of each index.

    Even if the clock steps back, it sorts after `after`, and after this process's earlier ids.
    """
    global _latest_micros
    _latest_micros = micros = max(time.time_ns() // 1000, _latest_micros + 1)
    return f"{max(micros, int(after[:13] or '0', 16) + 1):013x}{secrets.token_hex(5)}"


def id_prefix(moment: datetime) -> str:
    """Sorts before every id made since that moment."""
    return f"{int(moment.timestamp() * 1e6):013x}"


def id_field() -> "models.CharField[str, str]":
    return models.CharField(primary_key=True, max_length=23, default=new_id, editable=False)


class AnyText(models.TextField):
    def get_prep_value(self, value: Any) -> Any:
        return storable(value) if isinstance(value, str) else super().get_prep_value(value)


@dataclass(frozen=True, slots=True)
class Encoded:
    """A value for a `JsonText` column that `COMPACT` has written already, outside the transaction."""

    text: str


class JsonText(models.Field):
    """JSON kept as ASCII text: `jsonb` refuses NUL, reorders keys and rewrites numbers."""

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, *_: Any) -> Any:
        return None if value is None else json.loads(value)

    def get_prep_value(self, value: Any) -> str | None:
        if isinstance(value, Encoded):
            return value.text
        return None if value is None else compact_json(value)

    def get_db_prep_save(self, value: Any, connection: Any) -> Any:
        return value if hasattr(value, "as_sql") else self.get_prep_value(value)


def remembered(to: str, related_name: str = "+", **options: Any) -> Any:
    """A link from history that keeps its id, unaltered, when the target is deleted."""
    return models.ForeignKey(
        to, on_delete=models.DO_NOTHING, db_constraint=False, related_name=related_name, **options
    )
