"""Host values as the sandbox receives them."""

import dataclasses
from collections.abc import ItemsView, Iterator, KeysView, Mapping, Sequence, Set, ValuesView
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network
from itertools import islice
from pathlib import PurePath
from re import Pattern
from typing import Any
from uuid import UUID

from agent_framework import Content
from pydantic import AnyUrl, BaseModel, Secret, SecretBytes, SecretStr
from pydantic_monty import MontyClassProxy

from codeact_app.monty.pacing import paced

MAX_DEPTH = 100
MAX_LAZY_ITEMS = 1_000_000  # An iterator may never end.

_NATIVE = frozenset({type(None), bool, int, float, complex, str, bytes, date, datetime, timedelta, Decimal})
_PLAIN_BASES: tuple[Any, ...] = (int, float, Decimal, tuple, frozenset)
SECRETS = (Secret, SecretBytes, SecretStr)  # Their text is a mask.
_AS_TEXT = (UUID, PurePath, AnyUrl, Fraction, IPv4Address, IPv4Network, IPv6Address, IPv6Network, *SECRETS)


def to_sandbox(result: Any) -> Any:
    """Models and dataclasses become dicts, enums their values, and UUIDs, paths and URLs text.

    Raises TypeError, with text that a script may see, for what cannot cross without loss.
    """
    return _convert(result, 0)


def _convert(value: Any, depth: int) -> Any:
    kind = type(value)
    if kind in _NATIVE:
        return value
    if depth > MAX_DEPTH:
        raise TypeError(f"The result contains itself or is nested more than {MAX_DEPTH} levels deep.")
    depth += 1
    if kind is list:
        return [item if type(item) in _NATIVE else _convert(item, depth) for item in paced(value)]
    if kind is dict:
        return {
            key if type(key) is str else _key(key, depth): (
                item if type(item) in _NATIVE else _convert(item, depth)
            )
            for key, item in paced(value.items())
        }
    if kind is tuple:
        return tuple(_convert(item, depth) for item in paced(value))
    if isinstance(value, tuple) and hasattr(value, "_make"):  # Named tuples cross with their names.
        return value._make(_convert(item, depth) for item in value)
    if kind is set or kind is frozenset:
        return kind(_key(item, depth) for item in paced(value))
    if kind is time:
        # A named zone gives a time of day no offset, and Monty has no named zones.
        return value if value.utcoffset() is not None else value.replace(tzinfo=None)
    return _convert(simplify(value), depth)


def _key(value: Any, depth: int) -> Any:
    """Keys and set members must stay hashable, so a frozen record becomes a tuple of its values."""

    def frozen(item: Any) -> Any:
        if isinstance(item, dict | list | tuple):
            return tuple(map(frozen, item.values() if isinstance(item, dict) else item))
        return item

    return frozen(_convert(value, depth))


def simplify(value: Any) -> Any:
    """One step from a rich object towards built-in types; its parts may still be rich."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, BaseModel):
        return value.model_dump(by_alias=False, warnings=False)
    if isinstance(value, MontyClassProxy):
        return contents_of(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Content):
        if value.type == "text":
            return value.text
        return value.to_dict(exclude={"raw_representation", "additional_properties"})
    if isinstance(value, _AS_TEXT):
        return str(value)
    if isinstance(value, Pattern):
        return value.pattern
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, datetime):
        return datetime.combine(date(value.year, value.month, value.day), value.timetz())
    for temporal in (date, time):
        if isinstance(value, temporal):
            return temporal.fromisoformat(temporal.isoformat(value))  # type: ignore[arg-type]
    if isinstance(value, timedelta):
        return timedelta(value.days, value.seconds, value.microseconds)
    for base in _PLAIN_BASES:
        if isinstance(value, base):
            return base(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterator | range):
        if len(items := list(islice(value, MAX_LAZY_ITEMS + 1))) > MAX_LAZY_ITEMS:
            raise TypeError(f"The result yields more than {MAX_LAZY_ITEMS:,} items.")
        return items
    if isinstance(value, Sequence | ItemsView | KeysView | ValuesView):
        return list(value)
    if isinstance(value, Set):
        return set(value)
    for method in ("to_dict", "tolist"):  # The framework's own objects, and arrays and frames.
        if callable(convert := getattr(value, method, None)) and not isinstance(value, type):
            return convert()
    raise TypeError(f"A value of type {type(value).__name__} cannot be passed to a script.")


def contents_of(instance: MontyClassProxy) -> Any:
    """What an instance of a script's own class stands for: its attributes, or an enum member's value."""
    return instance.attributes.get("_value_", instance.attributes)
