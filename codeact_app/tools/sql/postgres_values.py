"""PostgreSQL values that Python's types cannot hold exactly reach scripts as PostgreSQL's own text."""

from typing import Any

import psycopg
from psycopg.adapt import Loader
from psycopg.pq import Format
from psycopg.types.string import TextLoader

_RANGES = ("int4", "int8", "num", "date", "ts", "tstz")
_TEMPORAL = ("date", "time", "timetz", "timestamp", "timestamptz", "interval")


class _ExactOrText(Loader):
    def __init__(self, oid: int, context: Any = None) -> None:
        super().__init__(oid, context)
        self._usual = psycopg.adapters.get_loader(oid, Format.TEXT)(oid, context)  # type: ignore[misc]

    def load(self, data: Any) -> Any:
        text = bytes(data).decode()
        if "mon" in text or "year" in text:  # An interval, whose months have no fixed number of days.
            return text
        try:
            return self._usual.load(data)
        except psycopg.DataError:  # Such as infinity, a date BC, or 24:00.
            return text


def register(connection: psycopg.AsyncConnection[Any]) -> None:
    for prefix in _RANGES:
        connection.adapters.register_loader(f"{prefix}range", TextLoader)
        connection.adapters.register_loader(f"{prefix}multirange", TextLoader)
    for name in _TEMPORAL:
        connection.adapters.register_loader(name, _ExactOrText)
