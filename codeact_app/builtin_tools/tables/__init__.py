"""Reads a table from CSV or xlsx, as people really save them."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from codeact_app.builtin_tools.tables import delimited, layout, xlsx
from codeact_app.builtin_tools.tables import totals as total_rows
from codeact_app.builtin_tools.tables.column_types import (
    BOOLEAN,
    DATE,
    NUMBER,
    Column,
    Notation,
    likely_conventions,
)
from codeact_app.builtin_tools.tables.grid import UNCOMPUTED, Grid, Line
from codeact_app.monty.errors import ToolError
from codeact_app.monty.fs.text import DEFAULT_LEGACY_ENCODING, decode_text
from codeact_app.monty.isolation.helpers import in_helper

MAX_BYTES = 50 * 1024 * 1024
MAX_LINES_NOTED = 10


class Table(TypedDict):
    columns: list[str]
    rows: list[dict[str, Any]]
    types: dict[str, str]
    units: dict[str, str]
    sheet: str
    sheets: list[str]
    notes: list[str]


@in_helper
def read_table(
    data: Annotated[bytes, "The file's content, from Path(...).read_bytes()."],
    sheet: Annotated[str | None, "Needed if several sheets hold a table."] = None,
    header_row: Annotated[int | None, Field(ge=0, description="The header's line, from 1. 0: none.")] = None,
    separator: Annotated[str | None, Field(pattern='^[^"\r\n ]$')] = None,
    decimal_mark: Literal[".", ","] | None = None,
    date_order: Annotated[Literal["DMY", "MDY", "YMD", "text"] | None, "text: do not read dates."] = None,
    text_columns: Annotated[Sequence[str], "Columns to keep as written."] = (),
    totals: Annotated[Literal["keep", "drop"] | None, "For rows labelled Total."] = None,
    encoding: Annotated[str, "For text that is neither UTF-8 nor UTF-16."] = DEFAULT_LEGACY_ENCODING,
) -> Table:
    """Read a CSV or xlsx file. Pass only data: an error will name any option that is needed.

    Each row maps column names to numbers, dates, booleans, text or None; 12% is 0.12. `types` gives each
    column's kind (number, date, boolean, text) and `units` its currency. Title and total rows are left out.
    Read `notes`: it says what was left out, and why a column stayed text.
    """
    grid = _grid(data, sheet, separator, encoding)
    table = layout.find(grid, header_row)
    if unknown := [name for name in text_columns if name not in table.names]:
        raise ToolError(f"text_columns names {unknown[0]!r}, but the columns are {table.names}.")
    rows, summed = (table.rows, []) if totals == "keep" else total_rows.split(table.rows, totals == "drop")
    if uncomputed := next((row for row in rows if UNCOMPUTED in row.cells), None):
        raise ToolError(
            f"Line {uncomputed.number} has a formula that was saved without its result. "
            "Open the workbook in a spreadsheet program and save it again."
        )

    line_numbers = [row.number for row in rows]
    columns = [
        Column(name, [row.cells[at] for row in rows], line_numbers) for at, name in enumerate(table.names)
    ]
    for column in columns:
        if column.name not in text_columns:
            column.classify([NUMBER, BOOLEAN] if date_order == "text" else [NUMBER, DATE, BOOLEAN])
    likely: dict[Notation | None, set[str]] = {
        notation: likely_conventions(columns, notation) for notation in (NUMBER, DATE)
    }
    # Between commas, a bare 1.234 is what programs write. A quoted "1,234" could still be either.
    amounts = (text for column in columns if column.notation is NUMBER for text in column.readings)
    if grid.separator in (",", delimited.ONE_COLUMN) and not any("," in text for text in amounts):
        likely[NUMBER] = {"."}
    chosen: dict[Notation | None, str | None] = {NUMBER: decimal_mark, DATE: date_order}
    values = [
        column.values(chosen.get(column.notation), likely.get(column.notation, set())) for column in columns
    ]
    return {
        "columns": table.names,
        "rows": [dict(zip(table.names, row, strict=True)) for row in zip(*values, strict=True)],
        "types": {column.name: column.notation.kind if column.notation else "text" for column in columns},
        "units": {column.name: column.unit for column in columns if column.unit},
        "sheet": grid.sheet,
        "sheets": grid.sheets,
        "notes": [
            *_left_out(table.left_out, "not part of the table"),
            *_left_out(summed, "a total"),
            *(
                f"Kept line {row.number}, but it is the sum of the other rows and may be a total: {row}"
                for row in ([] if totals == "keep" else total_rows.suspects(rows))
            ),
            *(column.note for column in columns if column.note and not column.notation),
        ],
    }


def first_lines(data: bytes, limit: int, sheet: str | None = None) -> Grid:
    """For previews: the lines that hold anything, as they are written. Text may be cut anywhere."""
    return _grid(data, sheet, None, DEFAULT_LEGACY_ENCODING, limit)


def _grid(
    data: bytes, sheet: str | None, separator: str | None, encoding: str, limit: int | None = None
) -> Grid:
    if len(data) > MAX_BYTES:
        raise ToolError(f"The file is larger than {MAX_BYTES // 1024**2} MB. Split it.")
    if data.startswith(b"PK\x03\x04"):
        return xlsx.read(data, sheet, limit)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise ToolError(
            "This is an old .xls workbook, or one with a password. Save it as plain .xlsx or CSV."
        )
    try:
        text = decode_text(data, encoding)
    except (ValueError, LookupError):
        raise ToolError(
            f"The file is not xlsx, nor text in UTF-8, UTF-16 or {encoding}. Set encoding."
        ) from None
    if "\0" in text or text.startswith("%PDF"):
        raise ToolError("The file is neither CSV nor xlsx: it is a PDF, or holds NUL bytes.")
    if text.startswith("/") and "\n" not in text:
        raise ToolError("data is the file's content, not its path. Pass Path(...).read_bytes().")
    return delimited.read(text, separator, limit)


def _left_out(lines: list[Line], why: str) -> list[str]:
    notes = [f"Left out line {line.number}, {why}: {line}" for line in lines[:MAX_LINES_NOTED]]
    more = len(lines) - len(notes)
    return [*notes, f"Left out {more} more like these."] if more else notes
