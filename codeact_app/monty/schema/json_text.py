"""JSON written a piece at a time. Python's encoder keeps the interpreter until it has written the whole."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from codeact_app.monty.pacing import ITEMS_A_STEP, give_way
from codeact_app.monty.schema.sizes import SMALL_BYTES, size_if_small

Respell = Callable[[Any], Any]


def pieces(value: Any, encoder: json.JSONEncoder, respell: Respell = lambda part: part) -> Iterator[str]:
    """Joined, they are `encoder.encode(respell(value))`. The encoder must not indent, and keys must be text.

    `respell` is given a part at a time, so that no copy of the whole is made. It may change only numbers.
    """
    give_way()
    if not isinstance(value, str | list | dict) or size_if_small([value]) is not None:
        yield encoder.encode(respell(value))
    elif isinstance(value, str):
        yield '"'
        for start in range(0, len(value), SMALL_BYTES):
            give_way()
            yield encoder.encode(value[start : start + SMALL_BYTES])[1:-1]
        yield '"'
    elif isinstance(value, list):
        yield "["
        yield from _members(value, None, encoder, respell)
        yield "]"
    else:
        yield "{"
        yield from _members(sorted(value) if encoder.sort_keys else list(value), value, encoder, respell)
        yield "}"


def _members(
    items: list[Any], values: dict[str, Any] | None, encoder: json.JSONEncoder, respell: Respell
) -> Iterator[str]:
    """A list's items or, given `values`, a dict's keys. As many go into each piece as keep it small."""
    start, count = 0, ITEMS_A_STEP
    while some := items[start : start + count]:
        give_way()
        part = some if values is None else {key: values[key] for key in some}
        is_small = size_if_small([part]) is not None
        if not is_small and len(some) > 1:
            count = len(some) // 2
            continue
        if start:
            yield encoder.item_separator
        start += len(some)
        if is_small:
            yield encoder.encode(respell(part))[1:-1]
            count += count // 8 + 1  # One large item must not leave the pieces tiny.
            continue
        yield from pieces(some[0], encoder, respell)
        if values is not None:
            yield encoder.key_separator
            yield from pieces(values[some[0]], encoder, respell)
