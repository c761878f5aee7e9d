"""A DuckDB database for one query. It can open only its own temporary folder, and loads no extension."""

import json
import math
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from itertools import count
from typing import Any, BinaryIO, Self

from codeact_app.monty.errors import ToolError
from codeact_app.monty.schema.rendering import to_json

MAX_DIGITS = 38  # DuckDB's widest decimal.
MAX_EXACT_PLACES = 12  # More places come from arithmetic on floats, and would overflow in a product.
CLOSER_LOOK = "a line needs a closer look"  # What a view of a large file raises.
_SETTINGS: dict[str, Any] = {
    "threads": min(os.cpu_count() or 1, 4),
    "memory_limit": "450MB",  # Past this it works on disk.
    "max_temp_directory_size": "4GB",
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "python_enable_replacements": False,
}
_SIMPLE_TYPES = {bool: "BOOLEAN", date: "DATE", time: "TIME"}


class NeedsCloserLook(ToolError):
    """A large file has a line that is unlike those at its start."""


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Database:
    def __enter__(self) -> Self:
        import duckdb  # Slow to import, and only helper processes need it.

        self._folder = tempfile.mkdtemp(prefix="query-")
        self._numbers = count()
        self._tables: list[str] = []
        self._connection = duckdb.connect(config={**_SETTINGS, "temp_directory": self.new_path()})
        self._connection.execute(
            f"SET allowed_directories = [{quoted(self._folder)}]; SET enable_external_access = false;"
            "SET TimeZone = 'UTC'; SET lock_configuration = true"
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def new_path(self) -> str:
        return os.path.join(self._folder, str(next(self._numbers)))

    def copy_in(self, file: BinaryIO) -> str:
        with open(path := self.new_path(), "wb") as copy:
            shutil.copyfileobj(file, copy, 1024 * 1024)
        return path

    def one_query(self, sql: str) -> str:
        import duckdb

        with self.errors_explained():
            statements = self._connection.extract_statements(sql)
        if [statement.type.name for statement in statements] != ["SELECT"]:
            is_pivot = "pivot" in sql.lower()
            hint = " A PIVOT must list its values: ON month IN ('Jan', 'Feb')." if is_pivot else ""
            raise ToolError(f"Give one SELECT statement; WITH and DESCRIBE work too.{hint}")
        # It becomes a part of other statements, so its semicolon must go.
        text = statements[0].query.encode()
        ends = (at for at, _ in duckdb.tokenize(statements[0].query) if text[at : at + 1] == b";")
        return str(text[: next(ends, None)].decode())

    def relation(self, sql: str) -> Any:
        return self._connection.sql(sql)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        with self.errors_explained():
            return self._connection.execute(sql).fetchall()

    def view(self, name: str, sql: str) -> None:
        self.rows(f"CREATE OR REPLACE VIEW {identifier(name)} AS {sql}")
        self._tables.append(name)

    def add(self, name: str, columns: Mapping[str, Sequence[Any]]) -> None:
        self.view(name, f"FROM {self.store(columns)}")

    def store(self, columns: Mapping[str, Sequence[Any]]) -> str:
        """Makes a table of Python values, and returns its name.

        They go through a file because DuckDB is far slower to take them as parameters.
        """
        types = [sql_type(values) for values in columns.values()]
        texts = [_texts(values, kind) for values, kind in zip(columns.values(), types, strict=True)]
        with open(path := self.new_path(), "w", encoding="utf-8", errors="replace", newline="") as file:
            file.writelines(f"{','.join(row)},.\n" for row in zip(*texts, strict=True))
        fields = {f"c{place}": kind for place, kind in enumerate(types)} | {"end": "VARCHAR"}
        named = ", ".join(f"c{place} AS {identifier(name or '_')}" for place, name in enumerate(columns))
        table = identifier(f"stored {next(self._numbers)}")
        self.rows(
            f"CREATE TEMP TABLE {table} AS SELECT {named} FROM read_csv({quoted(path)}, columns={fields}, "
            "auto_detect=false, header=false, quote='\"', escape='\"', allow_quoted_nulls=false)"
        )
        return table

    @contextmanager
    def errors_explained(self) -> Iterator[None]:
        import duckdb

        try:
            yield
        except duckdb.OutOfMemoryException:
            raise ToolError("The query needs too much memory. Filter or group before you join.") from None
        except duckdb.PermissionException:
            raise ToolError("SQL reaches only the tables that you name. Give each file in tables.") from None
        except duckdb.BinderException as error:
            raise ToolError(f"{str(error)[:800]}\n{self._columns()}") from None
        except duckdb.Error as error:
            text = str(error).replace(self._folder, "")[:1000]
            raise (NeedsCloserLook if CLOSER_LOOK in text or "CSV" in text else ToolError)(text) from None

    def _columns(self) -> str:
        def described(name: str) -> str:
            table = self._connection.sql(f"FROM {identifier(name)}")
            pairs = zip(table.columns, table.types, strict=True)
            return f"{name}({', '.join(f'{identifier(column)} {kind}' for column, kind in pairs)})"

        return f"The tables are {'; '.join(map(described, dict.fromkeys(self._tables))) or 'none'}."


def sql_type(values: Sequence[Any]) -> str:
    """Numbers are exact as they are written: the float 0.1 is the decimal 0.1."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds and kinds <= {int, float, Decimal}:
        present = set(values) - {None}
        if not all(map(math.isfinite, present)):
            return "DOUBLE"
        digits = len(str(int(max(map(abs, present)))))
        if kinds == {int} and digits <= 18:
            return "BIGINT"
        places = max(0, *(-int(Decimal(str(value)).as_tuple().exponent) for value in present))
        is_exact = digits + places <= MAX_DIGITS and (places <= MAX_EXACT_PLACES or float not in kinds)
        return f"DECIMAL({MAX_DIGITS},{places})" if is_exact else "DOUBLE"
    if datetime in kinds and kinds <= {date, datetime}:
        return "TIMESTAMPTZ" if any(getattr(value, "tzinfo", None) for value in values) else "TIMESTAMP"
    return _SIMPLE_TYPES.get(kinds.pop(), "VARCHAR") if len(kinds) == 1 else "VARCHAR"


def _texts(values: Sequence[Any], kind: str) -> list[str]:
    if kind != "VARCHAR":
        return ["" if value is None else str(value) for value in values]
    return ["" if value is None else '"' + _text(value).replace('"', '""') + '"' for value in values]


def _text(value: Any) -> str:
    is_nested = isinstance(value, dict | list | tuple | set | bytes)
    return json.dumps(to_json(value), ensure_ascii=False) if is_nested else str(value)
