"""A query on a SQLite file, which is opened read-only and cannot bring in another."""

import asyncio
import datetime
import decimal
import json
import os
import sqlite3
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from django.conf import settings

from codeact_app.models import Mount, Tool
from codeact_app.monty.errors import ToolError
from codeact_app.monty.schema.rendering import to_json
from codeact_app.storage import mounts
from codeact_app.tools.kind import BadSetting, Spec
from codeact_app.tools.limits import too_large, weigh
from codeact_app.tools.sql.config import Config
from codeact_app.tools.sql.statement import OWN_DATABASE, Query

# The pragmas that describe tables; full-text search asks for data_version and page_size by itself.
READING_PRAGMAS = {"table_info", "table_xinfo", "table_list", "index_list", "index_info", "foreign_key_list"}
MAX_ROW_BYTES = 256 * 1024 * 1024
# Slow queries must not fill the loop's own few threads.
_threads = ThreadPoolExecutor(64, thread_name_prefix="codeact-sqlite")


def locate(path: str) -> Path:
    """The real file, by the rules for a read-only mount."""
    written = os.path.join(settings.CODEACT_DATA_DIR, os.path.expanduser(path))
    if "\0" in path:
        raise BadSetting("path", "This is not a path.")
    if os.path.realpath(written) == os.path.realpath(settings.DATABASES["default"]["NAME"]):
        raise BadSetting("path", OWN_DATABASE)
    try:
        return Path(mounts.locate(Mount(host_path=path, mount_path="/database", mode=Mount.Mode.READ_ONLY)))
    except mounts.MountRefused as refusal:
        raise BadSetting("path", refusal.reason) from None


async def select(
    spec: Spec, config: Config, query: Query, bound: Mapping[str, Any], check_only: bool = False
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The columns, and up to one row more than the cap."""
    abandoned = threading.Event()
    arguments = (spec, config, query.text, {name: _bindable(bound[name]) for name in query.names}, abandoned)
    try:
        return await asyncio.get_running_loop().run_in_executor(_threads, _select, *arguments, check_only)
    except BadSetting:
        raise ToolError(
            "The database file is no longer where tools may read. An admin must check it."
        ) from None
    except (sqlite3.Error, OverflowError, ValueError) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_TOOBIG:
            raise too_large(spec.max_result_bytes) from None
        raise ToolError(f"SQLite refused the query: {error}") from None
    finally:
        abandoned.set()


def _bindable(value: Any) -> Any:
    if isinstance(value, datetime.date | datetime.time):
        return str(value)  # The form that SQLite's own date functions write.
    if isinstance(value, decimal.Decimal):
        return float(value)
    return json.dumps(to_json(value)) if isinstance(value, list | tuple | set | dict) else value


def _select(
    spec: Spec, config: Config, sql: str, bound: dict[str, Any], abandoned: threading.Event, check_only: bool
) -> tuple[list[str], list[tuple[Any, ...]]]:
    path = locate(config.path)  # Again: a link may have taken the file's place since it was saved.
    if not path.is_file():
        raise ToolError(f"The database file {path.name} is missing. An admin must check the tool's path.")
    room = spec.max_result_bytes
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True, isolation_level=None)) as connection:
        connection.set_progress_handler(abandoned.is_set, 10_000)
        connection.executescript("PRAGMA query_only = ON; PRAGMA trusted_schema = OFF")
        if connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [Tool._meta.db_table]).fetchone():
            raise ToolError(OWN_DATABASE)
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.set_authorizer(_authorize)
        # A whole row is in memory before it can be weighed, so a wider one must have shorter values.
        steps = connection.execute(f"EXPLAIN {sql}", bound)
        if check_only:
            return [], []
        width = max((step[3] for step in steps if step[1] == "ResultRow"), default=1)
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_ROW_BYTES // width)
        cursor = connection.execute(sql, bound)
        if cursor.description is None:
            raise ToolError("This tool runs only queries that read, such as SELECT.")
        rows = []
        for row in islice(cursor, config.max_rows + 1):
            rows.append(row)
            if len(rows) <= config.max_rows and (room := room - weigh(row, room)) < 0:
                raise too_large(spec.max_result_bytes)
        return [column[0] for column in cursor.description], rows


def _authorize(action: int, name: str | None, value: str | None, *_: str | None) -> int:
    if action == sqlite3.SQLITE_PRAGMA:
        pragma = (name or "").lower()
        reads = pragma in READING_PRAGMAS or (pragma in ("data_version", "page_size") and value is None)
        return sqlite3.SQLITE_OK if reads else sqlite3.SQLITE_DENY
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK
