"""Checks on single values. A file gives typed values, so nothing is coerced: "false" is not false."""

import difflib
import math
from collections.abc import Iterable
from typing import Any, NoReturn

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.text import slugify

from codeact_app.errors import InvalidFields
from codeact_app.models.fields import storable

MAX_DEPTH = 20

_TYPES: list[tuple[Any, tuple[type, ...], str]] = [
    (models.BooleanField, (bool,), "true or false, without quotes"),
    (models.IntegerField, (int,), "a whole number"),
    (models.FloatField, (int, float), "a number"),
    (models.Field, (str,), "text, in quotes"),
]


def refuse(key: str, message: str) -> NoReturn:
    raise InvalidFields({key: [message]})


def suggestion(given: str, known: Iterable[str]) -> str:
    known = list(known)
    if close := difflib.get_close_matches(given[:100].lower(), known, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(known)}." if known else ""


def plain(key: str, value: Any, depth: int = 0) -> Any:
    """The value as both databases and TOML can hold it, with one kind of line ending."""
    if depth > MAX_DEPTH:
        refuse(key, f"It is nested more than {MAX_DEPTH} levels deep.")
    if isinstance(value, dict):
        return {plain(key, name): plain(key, item, depth + 1) for name, item in value.items()}
    if isinstance(value, list):
        return [plain(key, item, depth + 1) for item in value]
    if isinstance(value, str):
        if storable(value) != value:
            refuse(key, "It holds a character that cannot be stored, such as NUL.")
        return value.replace("\r\n", "\n")
    if not isinstance(value, int | float) or not (abs(value) < 2**63 and math.isfinite(value)):
        refuse(key, "Use only text, ordinary numbers, true and false. Put a date in quotes.")
    return value


def column_value(field: Any, value: Any) -> Any:
    types, wanted = next((types, wanted) for kind, types, wanted in _TYPES if isinstance(field, kind))
    if type(value) not in types:
        refuse(field.name, f"It must be {wanted}.")
    allowed = [choice for choice, _ in field.choices or ()]
    if allowed and value and value not in allowed:
        refuse(field.name, f"It must be one of: {', '.join(allowed)}.")
    # SQLite would take more, and the configuration would then not move to PostgreSQL.
    largest = {"PositiveSmallIntegerField": 2**15, "PositiveIntegerField": 2**31}.get(type(field).__name__)
    if largest and value >= largest:
        refuse(field.name, f"It must be less than {largest:,}.")
    try:
        return field.clean(value, None)
    except ValidationError as error:
        if any(fault.code == "invalid" for fault in error.error_list) and isinstance(field, models.SlugField):
            example = slugify(value).replace("-", "_")
            hint = f", as in {example}" if example else ""
            refuse(field.name, f"Use only the letters A to Z, digits, - and _, with no spaces{hint}.")
        raise InvalidFields({field.name: error.messages}) from None


def texts(key: str, value: Any) -> list[str]:
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        refuse(key, 'It must be a list of texts, such as ["one", "two"].')
    return value


def mapping(key: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        refuse(key, "It must be a table, such as { name = value }.")
    return value


def named(key: str, model: Any, names: Any) -> list[Any]:
    """The rows with these names."""
    rows = {row.name: row for row in model.objects.filter(name__in=texts(key, names))}
    for name in names:
        if name not in rows:
            noun, known = model._meta.model_name, model.objects.values_list("name", flat=True)
            hint = suggestion(name, known[:200]) or f"Define it under [{noun}s.NAME]."
            refuse(key, f"There is no {noun} named {name!r}. {hint}")
    return list(rows.values())


def one_named(key: str, model: Any, name: Any) -> Any:
    if not isinstance(name, str) or not name:
        refuse(key, f"It is required: the name of one {model._meta.model_name}, in quotes.")
    return named(key, model, [name])[0]


def names_of(rows: Any) -> list[str]:
    return sorted(row.name for row in rows.all())


def in_order(value: Any) -> Any:
    """PostgreSQL reorders the keys of JSON, so exports sort them."""
    return {key: in_order(value[key]) for key in sorted(value)} if isinstance(value, dict) else value
