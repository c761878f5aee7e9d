"""Queries compiled once, for a run's hot path.

The ORM spends about ten times longer building a small query than the database spends answering it.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, Generic, TypeVar

from django.db import connections, models
from django.db.models import Field, Model, QuerySet
from django.db.models.base import ModelState

from codeact_app.models.fields import storable

Row = TypeVar("Row")

# Both drivers take these fields' values as they are.
_PLAIN_FIELDS = {
    models.BooleanField,
    models.CharField,
    models.FloatField,
    models.ForeignKey,
    models.PositiveBigIntegerField,
    models.PositiveIntegerField,
}


def execute(sql: str, params: Sequence[Any]) -> list[tuple[Any, ...]]:
    connection = connections["default"]
    observed = connection.queries_logged or connection.execute_wrappers
    if connection.vendor == "sqlite" and connection.connection and not observed:
        # Django's cursor takes several times as long as SQLite does.
        connection.validate_no_broken_transaction()
        with connection.wrap_database_errors:
            return connection.connection.execute(_with_question_marks(sql), params).fetchall()
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return cursor.fetchall() if cursor.description else []


@lru_cache(maxsize=256)
def _with_question_marks(sql: str) -> str:
    return "%".join(part.replace("%s", "?") for part in sql.split("%%"))


def prepared(build: Callable[..., QuerySet[Any, Row]]) -> "PreparedQuery[Row]":
    """Turn a function that builds a queryset into one that fetches its rows: whole models, or tuples.

    Positional arguments, each a str or an int, go to the database as they are. A query that would alter
    one, as `__startswith` does, raises TypeError. Keyword arguments may shape the query in any way, as
    each combination is compiled apart.
    """
    return PreparedQuery(build)


class PreparedQuery(Generic[Row]):
    def __init__(self, build: Callable[..., QuerySet[Any, Row]]) -> None:
        self.build = build
        self._compiled = cache(self._compile)

    def __call__(self, *values: str | int, **shape: Any) -> list[Row]:
        return self._compiled(tuple(map(type, values)), **shape)(values)

    def _compile(self, types: tuple[type, ...], /, **shape: Any) -> Callable[[Sequence[Any]], list[Any]]:
        if not set(types) <= {str, int}:
            raise TypeError(f"{self.build.__name__} takes only str and int by position, not {types}.")
        markers = _sample_values(types, 1)
        queryset = self.build(*markers, **shape)
        compiler: Any = queryset.query.get_compiler("default")
        sql, params = compiler.as_sql()
        positions = [markers.index(param) if param in markers else None for param in params]

        def bind(values: Sequence[Any]) -> list[Any]:
            return [param if at is None else values[at] for param, at in zip(params, positions, strict=True)]

        # Given other values, empty ones too, the ORM must build what `bind` would send.
        for trial in (_sample_values(types, 2), [kind() for kind in types]):
            trial_sql, trial_params = self.build(*trial, **shape).query.get_compiler("default").as_sql()
            if (trial_sql, list(trial_params)) != (sql, bind(trial)):
                raise TypeError(
                    f"{self.build.__name__} cannot be prepared: it alters an argument, branches on one, or "
                    "computes a value of its own. Use a keyword argument, or a plain queryset."
                )

        columns = [column for column, *_ in compiler.select]
        converters = compiler.get_converters(columns)
        names = [column.target.attname for column in columns] if queryset.query.default_cols else None

        def fetch(values: Sequence[Any]) -> list[Any]:
            values = [storable(value) if isinstance(value, str) else value for value in values]
            rows = execute(sql, bind(values))
            if rows and converters:
                rows = compiler.apply_converters(rows, converters)
            if names:
                return [_loaded(queryset.model, names, row) for row in rows]
            return list(map(tuple, rows))

        return fetch


def _loaded(model: type[Model], names: Sequence[str], values: Sequence[Any]) -> Model:
    """As `Model.from_db` gives it, without sending signals or setting each field by itself."""
    row = object.__new__(model)
    row._state = ModelState()
    row._state.adding, row._state.db = False, "default"
    vars(row).update(zip(names, values, strict=True))
    return row


def _sample_values(types: Sequence[type], variant: int) -> list[Any]:
    """Values unlike any constant in a query. Escaping, trimming or a change of case alters the text."""
    numbers = [variant * (1_000_000_007 + 1009 * position) for position in range(len(types))]
    return [n if kind is int else f" Sample_%\\{n} " for kind, n in zip(types, numbers, strict=True)]


def insert(row: Model) -> None:
    sql, fields = _insert_sql(type(row))
    for (automatic_id,) in execute(sql, _values(row, fields)):
        row.pk = automatic_id
    row._state.adding = False


def update(row: Model, names: tuple[str, ...]) -> None:
    sql, fields = _update_sql(type(row), names)
    execute(sql, [*_values(row, fields), row.pk])


def _values(row: Model, fields: Sequence[Field]) -> list[Any]:
    connection = connections["default"]
    return [
        getattr(row, field.attname)
        if type(field) in _PLAIN_FIELDS
        else field.get_db_prep_save(getattr(row, field.attname), connection)
        for field in fields
    ]


@cache
def _insert_sql(model: type[Model]) -> tuple[str, list[Field]]:
    fields = [field for field in model._meta.fields if field is not model._meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    sql = f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    return f"{sql} RETURNING id" if model._meta.auto_field else sql, fields


@cache
def _update_sql(model: type[Model], names: tuple[str, ...]) -> tuple[str, list[Field]]:
    fields = [field for field in model._meta.fields if field.attname in names]
    columns = ", ".join(f'"{field.column}" = %s' for field in fields)
    return f"UPDATE {model._meta.db_table} SET {columns} WHERE id = %s", fields
