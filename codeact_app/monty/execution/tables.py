"""A quicker way into the sandbox for a result whose `rows` are a large table.

Monty takes a few long lists far faster than many small dicts, so the table crosses as columns and
`compat/sandbox/tables.py` rebuilds its rows.
"""

from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any

from codeact_app.monty.schema import sizes
from codeact_app.monty.schema.conversion import to_sandbox

MIN_ROWS = 500
MAX_COLUMNS = 100  # Each becomes a variable of one function, and Monty limits those.
_EQUAL_MEANS_SAME = frozenset({type(None), str, date})  # Unlike 1 and True, or the decimals 1.0 and 1.00.
_CELLS = _EQUAL_MEANS_SAME | {bool, int, float, Decimal, datetime, timedelta}


def has_many_rows(result: Any) -> bool:
    return type(result) is dict and type(rows := result.get("rows")) is list and len(rows) >= MIN_ROWS


def converted(result: dict[Any, Any]) -> tuple[Any, int] | None:
    """What `to_sandbox` and `size_of` give, without a look at each cell. None unless it is a plain table."""
    if not (columns := _columns(rows := result["rows"])):
        return None
    value = to_sandbox(result | {"rows": []})
    size = sizes.size_of([value], sizes.MAX_BYTES) + len(rows) * (sizes.VALUE_BYTES + len("".join(columns)))
    size += sum(_size(cells, kinds) for cells, kinds in columns.values())
    return value | {"rows": list(map(dict.copy, rows))}, size


def packed(value: dict[Any, Any]) -> Any:
    """Marked by `...`, which no tool can return. The value itself unless it is a plain table."""
    if not (columns := _columns(value["rows"])):
        return value
    return ..., value | {"rows": None}, list(columns), [_packed(*each) for each in columns.values()]


def _columns(rows: list[Any]) -> dict[str, tuple[list[Any], set[type]]] | None:
    """Each column's cells and their types, if all rows have the same keys in one order, and simple values."""
    if set(map(type, rows)) != {dict} or len(names := list(rows[0])) > MAX_COLUMNS:
        return None
    keys = list(chain.from_iterable(rows))
    if keys != names * len(rows) or set(map(type, keys)) != {str}:
        return None
    values = list(chain.from_iterable(map(dict.values, rows)))
    sliced = (values[place :: len(names)] for place in range(len(names)))
    columns = {name: (cells, set(map(type, cells))) for name, cells in zip(names, sliced, strict=True)}
    return columns if all(kinds <= _CELLS for _, kinds in columns.values()) else None


def _size(cells: list[Any], kinds: set[type]) -> int:
    if kinds == {str}:
        return sizes.VALUE_BYTES * len(cells) + sum(map(len, cells))
    if kinds.isdisjoint((str, int, Decimal)) or (kinds == {int} and max(map(int.bit_length, cells)) <= 64):
        return sizes.VALUE_BYTES * len(cells)
    return sizes.size_of(cells, sizes.MAX_BYTES)


def _packed(cells: list[Any], kinds: set[type]) -> tuple[list[Any], list[int] | None]:
    """The cells or, where they repeat much, the distinct ones and each cell's place among them."""
    if kinds <= _EQUAL_MEANS_SAME and 2 * len(distinct := list(dict.fromkeys(cells))) < len(cells):
        places = {cell: place for place, cell in enumerate(distinct)}
        return distinct, list(map(places.__getitem__, cells))
    return cells, None
