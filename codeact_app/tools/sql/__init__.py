"""Read-only SQL on PostgreSQL or a SQLite file."""

import asyncio
from collections.abc import Mapping
from typing import Any

from agent_framework import FunctionTool
from django.conf import settings

from codeact_app.columns import distinct
from codeact_app.monty.errors import ToolError
from codeact_app.tools.kind import BadSetting, Kind, SchemaFunction, Spec
from codeact_app.tools.parameters import Parameter, check_distinct, input_schema
from codeact_app.tools.sql import sqlite, statement
from codeact_app.tools.sql.config import Config

RESULT = {
    "type": "object",
    "properties": {
        "columns": {"type": "array", "items": {"type": "string"}},
        "rows": {"type": "array", "items": {"type": "object"}},
        "truncated": {"type": "boolean"},
    },
    "required": ["columns", "rows", "truncated"],
}


def _check(config: Config) -> None:
    if bool(config.path) == bool(config.host):
        raise BadSetting("path", "Give either a SQLite file (path) or a PostgreSQL server (host).")
    if config.path:
        sqlite.locate(config.path)
    else:
        _check_server(config)
    used = statement.parse(config.query).names
    for parameter in config.parameters:
        if parameter.name not in used:
            raise BadSetting("parameters", f"The saved query has no :{parameter.name}.")
    check_distinct(_saved_parameters(config))


def _check_server(config: Config) -> None:
    if "@" in config.host or "://" in config.host or config.host.count(":") == 1:
        raise BadSetting(
            "host", "Give only the host's name. The port, user and password have their own keys."
        )
    for key in ("database", "user"):
        if not getattr(config, key):
            raise BadSetting(key, f"A PostgreSQL tool needs its {key}.")
    own = settings.DATABASES["default"]
    # Other spellings are caught on connecting, by what the database holds.
    if (own.get("HOST"), int(own.get("PORT") or 5432), own["NAME"]) == (
        config.host,
        config.port,
        config.database,
    ):
        raise BadSetting("database", statement.OWN_DATABASE)


def _saved_parameters(config: Config) -> list[Parameter]:
    listed = {parameter.name for parameter in config.parameters}
    return config.parameters + [
        Parameter(name=n) for n in statement.parse(config.query).names if n not in listed
    ]


async def _run(spec: Spec, config: Config, sql: str, bound: Mapping[str, Any]) -> dict[str, Any]:
    query = statement.parse(sql)
    if missing := [name for name in query.names if name not in bound]:
        raise ToolError(f"The query uses :{missing[0]}, but params has no {missing[0]!r}.")
    columns, rows = await _select(config)(spec, config, query, bound)
    names = distinct(columns)
    return {
        "columns": names,
        "rows": [dict(zip(names, row, strict=True)) for row in rows[: config.max_rows]],
        "truncated": len(rows) > config.max_rows,
    }


async def find_fault(spec: Spec, config: Config) -> str:
    """Opens the database and has it check the saved query, which is not run. Empty if all is well."""
    query = statement.parse(config.query or "SELECT 1")
    # PostgreSQL works out an expression's type from its parameters.
    typed = {"integer": 0, "number": 0.0, "boolean": False}
    bound = {each.name: typed.get(each.type) for each in _saved_parameters(config)}
    try:
        async with asyncio.timeout(spec.timeout_seconds):
            await _select(config)(spec, config, query, bound, check_only=True)
    except TimeoutError:
        return "The database did not answer within the tool's timeout."
    except ToolError as error:
        return str(error)
    return ""


def _select(config: Config) -> Any:
    if config.path:
        return sqlite.select
    from codeact_app.tools.sql import postgres  # Slow to import.

    return postgres.select


def _functions(spec: Spec, config: Config) -> dict[str, FunctionTool]:
    saved = _saved_parameters(config)

    async def run_saved(**arguments: Any) -> dict[str, Any]:
        return await _run(
            spec, config, config.query, {each.name: arguments.get(each.argument) for each in saved}
        )

    async def run_any(sql: str, params: dict[str, Any] | None = None) -> dict[str, Any]:
        return await _run(spec, config, sql, params or {})

    dialect, catalog = (
        ("SQLite", "sqlite_schema") if config.path else ("PostgreSQL", "information_schema.columns")
    )
    how = f"Run one {dialect} SELECT. Write :name in sql for each value in params. {catalog} lists tables."
    function = SchemaFunction(
        name=spec.name,
        description=f"{'Run a saved query.' if config.query else how} "
        f"At most {config.max_rows} rows come back; truncated is true if there were more.",
        func=run_saved if config.query else run_any,
        input_model=input_schema(saved) if config.query else None,
        additional_properties={"return_schema": RESULT},
    )
    return {spec.name: function}


KIND = Kind(
    Config,
    _check,
    _functions,
    may_change_things=lambda config: False,
    secret_names=lambda config: ["password"] if config.host else [],
    # Weaker TLS sends the password somewhere else too: to whoever is on the way.
    destination=lambda c: f"{c.user}@{c.host}:{c.port}/{c.database}?sslmode={c.sslmode}" if c.host else "",
    at_once=16,
)
