"""Checking arguments against a tool's JSON Schema, in the host or in a helper."""

import re
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import Any

Problem = tuple[list[str | int], str]  # The path to a value, and what is wrong with it.
MAX_PROBLEM_CHARS = 300


def validator_for(schema: dict[str, Any]) -> Any:
    # Imported late: it is slow to load, and most programs have no such tools.
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    # An empty registry keeps references to URLs from being fetched.
    validator = _lenient(validators.validator_for(schema, default=Draft202012Validator))
    return validator(schema, registry=Registry())


@cache
def _lenient(validator: Any) -> Any:
    """Leaves patterns that Python cannot read, such as those with Unicode classes, to the tool itself."""
    from jsonschema import validators  # Slow to load.

    def forgiving(check: Any) -> Any:
        def checked(*arguments: Any) -> Any:
            with suppress(re.error):
                yield from check(*arguments)

        return checked

    keywords = ("pattern", "patternProperties", "additionalProperties")
    return validators.extend(validator, {name: forgiving(validator.VALIDATORS[name]) for name in keywords})


def problems(validator: Any, arguments: dict[str, Any], most: int) -> list[Problem]:
    errors = islice(validator.iter_errors(arguments), most)
    return [(list(error.absolute_path), error.message[:MAX_PROBLEM_CHARS]) for error in errors]


def problems_by_schema(schema: dict[str, Any], arguments: dict[str, Any], most: int) -> list[Problem]:
    return problems(validator_for(schema), arguments, most)
