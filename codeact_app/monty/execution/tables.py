"""A quicker way into the sandbox for a result whose `rows` are a large table.

Monty parses JSON several times as fast as it takes values one by one, so each column crosses as one text and
`compat/sandbox/tables.py` rebuilds the rows.
"""

from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any, NamedTuple

from pydantic_core import PydanticSerializationError, to_json

from codeact_app.monty.pacing import give_way, paced
from codeact_app.monty.schema import sizes
from codeact_app.monty.schema.conversion import to_sandbox

MIN_ROWS = 500
_IN_JSON = frozenset({type(None), bool, int, float, str})
_CELLS = _IN_JSON | {Decimal, date, datetime, timedelta}


class _Column(NamedTuple):
    cells: list[Any]
    kinds: set[type]


class _Rows(list[dict[str, Any]]):
    """Rows that `converted` has found to be a plain table."""

    columns: dict[str, _Column]


def has_many_rows(result: Any) -> bool:
    return type(result) is dict and isinstance(rows := result.get("rows"), list) and len(rows) >= MIN_ROWS


def converted(result: dict[Any, Any]) -> tuple[Any, int] | None:
    """What `to_sandbox` and `size_of` give, without a look at each cell. None unless it is a plain table."""
    if not (columns := _columns(result["rows"])):
        return None
    rows = _Rows(map(dict.copy, paced(result["rows"])))
    rows.columns = columns
    value = to_sandbox(result | {"rows": []})
    size = sizes.size_of([value], sizes.MAX_BYTES) + len(rows) * (sizes.VALUE_BYTES + len("".join(columns)))
    return value | {"rows": rows}, size + sum(_size(*column) for column in columns.values())


def packed(value: dict[Any, Any]) -> Any:
    """Marked by `...`, which no tool can return. The value itself unless it is a plain table."""
    if not (columns := rows.columns if type(rows := value["rows"]) is _Rows else _columns(rows)):
        return value
    return ..., value | {"rows": None}, list(columns), [_packed(*column) for column in columns.values()]


def _columns(rows: list[Any]) -> dict[str, _Column] | None:
    """If all rows have the same keys in one order, and simple values."""
    if set(map(type, rows)) != {dict} or set(map(type, names := list(rows[0]))) != {str}:
        return None
    if list(chain.from_iterable(paced(rows))) != names * len(rows):
        return None
    values = list(chain.from_iterable(map(dict.values, paced(rows))))
    columns = {name: _column(values[place :: len(names)]) for place, name in enumerate(names)}
    return columns if all(column.kinds <= _CELLS for column in columns.values()) else None


def _column(cells: list[Any]) -> _Column:
    give_way()
    return _Column(cells, set(map(type, cells)))


def _size(cells: list[Any], kinds: set[type]) -> int:
    give_way()
    if kinds <= {str, type(None)}:
        return sizes.VALUE_BYTES * len(cells) + sum(map(len, filter(None, cells)))
    is_whole = kinds <= {int, type(None)}
    if kinds.isdisjoint((str, int, Decimal)) or (is_whole and sum(map(abs, filter(None, cells))) < 1 << 64):
        return sizes.VALUE_BYTES * len(cells)
    return sizes.size_of(cells, sizes.MAX_BYTES)


def _packed(cells: list[Any], kinds: set[type]) -> tuple[Any, str | None, str | None]:
    """The cells, the name of the type that their texts stand for, and each row's place among them."""
    give_way()
    kinds = kinds - {type(None)}
    if kinds <= _IN_JSON:
        with suppress(PydanticSerializationError):  # Half of a surrogate pair, which Monty will refuse.
            return _json(cells), None, None
    elif kinds == {date}:  # Days repeat much, and each is parsed only once.
        places = {day: place for place, day in enumerate(dict.fromkeys(cells))}
        return _json(list(places)), "date", _json(list(map(places.__getitem__, cells)))
    elif kinds == {Decimal}:
        return _json(cells), "Decimal", None
    elif kinds == {datetime} and not any(cell and (cell.tzinfo or cell.fold) for cell in cells):
        return _json(cells), "datetime", None
    return cells, None, None


def _json(cells: list[Any]) -> str:
    return to_json(cells).decode()
