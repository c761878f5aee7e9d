"""The cells of one sheet of a workbook."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from functools import cache
from typing import Any

from codeact_app.builtin_tools.tables.grid import (
    MAX_CELLS,
    UNCOMPUTED,
    Grid,
    filled_lines,
    tidy,
    too_many_cells,
)
from codeact_app.builtin_tools.tables.layout import SAMPLE_LINES
from codeact_app.monty.errors import ToolError

MAX_UNPACKED_BYTES = 100 * 1024 * 1024

# Read-only openpyxl reports neither of these.
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})"')
_BARE_FORMULA = re.compile(
    rb'<c r="([A-Z]{1,3})(\d{1,7})"(?![^<>]*t="str")[^<>]*><f[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def read(data: bytes, sheet: str | None, limit: int | None = None) -> Grid:
    """With a limit, which is for previews, the first sheet is taken without asking."""
    import openpyxl  # Slow to import.

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ToolError(
                    f"The workbook unpacks to more than {MAX_UNPACKED_BYTES // 1024**2} MB. Split it."
                )
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        with closing(book):
            chosen = _named(book, sheet) if sheet else book.worksheets[0] if limit else _with_a_table(book)
            rows = _as_seen(chosen, whole=not limit)
            return Grid(filled_lines(rows, limit), "", chosen.title, [each.title for each in book.worksheets])
    except ToolError:
        raise
    except Exception as error:  # openpyxl has no one error for a damaged file.
        raise ToolError(
            "The file is damaged, or is not an .xlsx workbook. Save it again as .xlsx or CSV."
        ) from error


def _named(book: Any, name: str) -> Any:
    for sheet in book.worksheets:
        if sheet.title.strip().casefold() == name.strip().casefold():
            return sheet
    raise ToolError(
        f"There is no sheet {name!r}. The sheets are {[sheet.title for sheet in book.worksheets]}."
    )


def _with_a_table(book: Any) -> Any:
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"] or book.worksheets
    if len(visible) == 1:
        return visible[0]
    starts = {sheet: filled_lines(_rows(sheet), SAMPLE_LINES) for sheet in visible}
    tables = [
        sheet
        for sheet, lines in starts.items()
        if sum(len(line.cells) - line.cells.count("") > 1 for line in lines) > 1
    ] or [sheet for sheet, lines in starts.items() if lines]
    if len(tables) > 1:
        names = [sheet.title for sheet in tables]
        raise ToolError(f"Several sheets hold a table: {names}. Choose one, as in sheet={names[0]!r}.")
    return (tables or visible)[0]


def _rows(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    for number, row in enumerate(sheet.iter_rows(), 1):
        yield number, [_value(cell) for cell in row]


def _value(cell: Any) -> Any:
    value = cell.value
    if value is None or isinstance(value, str):
        return tidy(value or "")
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return f"{value:0{len(cell.number_format)}d}"  # A code, shown with its zeros.
    if isinstance(value, float):
        return float(f"{value:.15g}")  # As the spreadsheet shows it.
    return value.date() if isinstance(value, datetime) and value.time() == time() else value


def _as_seen(sheet: Any, whole: bool) -> Iterator[tuple[int, list[Any]]]:
    """A label merged down several rows stands in each of them, and a formula with no result is marked."""
    from openpyxl.utils import column_index_from_string

    with sheet._get_source() as source:
        xml = source.read()
    if whole and xml.count(b"<c ") > MAX_CELLS:
        raise too_many_cells()
    index = cache(lambda letters: column_index_from_string(letters.decode()) - 1)
    merged_until = {(int(top), index(column)): int(bottom) for column, top, bottom in _MERGE.findall(xml)}
    uncomputed = {(int(number), index(column)) for column, number in _BARE_FORMULA.findall(xml)}
    labels: dict[int, tuple[int, Any]] = {}
    for number, cells in _rows(sheet):
        for column, cell in enumerate(cells if merged_until or uncomputed else ()):
            if (number, column) in uncomputed:
                cells[column] = UNCOMPUTED
            elif (number, column) in merged_until and not isinstance(cell, int | float):
                labels[column] = (merged_until[number, column], cell)
            elif column in labels and number <= labels[column][0]:
                cells[column] = labels[column][1]
        yield number, cells
