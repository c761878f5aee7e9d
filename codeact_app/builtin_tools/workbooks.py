"""Writes an xlsx workbook in which text stays text."""

import io
import json
import math
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Annotated, Any

from codeact_app.builtin_tools.tables.grid import MAX_CELLS
from codeact_app.builtin_tools.tables.numbers import EXACT_DIGITS
from codeact_app.monty.errors import ToolError
from codeact_app.monty.isolation.helpers import in_helper
from codeact_app.monty.schema.rendering import to_json

MAX_ROWS, MAX_COLUMNS, MAX_TEXT = 1_048_576, 16_384, 32_767  # Excel's own.
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
ROWS_MEASURED = 200


@in_helper
def write_xlsx(
    sheets: Annotated[
        dict[str, list[dict[Any, Any] | list[Any]]],
        "Rows by sheet name. Rows are dicts, or lists of which the first is the header.",
    ],
) -> bytes:
    """Make an Excel workbook. Save it with Path("/output/name.xlsx").write_bytes(...).

    Numbers, dates and booleans keep their types. Text stays text, so there are no formulas.
    """
    from openpyxl import Workbook  # Slow to import.

    if not sheets:
        raise ToolError('Give at least one sheet, as in sheets={"Sales": rows}.')
    if len({name.casefold() for name in sheets}) < len(sheets):
        raise ToolError("Sheet names must differ by more than case.")
    tables, room = {}, MAX_CELLS
    for name, rows in sheets.items():
        tables[name] = _table(name, rows, room)
        room -= sum(map(len, tables[name])) + 1000  # A sheet costs about as much as that many cells.
    book = Workbook(write_only=True)
    for name, table in tables.items():
        _fill(book.create_sheet(name), table)
    book.save(output := io.BytesIO())
    return output.getvalue()


def _table(name: str, rows: list[Any], room: int) -> list[list[Any]]:
    if not re.fullmatch(r"(?!')[^][\\/?*:]{1,31}(?<!')", name) or not name.isprintable():
        raise ToolError(
            f"Excel refuses the sheet name {name!r}. Use 1 to 31 characters, and none of []\\/?*:"
        )
    if len({type(row) for row in rows}) > 1:
        raise ToolError(f"The rows of {name} must be all dicts or all lists.")
    keys = list(dict.fromkeys(key for row in rows if isinstance(row, dict) for key in row))
    width = len(keys) or max(map(len, rows), default=0)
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
    return NOT_IN_XML.sub("\ufffd", text)


def _fill(sheet: Any, table: list[list[Any]]) -> None:
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font, PatternFill
    from openpyxl.utils import get_column_letter

    if not (width := max(map(len, table), default=0)):
        return
    in_cents = set()
    for column in range(width):
        cells = [row[column] for row in table if column < len(row)]
        amounts = [cell for cell in cells if isinstance(cell, float)]
        if amounts and all(math.isclose(amount, round(amount, 2)) for amount in amounts):
            in_cents.add(column)
        longest = max(
            len(f"{c:,.2f}" if isinstance(c, float) else str(c)) for c in cells[:ROWS_MEASURED] + cells[-1:]
        )
        sheet.column_dimensions[get_column_letter(column + 1)].width = min(max(longest + 4, 10), 60)
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(width)}{len(table)}"

    def cell_for(value: Any, column: int) -> Any:
        cell = WriteOnlyCell(sheet, value)
        if isinstance(value, str):
            cell.data_type = "s"  # openpyxl takes "=..." for a formula and "#N/A" for an error.
            if value.startswith(("=", "+", "-", "@")):
                cell.quotePrefix = True  # Still text after someone edits the cell.
        elif isinstance(value, datetime):
            cell.number_format = "yyyy-mm-dd hh:mm:ss"
        elif column in in_cents and type(value) in (int, float):
            cell.number_format = "#,##0.00"
        return cell

    header = [cell_for(value, -1) for value in table[0]]
    for cell in header:
        cell.font, cell.fill = (
            Font(name="Calibri", size=11, bold=True),
            PatternFill("solid", fgColor="E8ECF2"),
        )
    sheet.append(header)
    for row in table[1:]:
        sheet.append([cell_for(value, column) for column, value in enumerate(row)])
