"""Any value that a script can get from a tool, as text that decodes to the very same value.

The text is ASCII JSON. Databases reorder keys, round numbers and refuse some characters in JSON
that they parse, so store it as a string. Decoding builds only the types named here, and runs no code.
"""

import base64
import json
from collections import namedtuple
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from codeact_app.monty.pacing import paced


def encode_value(value: Any) -> str:
    """Takes a `CallResult.value`. Raises `TypeError` for anything that a script cannot hold."""
    return json.dumps(_tagged(value), separators=(",", ":"))


def decode_value(text: str) -> Any:
    """Raises `ValueError` for text that `encode_value` did not write."""
    try:
        return json.loads(text, object_hook=_untagged)
    except (KeyError, TypeError, ArithmeticError, RecursionError) as error:
        raise ValueError("This is not an encoded value.") from error


def _tagged(value: Any) -> Any:
    """Every JSON object in the result has one key, which names a type."""
    match value:
        case None | bool() | str() | float():
            return value
        case int():  # Python refuses to write very long integers in decimal.
            return value if value.bit_length() < 64 else {"int": hex(value)}
        case list():
            return [_tagged(item) for item in paced(value)]
        case dict():
            return {"dict": [[_tagged(key), _tagged(item)] for key, item in paced(value.items())]}
        case tuple() if fields := getattr(value, "_fields", None):
            return {"namedtuple": [type(value).__name__, fields, _tagged(list(value))]}
        case tuple() | set() | frozenset():
            return {type(value).__name__: _tagged(list(value))}
        case bytes():
            return {"bytes": base64.b64encode(value).decode()}
        case Decimal() | complex() | date() if not isinstance(value, datetime):
            return {type(value).__name__: str(value)}
        case datetime() | time():
            local = value.replace(tzinfo=None).isoformat()
            return {"datetime" if isinstance(value, datetime) else "time": [local, value.fold, _zone(value)]}
        case timedelta():
            return {"timedelta": [value.days, value.seconds, value.microseconds]}
    raise TypeError(f"A value of type {type(value).__name__} cannot be encoded.")


def _zone(moment: datetime | time) -> Any:
    if isinstance(moment.tzinfo, ZoneInfo) and moment.tzinfo.key:
        return {"zone": moment.tzinfo.key}
    if (offset := moment.utcoffset()) is None:
        return None
    name = moment.tzname()
    is_named = name and name != timezone(offset).tzname(None)
    return {"offset": [_tagged(offset), name] if is_named else [_tagged(offset)]}


@lru_cache(maxsize=256)
def _named_tuple(name: str, fields: tuple[str, ...]) -> Any:
    return namedtuple(name, fields, rename=True)


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "int": lambda digits: int(digits, 16),
    "dict": dict,
    "namedtuple": lambda parts: _named_tuple(parts[0], tuple(parts[1]))._make(parts[2]),
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "bytes": base64.b64decode,
    "Decimal": Decimal,
    "complex": complex,
    "date": date.fromisoformat,
    "datetime": lambda parts: datetime.fromisoformat(parts[0]).replace(fold=parts[1], tzinfo=parts[2]),
    "time": lambda parts: time.fromisoformat(parts[0]).replace(fold=parts[1], tzinfo=parts[2]),
    "timedelta": lambda parts: timedelta(*parts),
    "zone": ZoneInfo,
    "offset": lambda parts: timezone(*parts),
}


def _untagged(tagged: dict[str, Any]) -> Any:
    ((kind, content),) = tagged.items()
    return _DECODERS[kind](content)
