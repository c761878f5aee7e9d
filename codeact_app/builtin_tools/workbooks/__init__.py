"""Writes an xlsx workbook in which text stays text."""

import io
import json
import math
import re
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Annotated, Any

from codeact_app.builtin_tools.appearance import printable
from codeact_app.builtin_tools.tables.grid import MAX_CELLS
from codeact_app.builtin_tools.tables.numbers import EXACT_DIGITS
from codeact_app.builtin_tools.workbooks.layouts import Layout
from codeact_app.builtin_tools.workbooks.sheets import Sheet
from codeact_app.monty.errors import ToolError
from codeact_app.monty.isolation.helpers import in_helper
from codeact_app.monty.schema.rendering import to_json

MAX_ROWS, MAX_COLUMNS, MAX_TEXT = 1_048_575, 16_384, 32_767  # Excel's own, less a row for totals.


@in_helper
def write_xlsx(
    sheets: Annotated[
        dict[str, list[dict[Any, Any] | list[Any]]],
        "Rows by sheet name. Rows are dicts, or lists of which the first is the header.",
    ],
    layouts: Annotated[dict[str, Layout] | None, "By sheet name. Columns go by their header."] = None,
) -> bytes:
    """Make an Excel workbook. Save it with Path("/output/name.xlsx").write_bytes(...).

    Numbers, dates and booleans keep their types. Text stays text: formulas come only from layouts.
    """
    from xlsxwriter import Workbook  # Only helper processes need it.

    if not sheets:
        raise ToolError('Give at least one sheet, as in sheets={"Sales": rows}.')
    if len({name.casefold() for name in sheets}) < len(sheets):
        raise ToolError("Sheet names must differ by more than case.")
    if unknown := [name for name in layouts or () if name not in sheets]:
        raise ToolError(f"layouts names {unknown[0]!r}, but the sheets are {list(sheets)}.")
    book = Workbook(output := io.BytesIO(), {"in_memory": True})
    room = MAX_CELLS
    for name, rows in sheets.items():
        layout = (layouts or {}).get(name, {})
        table = _table(name, rows, room, len(layout.get("formulas", ())))
        room -= sum(map(len, table)) + 1000  # A sheet costs about as much as that many cells.
        Sheet(book, name, table, layout).write()
    book.close()
    return output.getvalue()


def _table(name: str, rows: list[Any], room: int, added_columns: int) -> list[list[Any]]:
    if not re.fullmatch(r"(?!')[^][\\/?*:]{1,31}(?<!')", name) or not name.isprintable():
        raise ToolError(
            f"Excel refuses the sheet name {name!r}. Use 1 to 31 characters, and none of []\\/?*:"
        )
    if len({type(row) for row in rows}) > 1:
        raise ToolError(f"The rows of {name} must be all dicts or all lists.")
    keys = list(dict.fromkeys(key for row in rows if isinstance(row, dict) for key in row))
    width = (len(keys) or max(map(len, rows), default=0)) + added_columns
    if len(rows) >= MAX_ROWS or width > MAX_COLUMNS or width * len(rows) > room:
        raise ToolError(f"{name} is too large. A workbook holds up to {MAX_CELLS:,} cells here.")
    table = [keys, *([row.get(key) for key in keys] for row in rows)] if keys else rows
    return [[_storable(value, name, number) for value in row] for number, row in enumerate(table, 1)]


def _storable(value: Any, sheet: str, row: int) -> Any:
    """What Excel would round, shift or refuse becomes text."""
    if value is None or isinstance(value, bool | timedelta):
        return value
    if isinstance(value, int):
        return value if abs(value) < 10**EXACT_DIGITS else str(value)
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else str(value)
    if isinstance(value, date | time):
        fits = getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900
        return value if fits else value.isoformat()
    text = value if isinstance(value, str) else json.dumps(to_json(value), ensure_ascii=False)
    if len(text) > MAX_TEXT:
        raise ToolError(f"A cell in row {row} of {sheet} is longer than Excel's {MAX_TEXT:,} characters.")
    return printable(text)
