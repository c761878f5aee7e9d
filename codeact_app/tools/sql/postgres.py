"""A query on PostgreSQL: one SELECT, in a read-only transaction that is never committed."""

import os
from collections.abc import Mapping
from typing import Any

import psycopg
from django.conf import settings
from psycopg.types.json import Jsonb

from codeact_app.models import Tool
from codeact_app.monty.errors import ToolError
from codeact_app.monty.schema.rendering import to_json
from codeact_app.tools.kind import Spec
from codeact_app.tools.limits import too_large
from codeact_app.tools.sql import postgres_values
from codeact_app.tools.sql.config import Config
from codeact_app.tools.sql.statement import OWN_DATABASE, Query

# Asked on every connection, since grants change. A query can switch to any role that its user is a member of.
INSPECTION = """
WITH mine AS (SELECT * FROM pg_catalog.pg_roles WHERE pg_catalog.pg_has_role(session_user, oid, 'MEMBER'))
SELECT EXISTS (SELECT FROM pg_catalog.pg_class WHERE relname = $1), COALESCE(
    (SELECT 'is a superuser' FROM mine WHERE rolsuper LIMIT 1),
    (SELECT 'may replicate the server' FROM mine WHERE rolreplication LIMIT 1),
    (SELECT 'is a member of ' || rolname FROM mine WHERE rolname IN (
        'pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program', 'pg_signal_backend'
    ) LIMIT 1),
    (SELECT 'may call ' || proname FROM pg_catalog.pg_proc AS p, mine WHERE proname IN (
        'pg_read_file', 'pg_read_binary_file', 'pg_ls_dir', 'pg_stat_file', 'lo_import', 'lo_export',
        'pg_file_write', 'dblink', 'dblink_exec', 'dblink_connect', 'dblink_connect_u'
    ) AND prolang <> (SELECT oid FROM pg_catalog.pg_language WHERE lanname = 'sql')
      AND pg_catalog.has_function_privilege(mine.oid, p.oid, 'EXECUTE') LIMIT 1),
    (SELECT 'is the dashboard''s own' FROM mine, pg_catalog.pg_database
     WHERE rolname = $2 AND datname = $3 LIMIT 1)
)
"""
# The last column fails once the rows so far are too large, so the server never sends them.
OVERFLOW = "codeact: the result is too large"
BOUNDED = """
SELECT result.*, (CASE WHEN sum(octet_length(ROW(result.*)::text)) OVER (ROWS UNBOUNDED PRECEDING) > {size}
                  THEN '{overflow}' END)::int
FROM ({query}\n) AS result LIMIT {rows}
"""


async def select(
    spec: Spec, config: Config, query: Query, bound: Mapping[str, Any], check_only: bool = False
) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The columns, and up to one row more than the cap."""
    connection = await _connect(spec, config)
    try:
        await _refuse_unsafe(connection, config)
        arguments = [_bindable(bound[name]) for name in query.by_number]
        # Declaring a cursor runs nothing, and has the server confirm that the text is one whole SELECT.
        async with psycopg.AsyncRawServerCursor(connection, "checked") as checked:
            await checked.execute(query.numbered, arguments)
        if check_only:
            return [], []
        # Twice the cap, as bytes count double in text. The exact cap is applied to the result.
        size = 2 * spec.max_result_bytes + 1024
        bounded = BOUNDED.format(query=query.numbered, size=size, overflow=OVERFLOW, rows=config.max_rows + 1)
        cursor = await connection.execute(bounded, arguments, prepare=True)
        return [column.name for column in cursor.description or ()][:-1], [
            r[:-1] for r in await cursor.fetchall()
        ]
    except psycopg.Error as error:
        if OVERFLOW in (message := error.diag.message_primary or str(error)):
            raise too_large(spec.max_result_bytes) from None
        only = "This tool runs one SELECT at a time." if error.sqlstate in ("42601", "25006", "0A000") else ""
        raise ToolError(
            f"PostgreSQL refused the query: {message}. {error.diag.message_hint or only}".strip()
        ) from None
    finally:
        await connection.close()


async def _connect(spec: Spec, config: Config) -> psycopg.AsyncConnection[Any]:
    trusted = (
        {"sslrootcert": os.environ.get("PGSSLROOTCERT", "system")} if config.sslmode == "verify-full" else {}
    )
    try:
        connection = await psycopg.AsyncConnection.connect(
            host=config.host,
            port=config.port,
            dbname=config.database,
            user=config.user,
            # Both are stated, so that the server's own PGPASSWORD and .pgpass are never offered.
            password=spec.secrets.get("password", ""),
            passfile=os.path.join(os.devnull, "none"),
            sslmode=config.sslmode,
            application_name="codeact tool",
            client_encoding="utf8",
            cursor_factory=psycopg.AsyncRawCursor,
            **trusted,  # type: ignore[arg-type]
        )
    except psycopg.Error as error:
        raise ToolError(f"Could not connect to the database: {error}") from None
    postgres_values.register(connection)
    await connection.set_read_only(True)
    # The tool's timeout cancels the query. This ends it even if the dashboard dies first.
    milliseconds = min(int(spec.timeout_seconds * 1000) + 1000, 2**31 - 1)
    await connection.execute(
        "SELECT pg_catalog.set_config('statement_timeout', $1, true), "
        "pg_catalog.set_config('IntervalStyle', 'postgres', true)",
        [str(milliseconds)],
    )
    return connection


async def _refuse_unsafe(connection: psycopg.AsyncConnection[Any], config: Config) -> None:
    own = settings.DATABASES["default"]
    cursor = await connection.execute(
        INSPECTION, [Tool._meta.db_table, own.get("USER", ""), str(own["NAME"])]
    )
    is_own, power = await cursor.fetchone() or (True, None)
    if is_own:
        raise ToolError(OWN_DATABASE)
    if power:
        raise ToolError(
            f"The role {config.user} {power}, so a query could reach beyond the database's tables. "
            "An admin must give this tool a role that can only SELECT."
        )


def _bindable(value: Any) -> Any:
    if isinstance(value, dict):
        return Jsonb(to_json(value))
    return list(value) if isinstance(value, tuple | set) else value
