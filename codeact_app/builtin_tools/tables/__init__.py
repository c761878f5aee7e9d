"""Reads a table from CSV, JSON or a workbook, as people really save them."""

import io
from collections.abc import Sequence
from itertools import repeat
from typing import Annotated, Any

from typing_extensions import TypedDict

from codeact_app.builtin_tools import sources
from codeact_app.builtin_tools.tables import reading
from codeact_app.builtin_tools.tables.grid import Grid
from codeact_app.builtin_tools.tables.options import (
    DateOrder,
    DecimalMark,
    HeaderRow,
    Options,
    Separator,
    Totals,
)
from codeact_app.monty.isolation.helpers import in_helper
from codeact_app.monty.schema.paths import InputPath


class Table(TypedDict):
    notes: list[str]  # First, so that it is seen even where a long result is cut short.
    columns: list[str]
    types: dict[str, str]
    units: dict[str, str]
    sheet: str
    sheets: list[str]
    rows: list[dict[str, Any]]


@in_helper
def read_table(
    data: Annotated[bytes | None, "A file's content, instead of path."] = None,
    sheet: str | None = None,
    header_row: HeaderRow | None = None,
    separator: Separator | None = None,
    decimal_mark: DecimalMark | None = None,
    date_order: DateOrder | None = None,
    text_columns: Annotated[Sequence[str], "Columns to keep as written."] = (),
    totals: Totals | None = None,
    encoding: str | None = None,
    path: InputPath | None = None,
    decimals: Annotated[bool, "Decimal instead of float. Use it for money."] = False,
) -> Table:
    """Read a CSV, xlsx, xls, ods or JSON table. Pass only path: an error will name any option that is needed.

    Each row maps column names to numbers, dates, booleans, text or None; 12% is 0.12. Title and total rows
    are left out. Print `notes`: it says what was left out, and why a column stayed text.
    For joins, totals and large files use query_tables, if you have it: it is exact and much faster.
    """
    options = Options(
        sheet=sheet,
        header_row=header_row,
        separator=separator,
        decimal_mark=decimal_mark,
        date_order=date_order,
        text_columns=text_columns,
        totals=totals,
        encoding=encoding or (path.legacy_encoding if path else None),
        decimals=decimals,
    )
    with reading.no_garbage_collection():
        return _result(reading.read(sources.opened(path, data), options))


def _result(table: reading.TypedTable) -> Table:
    names = [column.name for column in table.columns]
    # Filling copies of one row, a column at a time, is quicker than a dict from each row's cells.
    rows = list(map(dict.copy, repeat(dict.fromkeys(names), len(table.columns[0].values) if names else 0)))
    for name, column in zip(names, table.columns, strict=True):
        for row, value in zip(rows, column.values, strict=True):
            row[name] = value
    return {
        "notes": table.notes,
        "columns": names,
        "types": {column.name: column.kind for column in table.columns},
        "units": {column.name: column.unit for column in table.columns if column.unit},
        "sheet": table.sheet,
        "sheets": table.sheets,
        "rows": rows,
    }


def first_lines(data: bytes, limit: int, sheet: str | None = None) -> Grid:
    """For previews: the lines that hold anything, as they are written. Text may be cut anywhere."""
    return reading.grid_of(io.BytesIO(data), Options(sheet=sheet), limit)
