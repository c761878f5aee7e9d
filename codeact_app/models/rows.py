"""Queries compiled once, for a run's hot path.

The ORM spends about ten times longer building a small query than the database spends answering it.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import connections
from django.db.models import Field, Model, QuerySet

from codeact_app.models.fields import storable

Row = TypeVar("Row")

_MARKER = 2_000_000_000


def execute(sql: str, params: Sequence[Any]) -> list[tuple[Any, ...]]:
    with connections["default"].cursor() as cursor:
        cursor.execute(sql, params)
        return cursor.fetchall() if cursor.description else []


def prepared(build: Callable[..., QuerySet[Any, Row]]) -> Callable[..., list[Row]]:
    """Turn a function that builds a queryset into one that fetches its rows.

    Positional arguments, each a str or an int, are query parameters and must not affect the query's
    shape. Keyword arguments may: each combination is compiled apart.
    """

    @cache
    def compile_for(types: tuple[type, ...], /, **shape: Any) -> Callable[[tuple[Any, ...]], list[Any]]:
        markers = [kind(_MARKER + position) for position, kind in enumerate(types)]
        queryset = build(*markers, **shape)
        compiler: Any = queryset.query.get_compiler("default")
        sql, params = compiler.as_sql()
        slots = [markers.index(param) if param in markers else None for param in params]
        columns = [column for column, *_ in compiler.select]
        converters = compiler.get_converters(columns)
        names = [column.target.attname for column in columns] if queryset.query.default_cols else None

        def fetch(values: tuple[Any, ...]) -> list[Any]:
            values = tuple(storable(value) if isinstance(value, str) else value for value in values)
            bound = [param if at is None else values[at] for param, at in zip(params, slots, strict=True)]
            rows = compiler.apply_converters(execute(sql, bound), converters)
            return [queryset.model.from_db("default", names, row) for row in rows] if names else list(rows)

        return fetch

    return lambda *values, **shape: compile_for(tuple(map(type, values)), **shape)(values)


def insert(row: Model) -> None:
    """Insert a row. An automatic id is not read back."""
    sql, fields = _insert_sql(type(row))
    execute(sql, _values(row, fields))
    row._state.adding = False


def update(row: Model, names: tuple[str, ...]) -> None:
    sql, fields = _update_sql(type(row), names)
    execute(sql, [*_values(row, fields), row.pk])


def _values(row: Model, fields: Sequence[Field]) -> list[Any]:
    connection = connections["default"]
    return [field.get_db_prep_save(getattr(row, field.attname), connection) for field in fields]


@cache
def _insert_sql(model: type[Model]) -> tuple[str, list[Field]]:
    fields = [field for field in model._meta.fields if field is not model._meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    return (
        f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})",
        fields,
    )


@cache
def _update_sql(model: type[Model], names: tuple[str, ...]) -> tuple[str, list[Field]]:
    fields = [field for field in model._meta.fields if field.attname in names]
    columns = ", ".join(f'"{field.column}" = %s' for field in fields)
    return f"UPDATE {model._meta.db_table} SET {columns} WHERE id = %s", fields
