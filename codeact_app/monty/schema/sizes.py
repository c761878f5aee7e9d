"""What a script's value would cost the host, found before anything converts it.

A short script can build a list that holds another a million times over, or a Decimal of eleven
characters that has a billion digits. Both are cheap until something writes them out.
"""

from collections.abc import Callable, Iterable
from datetime import date
from decimal import Decimal
from itertools import chain
from typing import Any, TypeVar

from pydantic_monty import MontyClassProxy

from codeact_app.monty.pacing import off_the_loop, paced
from codeact_app.monty.schema.conversion import MAX_DEPTH

T = TypeVar("T")

MAX_BYTES = 64_000_000
SMALL_BYTES = 128_000  # Converting this much takes about a millisecond.
MAX_DIGITS = 4000  # About where Python itself refuses to turn an integer into text.
VALUE_BYTES = 64  # Each value counts as this much, besides its text.
_MANY = 100
_FIXED_SIZE = frozenset({type(None), bool, float, date})
_CONTAINERS = (dict, list, tuple, set, frozenset)
_TOO_LARGE = f"they exceed {MAX_DEPTH} levels of nesting or {MAX_BYTES // 1_000_000} MB"


class TooLarge(ValueError):
    """Its text is for the script."""


def check_size(values: Iterable[Any]) -> int:
    """Their size. Raises `TooLarge` for values that the host must not convert."""
    if (size := size_of(values, MAX_BYTES)) > MAX_BYTES:
        raise TooLarge(_TOO_LARGE)
    return size


def size_of(values: Iterable[Any], limit: int) -> int:
    """About how many bytes the values take with every shared part repeated. Stops once past the limit.

    Raises `TooLarge` for a number with too many digits, and for nesting that is too deep.
    """
    level = list(values)
    size = VALUE_BYTES * len(level)
    for _ in range(MAX_DEPTH + 1):
        below: list[Any] = []
        kinds = set(map(type, paced(level))) if len(level) > _MANY else None
        if kinds and kinds <= _FIXED_SIZE:
            return size
        if kinds == {dict}:  # A table's rows.
            if (size := size + VALUE_BYTES * sum(map(len, paced(level)))) > limit:
                return size
            keys = list(chain.from_iterable(paced(level)))
            if set(map(type, paced(keys))) == {str}:
                size, keys = size + sum(map(len, paced(keys))), []
            level, below = [], [*keys, *chain.from_iterable(map(dict.values, paced(level)))]
        for value in paced(level):
            if size > limit:
                return size
            if (kind := type(value)) in _FIXED_SIZE or (kind is int and value.bit_length() <= 64):
                continue
            if kind is str or isinstance(value, str | bytes):
                size += len(value)
            elif isinstance(value, int | Decimal):
                size += _number_size(value)
            else:
                value = value.attributes if isinstance(value, MontyClassProxy) else value
                if isinstance(value, _CONTAINERS):
                    if (size := size + VALUE_BYTES * len(value)) > limit:
                        return size
                    below += value
                    if isinstance(value, dict):
                        below += value.values()
        if size > limit or not below:
            return size
        level = below
    raise TooLarge(_TOO_LARGE)


def _number_size(number: int | Decimal) -> int:
    if isinstance(number, int):
        digits = number.bit_length() * 3 // 10
    else:
        digits = max(abs(number.adjusted()), len(str(number)))
    if digits > MAX_DIGITS:
        raise TooLarge(f"a number has more than {MAX_DIGITS:,} digits")
    return digits * digits // VALUE_BYTES  # The time to convert a number grows with the square of its length.


def size_if_small(values: Iterable[Any]) -> int | None:
    """Quick, whatever the values."""
    try:
        return size if (size := size_of(values, SMALL_BYTES)) <= SMALL_BYTES else None
    except TooLarge:
        return None


async def off_the_loop_if_large(value: Any, convert: Callable[..., T], *arguments: Any) -> T:
    """For work whose cost follows the size of `value`."""
    return await off_the_loop(convert, *arguments) if size_if_small([value]) is None else convert(*arguments)
