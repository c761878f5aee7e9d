"""Checking arguments against a tool's JSON Schema, in the host or in a helper."""

from itertools import islice
from typing import Any

Problem = tuple[list[str | int], str]  # The path to a value, and what is wrong with it.
MAX_PROBLEM_CHARS = 300


def validator_for(schema: dict[str, Any]) -> Any:
    # Imported late: it is slow to load, and most programs have no such tools.
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    # An empty registry keeps references to URLs from being fetched.
    return validators.validator_for(schema, default=Draft202012Validator)(schema, registry=Registry())


def problems(validator: Any, arguments: dict[str, Any], most: int) -> list[Problem]:
    errors = islice(validator.iter_errors(arguments), most)
    return [(list(error.absolute_path), error.message[:MAX_PROBLEM_CHARS]) for error in errors]


def problems_by_schema(schema: dict[str, Any], arguments: dict[str, Any], most: int) -> list[Problem]:
    return problems(validator_for(schema), arguments, most)
