"""A query's result, as rows for the script or as a file."""

import codecs
import shutil
from datetime import UTC, datetime
from typing import Any, BinaryIO

from codeact_app.builtin_tools.queries.database import Database, identifier, quoted
from codeact_app.builtin_tools.tables.grid import MAX_CELLS
from codeact_app.builtin_tools.workbooks import write_xlsx
from codeact_app.columns import distinct
from codeact_app.monty.errors import ToolError

MAX_ROWS = 10_000
ROWS_SHOWN_OF_A_FILE = 20
CUT_SHORT = f"Only the first {MAX_ROWS:,} rows are here. Group or filter them, or save them all with to=."
FORMATS = {".csv": "csv", ".xlsx": "", ".parquet": "parquet", ".json": "json, array true"}
# A spreadsheet would run such text as a formula. A signed number is harmless.
_LIKE_A_FORMULA = r"^([=@\t\r]|[-+].*[^0-9., ])"
_ZONED = "TIMESTAMP WITH TIME ZONE"

Fetched = tuple[list[str], list[tuple[Any, ...]], int]


def fetch(database: Database, sql: str, most: int = MAX_ROWS) -> Fetched:
    """The column names, the first rows, and a count that is higher if there are more."""
    with database.errors_explained():
        result = database.relation(sql)
        names, types = distinct(result.columns), list(map(str, result.types))
        plain = ", ".join(_as_plain(f"#{place}", kind) for place, kind in enumerate(types, 1))
        rows = result.limit(most + 1).project(plain).fetchall()
    if _ZONED in types:
        rows = [tuple(map(_with_zone, row, types)) for row in rows]
    return names, rows[:most], len(rows)


def save(database: Database, sql: str, file: BinaryIO, suffix: str) -> Fetched:
    table = identifier("the result")
    with database.errors_explained():
        database.relation(sql).create(table)
        result = database.relation(f"FROM {table}")
    ((count,),) = database.rows(f"SELECT count(*) FROM {table}")
    if suffix == ".xlsx":
        if count * len(result.columns) > MAX_CELLS:
            raise ToolError(f"The result has {count:,} rows, too many for a workbook. Save it as .csv.")
        names, rows, _ = fetch(database, f"FROM {table}", count)
        file.write(write_xlsx({"Result": [list(names), *map(list, rows)]}))
    else:
        columns = "*"
        if suffix == ".csv":
            file.write(codecs.BOM_UTF8)  # Without it, Excel garbles all but English.
            columns = ", ".join(map(_as_inert, result.columns, map(str, result.types)))
        path = database.new_path()
        database.rows(f"COPY (SELECT {columns} FROM {table}) TO {quoted(path)} (FORMAT {FORMATS[suffix]})")
        with open(path, "rb") as written:
            shutil.copyfileobj(written, file, 1024 * 1024)
    file.flush()
    return *fetch(database, f"FROM {table}", ROWS_SHOWN_OF_A_FILE)[:2], count


def _as_plain(column: str, kind: str) -> str:
    """DuckDB would give a UUID or a time zone as a class that cannot leave a helper process."""
    if kind == _ZONED:
        return f"{column}::TIMESTAMP"
    return f"{column}::VARCHAR" if "UUID" in kind or "TIME ZONE" in kind else column


def _with_zone(value: Any, kind: str) -> Any:
    return value.replace(tzinfo=UTC) if kind == _ZONED and isinstance(value, datetime) else value


def _as_inert(name: str, kind: str) -> str:
    column = identifier(name)
    header = identifier(f"'{name}" if name.startswith(("=", "+", "-", "@")) else name)
    if kind != "VARCHAR":
        return f"{column} AS {header}"
    is_risky = f"regexp_matches({column}, {quoted(_LIKE_A_FORMULA)}, 's')"
    return f"if({is_risky}, '''' || {column}, {column}) AS {header}"
