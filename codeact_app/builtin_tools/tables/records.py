"""The cells of JSON: a list of objects, an object that holds one such list, or one object on each line."""

import json
import re
from decimal import Decimal
from typing import Any

from codeact_app.builtin_tools.tables.grid import Grid, Line, check_cells
from codeact_app.monty.errors import ToolError

_WRAPPING = re.compile(r"(?:\s*+(?:```|//|#).*+)*+\s*+")  # A Markdown fence or a comment around the JSON.
_START = re.compile(r'(?:\[\s*)?\{\s*"|\[\s*\]\s*$')


def looks_like_json(text: str) -> bool:
    return bool(_START.match(text, _past_wrapping(text, 0)))


def read(text: str) -> Grid:
    """A line's number is its record's place, from 1."""
    records = _records(_values(text))
    names = list(dict.fromkeys(name for record in records for name in record))
    if not names:
        raise ToolError("The file is empty.")
    check_cells(len(names) * len(records))
    rows = [names, *([_cell(record.get(name)) for name in names] for record in records)]
    return Grid([Line(number, cells, False) for number, cells in enumerate(rows)], ",", is_records=True)


def _past_wrapping(text: str, at: int) -> int:
    return found.end() if (found := _WRAPPING.match(text, at)) else at


def _values(text: str) -> list[Any]:
    decoder, values, at = json.JSONDecoder(parse_float=Decimal, parse_constant=lambda _: None), [], 0
    try:
        while (at := _past_wrapping(text, at)) < len(text):
            value, at = decoder.raw_decode(text, at)
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The file starts like JSON, but is not: {error}") from None
    return values


def _records(values: list[Any]) -> list[dict[str, Any]]:
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    elif len(values) == 1:
        lists = {key: part for key, part in values[0].items() if _is_records(part)}
        if len(lists) > 1:
            raise ToolError(f"The JSON holds several tables: {list(lists)}. Load it in the script instead.")
        values = next(iter(lists.values()), values)
    if values and not _is_records(values):
        raise ToolError("The JSON is not a table: its records must all be objects.")
    return values


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=float)
    return "" if value is None else value
