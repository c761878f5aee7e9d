"""SQL over files and a script's own rows."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Annotated, Any, Required

from pydantic import ConfigDict, with_config
from typing_extensions import TypedDict

from codeact_app.builtin_tools import sources
from codeact_app.builtin_tools.queries import large_csv, results
from codeact_app.builtin_tools.queries.database import Database, NeedsCloserLook, quoted
from codeact_app.builtin_tools.tables import reading
from codeact_app.builtin_tools.tables.grid import TooManyCells
from codeact_app.builtin_tools.tables.options import (
    DateOrder,
    DecimalMark,
    HeaderRow,
    Options,
    Separator,
    Totals,
)
from codeact_app.monty.errors import ToolError
from codeact_app.monty.isolation.helpers import in_helper
from codeact_app.monty.schema.paths import InputPath, OutputPath


@with_config(ConfigDict(extra="forbid"))
class File(TypedDict, total=False):
    path: Required[InputPath]
    sheet: str
    header_row: HeaderRow
    separator: Separator
    decimal_mark: DecimalMark
    date_order: DateOrder
    text_columns: Sequence[str]
    totals: Totals
    encoding: str
    decimals: bool  # Accepted as read_table accepts it. Amounts are always exact here.


class Result(TypedDict):
    notes: list[str]
    truncated: bool
    row_count: int
    columns: list[str]
    rows: list[dict[str, Any]]


Source = InputPath | File | list[dict[str, Any] | list[Any]]


@in_helper
def query_tables(
    sql: Annotated[str, 'One SELECT, in DuckDB\'s SQL. Quote names with spaces: "Due date".'],
    tables: Annotated[dict[str, Source], "By name: a path, a path with read_table's options, or rows."],
    to: Annotated[OutputPath | None, "Saves the whole result as .csv, .xlsx, .parquet or .json."] = None,
) -> Result:
    """Join, total and filter CSV, workbook, JSON and Parquet files, or your own rows, with SQL.

    Prefer it to loops: it takes millions of rows, and amounts are exact Decimals. Files are read as
    read_table reads them. "DESCRIBE name" lists a table's columns. Print `notes`: it says which lines were
    left out. Up to 10,000 rows come back, or the first 20 with `to`.
    """
    if len({name.lower() for name in tables}) < len(tables) or not all(tables):
        raise ToolError("Each table needs a name, and names must differ by more than case.")
    suffix = PurePosixPath(to).suffix.lower() if to else ""
    if to and suffix not in results.FORMATS:
        raise ToolError(f"The name in to must end in one of {', '.join(results.FORMATS)}.")
    with reading.no_garbage_collection(), Database() as database:
        statement = database.one_query(sql)
        notes: dict[str, list[str]] = {}
        large: dict[str, large_csv.LargeCsv] = {}
        for name, source in tables.items():
            if isinstance(loaded := _load(database, name, source), list):
                notes[name] = loaded
            else:
                large[name] = loaded

        def run() -> tuple[list[str], list[tuple[Any, ...]], int]:
            return (
                results.save(database, statement, to.file, suffix)
                if to
                else results.fetch(database, statement)
            )

        try:
            columns, rows, count = run()
        except NeedsCloserLook:
            for table in large.values():
                table.read_closely()
            columns, rows, count = run()
    notes |= {name: table.notes for name, table in large.items()}
    return {
        "notes": [f"{name}: {note}" for name in tables for note in notes[name]]
        + ([results.CUT_SHORT] if count > len(rows) and not to else []),
        "truncated": count > len(rows),
        "row_count": count if to else len(rows),
        "columns": columns,
        "rows": [dict(zip(columns, row, strict=True)) for row in rows],
    }


def _load(database: Database, name: str, source: Source) -> list[str] | large_csv.LargeCsv:
    """Returns the notes on the table, or a table whose notes are known only after the query."""
    if isinstance(source, list):
        database.add(name, _columns_of(name, source))
        return []
    given: dict[str, Any] = dict(source) if isinstance(source, dict) else {"path": source}
    path = given.pop("path")
    options = replace(Options(**{"encoding": path.legacy_encoding} | given), decimals=True)
    start = sources.start_of(path.file)
    try:
        if start.startswith(reading.PARQUET_START):
            database.view(name, f"FROM read_parquet({quoted(database.copy_in(path.file))})")
            return []
        if not large_csv.is_large(path.file):
            try:
                table = reading.read(path.file, options)
                database.add(name, {column.name: column.values for column in table.columns})
                return table.notes
            except TooManyCells:
                if not large_csv.is_delimited(path.file):
                    raise
        return large_csv.LargeCsv(database, name, path.file, options)
    except ToolError as error:
        hint = (
            f' Options go beside the path: {{"{name}": {{"path": "{path}", ...}}}}.'
            if "=" in str(error)
            else ""
        )
        raise ToolError(f"{path}: {error}{hint}") from None


def _columns_of(name: str, rows: list[Any]) -> dict[str, list[Any]]:
    if len({type(row) for row in rows}) > 1:
        raise ToolError(
            f"The rows of {name} must be all dicts, or all lists of which the first is the header."
        )
    if rows and isinstance(rows[0], list):
        if len(set(map(len, rows))) > 1 or len(set(map(str, rows[0]))) < len(rows[0]):
            raise ToolError(f"The rows of {name} must be as long as their header, whose names must differ.")
        columns = {str(header): values for header, *values in zip(*rows, strict=True)}
    else:
        keys = dict.fromkeys(key for row in rows for key in row)
        columns = {key: [row.get(key) for row in rows] for key in keys}
    if not columns:
        raise ToolError(f'{name} has no rows, so its columns are unknown. Give a header alone: [["a", "b"]].')
    return columns
