"""The cells of one sheet of a workbook: xlsx, xlsb, xls or ods."""

import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time
from functools import partial
from typing import Any, BinaryIO

from codeact_app.builtin_tools import sources
from codeact_app.builtin_tools.tables import xlsx_details
from codeact_app.builtin_tools.tables.grid import (
    MAX_CELLS,
    UNCOMPUTED,
    Grid,
    check_cells,
    filled_lines,
    tidy,
)
from codeact_app.builtin_tools.tables.layout import SAMPLE_LINES
from codeact_app.builtin_tools.tables.numbers import EXACT_DIGITS
from codeact_app.monty.errors import ToolError

Rows = list[list[Any]]
_LARGEST_WHOLE = 10**EXACT_DIGITS


def read(file: BinaryIO, sheet: str | None, limit: int | None = None) -> Grid:
    """With a limit, which is for previews, the first sheet is taken without asking."""
    import python_calamine as calamine  # Only helper processes need it.

    try:
        archive = zipfile.ZipFile(file) if sources.start_of(file).startswith(sources.ZIP_START) else None
        if archive:
            sources.check_unpacked_size(archive, "workbook")
        file.seek(0)
        book = calamine.CalamineWorkbook.from_filelike(file)
        sheets = [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
        names = [each.name for each in sheets]
        visible = [each.name for each in sheets if each.visible == calamine.SheetVisibleEnum.Visible] or names
        is_ods = archive is not None and "content.xml" in archive.namelist()
        load = partial(book.get_sheet_by_name, load_merged_cells=not is_ods)  # calamine has none for ods.
        wanted = [_named(names, sheet)] if sheet else names[:1] if limit else visible
        with ThreadPoolExecutor(1) as beside:  # calamine lets Python run while it reads.
            loaded = beside.map(load, wanted)
            details = {name: xlsx_details.of(archive, name) for name in wanted}
            chosen = _with_a_table(list(loaded))
        rows = _rows(chosen, limit)
    except calamine.PasswordError:
        raise ToolError("The workbook has a password. Save a copy without one.") from None
    except (calamine.CalamineError, zipfile.BadZipFile, OSError, IndexError) as error:
        raise ToolError(
            "The file is damaged, or is not a workbook. Save it again as .xlsx or CSV. "
            "For a docx use read_document, and for a zip read_zip."
        ) from error
    details[chosen.name].correct(rows)
    _spread_merged_labels(() if is_ods else chosen.merged_cell_ranges, rows)
    lines = filled_lines(enumerate(rows, 1), limit)
    return Grid(lines, "", chosen.name, names, has_uncomputed=bool(details[chosen.name].uncomputed))


def _named(names: list[str], wanted: str) -> str:
    for name in names:
        if name.strip().casefold() == wanted.strip().casefold():
            return name
    raise ToolError(f"There is no sheet {wanted!r}. The sheets are {names}.")


def _with_a_table(sheets: list[Any]) -> Any:
    if len(sheets) == 1:
        return sheets[0]
    starts = [filled_lines(enumerate(_rows(sheet, SAMPLE_LINES)), SAMPLE_LINES) for sheet in sheets]
    wide = [sum(len(line.cells) - line.cells.count("") > 1 for line in lines) > 1 for lines in starts]
    tables = [sheet for sheet, fits in zip(sheets, wide if any(wide) else starts, strict=True) if fits]
    if len(tables) > 1:
        names = [sheet.name for sheet in tables]
        raise ToolError(f"Several sheets hold a table: {names}. Choose one, as in sheet={names[0]!r}.")
    return (tables or sheets)[0]


def _rows(sheet: Any, limit: int | None) -> Rows:
    """From cell A1, so that a row's place is its number."""
    if sheet.end is None:
        return []
    height, width = sheet.end[0] + 1, sheet.end[1] + 1
    if limit:  # Room for empty rows among them.
        height = min(height, sheet.start[0] + 20 * limit, MAX_CELLS // width)
    check_cells(height * width)
    rows = sheet.to_python(skip_empty_area=False, nrows=height, preserve_errors=True)
    return [list(map(_value, row)) for row in rows]


def _value(value: Any) -> Any:
    if (kind := type(value)) is str:
        return value.strip() if value.isascii() else tidy(value)
    if kind is float:  # To 15 digits, as a spreadsheet shows it.
        if value.is_integer() and abs(value) < _LARGEST_WHOLE:
            return int(value)
        is_short = -1e9 < value < 1e9 and (value * 1e6 + 0.5) // 1 / 1e6 == value  # Quicker than the text.
        return value if is_short else float(f"{value:.15g}")
    if kind is date:
        return value
    if kind is datetime:
        return value.date() if value.time() == time.min else value
    return getattr(value, "value", value)  # An error, such as #DIV/0!, is its text.


def _spread_merged_labels(ranges: Any, rows: Rows) -> None:
    """A label merged down several rows stands in each of them. An amount would be counted again."""
    for (top, column), (bottom, _) in ranges:
        label = rows[top][column] if top < len(rows) and column < len(rows[top]) else ""
        if label not in ("", UNCOMPUTED) and not isinstance(label, int | float):
            for row in rows[top + 1 : bottom + 1]:
                row[column : column + 1] = [label] if column < len(row) else []
