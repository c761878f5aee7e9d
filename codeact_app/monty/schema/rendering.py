"""Any value as JSON."""

import base64
import codecs
import json
import math
import sys
from collections.abc import Collection, Iterable, Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any, AnyStr

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from codeact_app.monty.pacing import give_way, paced
from codeact_app.monty.schema.conversion import MAX_DEPTH, simplify

BASE64_KEY = "$base64"  # Bytes that are not UTF-8 text are shown as {"$base64": "..."}.
TRUNCATED = "... [truncated]"
_MAX_INT_BITS = 14_000  # Python refuses to write longer integers in decimal.
_PIECE_LENGTH = 3 * 2**16  # Base 64 takes three bytes at a time.
_encode = json.JSONEncoder(ensure_ascii=False).encode


def to_json(value: Any) -> Any:
    """A view that `json.dumps` accepts, for display and storage. Arguments can be read back from it."""
    if type(value) is not dict or not all(type(key) is str and key.isascii() for key in paced(value)):
        return _view(value)
    return {key: _view(item, value) for key, item in paced(value.items())}


def render(value: Any, limit: int) -> str:
    """JSON of at most `limit` characters, ending in a notice if it was cut. The cost follows the limit."""
    text = _encode(_View(limit + 1).of(value))
    return text if len(text) <= limit else (text[: max(limit - len(TRUNCATED), 0)] + TRUNCATED)[:limit]


def _view(value: Any, *ancestors: Any) -> Any:
    """Most calls' arguments and results take one of the quick ways."""
    kind = type(value)
    if (kind is str and value.isascii()) or (kind is int and value.bit_length() <= _MAX_INT_BITS):
        return value
    return str(value) if kind is Decimal else _View(sys.maxsize, ancestors).of(value)


def _pieces(whole: AnyStr) -> Iterator[AnyStr]:
    """Converting a long text in one go would keep the interpreter until it was done."""
    for start in range(0, len(whole), _PIECE_LENGTH):
        give_way()
        yield whole[start : start + _PIECE_LENGTH]


def _joined(pieces: Iterable[str]) -> str:
    text = ""
    for piece in pieces:
        text += piece  # It grows in place, where `join` would copy all in one go.
    return text


def _without_surrogates(text: str) -> str:
    if all(piece.encode(errors="replace").decode() == piece for piece in _pieces(text)):
        return text
    return text.encode(errors="replace").decode()


class _View:
    """Stops descending once what it has produced is certain to take `room` characters."""

    def __init__(self, room: int, ancestors: Iterable[Any] = ()) -> None:
        self.room = room
        self.ancestors = set(map(id, ancestors))

    def of(self, value: Any) -> Any:
        kind = type(value)
        if kind is str:
            return self.text(value)
        self.room -= 1
        if value is None or kind is bool:
            return value
        if kind is int:
            self.room -= value.bit_length() // 4
            return value if value.bit_length() <= _MAX_INT_BITS else hex(value)
        if kind is float:
            return value if math.isfinite(value) else json.dumps(value)
        if id(value) in self.ancestors or len(self.ancestors) >= MAX_DEPTH:
            return "..."
        self.ancestors.add(id(value))
        try:
            return self.composite(value)
        except Exception:  # A foreign object may fail in any way.
            return f"<{kind.__name__}>"
        finally:
            self.ancestors.remove(id(value))

    def text(self, value: str) -> str:
        value = value[: max(self.room, 0)]
        self.room -= len(value) + 1
        return value if value.isascii() else _without_surrogates(value)

    def while_room(self, items: Collection[Any]) -> Iterator[Any]:
        for item in paced(items):
            if self.room <= 0:
                return
            yield item

    def composite(self, value: Any) -> Any:
        if isinstance(value, dict):
            return self.mapping(value)
        if isinstance(value, list | tuple):
            return [self.of(item) for item in self.while_room(value)]
        if isinstance(value, set | frozenset):
            items = [self.of(item) for item in self.while_room(value)]
            return sorted(items, key=lambda item: (0, item) if type(item) in (int, float) else (1, str(item)))
        self.room += 1  # What stands for the value is counted instead.
        return self.of(self.stand_in(value))

    def mapping(self, value: dict[Any, Any]) -> dict[str, Any]:
        view: dict[str, Any] = {}
        for key, item in self.while_room(value.items()):
            name = self.of(key)
            name = name if isinstance(name, str) else json.dumps(name, ensure_ascii=False)
            if name in view:  # Such as 1 and "1".
                name = f"{name} ({len(view) + 1})"
            view[name] = self.of(item)
        return view

    def stand_in(self, value: Any) -> Any:
        if isinstance(value, bytes):
            try:
                return _joined(codecs.iterdecode(_pieces(value), "utf-8"))
            except UnicodeDecodeError:
                pieces = map(base64.b64encode, _pieces(value[: self.room]))
                return {BASE64_KEY: _joined(map(bytes.decode, pieces))}
        if isinstance(value, date | time):
            return value.isoformat()
        if isinstance(value, timedelta):
            return to_jsonable_python(value)
        if isinstance(value, Decimal | complex):
            return str(value)
        if isinstance(value, BaseModel):
            return value.model_dump(by_alias=False, round_trip=True, warnings=False)
        if isinstance(value, Iterator):  # Looking at it would use it up.
            return repr(value)
        try:
            return simplify(value)
        except TypeError:
            return repr(value)
