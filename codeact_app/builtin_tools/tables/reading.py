"""From a file to typed columns: its cells, the table among them, the rows that are data, and their values."""

import codecs
import gc
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import BinaryIO

from codeact_app.builtin_tools import sources
from codeact_app.builtin_tools.tables import column_types, delimited, layout, records, totals, workbook
from codeact_app.builtin_tools.tables.column_types import Column
from codeact_app.builtin_tools.tables.grid import UNCOMPUTED, Grid, Line
from codeact_app.builtin_tools.tables.options import Options
from codeact_app.monty.errors import ToolError
from codeact_app.monty.fs.text import decode_text

MAX_BYTES = 50 * 1024 * 1024
MAX_LINES_NOTED = 10
PARQUET_START = b"PAR1"
WORKBOOK_STARTS = (sources.ZIP_START, sources.OLD_OFFICE_START)
_NOT_TABLES = {
    PARQUET_START: "a Parquet file. Use query_tables",
    b"%PDF": "a PDF. Use read_document",
    b"<!doctype html": "a web page, whatever its name. Save it from a spreadsheet program as .xlsx or CSV",
    b"<html": "a web page, whatever its name. Save it from a spreadsheet program as .xlsx or CSV",
    b"<?xml": "XML, whatever its name. Save it from a spreadsheet program as .xlsx or CSV",
}


@dataclass
class TypedTable:
    columns: list[Column]
    notes: list[str]
    sheet: str = ""
    sheets: list[str] = field(default_factory=list)


def read(file: BinaryIO, options: Options) -> TypedTable:
    grid = grid_of(file, options)
    if grid.is_records:  # No titles or totals stand among them.
        table = layout.arrange(grid.lines[0], grid.lines[1:], [])
    else:
        table = layout.find(grid, options.header_row)
    rows, columns = table.rows, column_types.columns_of(table.names, table.rows)
    summed: list[Line] = []
    suspects: list[Line] = []
    if not grid.is_records and options.totals != "keep":
        rows, summed = totals.split(rows, columns, options.totals == "drop")
        columns = column_types.columns_of(table.names, rows) if summed else columns
        suspects = totals.suspects(rows)
    if grid.has_uncomputed and (uncomputed := next((row for row in rows if UNCOMPUTED in row.cells), None)):
        raise ToolError(
            f"Line {uncomputed.number} has a formula that was saved without its result. "
            "Open the workbook in a spreadsheet program and save it again."
        )
    column_types.settle(columns, options, grid.separator in (",", delimited.ONE_COLUMN))
    notes = [
        *left_out(table.left_out, "not part of the table"),
        *left_out(summed, "a total"),
        *(
            f"Kept line {row.number}, but it is the sum of the other rows and may be a total: {row}"
            for row in suspects
        ),
        *(column.note for column in columns if column.note),
    ]
    return TypedTable(columns, notes, grid.sheet, grid.sheets)


def grid_of(file: BinaryIO, options: Options, limit: int | None = None) -> Grid:
    """With a limit on its lines, the file may be just the start of one."""
    start = sources.start_of(file, 100)
    for mark, what in _NOT_TABLES.items():
        if start.removeprefix(codecs.BOM_UTF8).lstrip().lower().startswith(mark.lower()):
            raise ToolError(f"This is {what}.")
    if sources.size_of(file) > MAX_BYTES:
        raise ToolError(
            f"The file is larger than {MAX_BYTES >> 20} MB. Split it, or use query_tables if it is CSV."
        )
    if start.startswith(WORKBOOK_STARTS):
        return workbook.read(file, options.sheet, limit)
    text = text_of(file.read(), options.encoding)
    if limit is None and records.looks_like_json(text):
        return records.read(text)
    return delimited.read(text, options.separator, limit)


def text_of(data: bytes, encoding: str | None, *, whole: bool = True) -> str:
    try:
        text = decode_text(data, encoding, whole=whole)
    except LookupError:
        raise ToolError(f"There is no encoding named {encoding!r}.") from None
    except ValueError as error:
        raise ToolError(f"The file is not a workbook, and is {error}. If it is text, set encoding.") from None
    if "\0" in text:
        raise ToolError('The file holds NUL bytes. If it is UTF-16 text, set encoding="utf-16-le".')
    return text


def left_out(lines: list[Line], why: str) -> list[str]:
    notes = [f"Left out {line.place}, {why}: {line}" for line in lines[:MAX_LINES_NOTED]]
    more = len(lines) - len(notes)
    return [*notes, f"Left out {more} more like these."] if more else notes


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    """A table is many lists and no cycles. Searching them again and again takes a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
