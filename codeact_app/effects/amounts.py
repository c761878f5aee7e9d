"""The numbers in a call's arguments, as exact decimals."""

import re
from collections.abc import Mapping, Sequence
from decimal import Context, Decimal
from functools import reduce
from typing import Any

from codeact_app.monty.pacing import paced

# Wide enough to add any floats without rounding.
EXACT = Context(prec=1000)
CENTS = Decimal("0.00")

_DECIMAL = re.compile(r"-?\d{1,60}(\.\d{1,60})?(E[+-]\d{1,2})?", re.ASCII)


def number(value: Any) -> Decimal | None:
    """A JSON number, or text that is only a number."""
    is_number = type(value) in (int, float) or (isinstance(value, str) and _DECIMAL.fullmatch(value))
    return Decimal(str(value)) if is_number else value if isinstance(value, Decimal) else None


def total(values: Sequence[Any]) -> Decimal | None:
    """None unless all are numbers. Text without any decimal point is taken for codes, such as postcodes."""
    numbers = [each for value in values if (each := number(value)) is not None]
    if len(numbers) < len(values) or all(isinstance(value, str) and "." not in value for value in values):
        return None
    return reduce(EXACT.add, numbers, Decimal(0) if all(type(value) is int for value in values) else CENTS)


def exact(arguments: Mapping[str, Any], schema: Mapping[str, Any]) -> dict[str, Any]:
    """Floats become decimals, and so does text where the tool's schema says that it is a number."""
    return _without_floats(text_as_numbers(arguments, schema))


def text_as_numbers(arguments: Mapping[str, Any], schema: Mapping[str, Any]) -> dict[str, Any]:
    declared = schema.get("properties", {})
    return {
        name: Decimal(value) if _is_number_as_text(value, declared.get(name)) else value
        for name, value in arguments.items()
    }


def _is_number_as_text(value: Any, schema: Any) -> bool:
    return isinstance(value, str) and _takes_number(schema) and bool(_DECIMAL.fullmatch(value))


def _takes_number(schema: Any) -> bool:
    return isinstance(schema, dict) and (
        "number" in schema.get("type", ()) or any(map(_takes_number, schema.get("anyOf", ())))
    )


def _without_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_floats(item) for key, item in paced(value.items())}
    if isinstance(value, list):
        return [_without_floats(item) for item in paced(value)]
    return Decimal(str(value)) if isinstance(value, float) else value


def one_spelling(value: Any) -> Any:
    """JSON again, in which 10, 10.0 and Decimal("10.00") are the same."""
    if isinstance(value, dict):
        return {key: one_spelling(item) for key, item in paced(value.items())}
    if isinstance(value, list):
        return [one_spelling(item) for item in paced(value)]
    if isinstance(value, float) and value.is_integer():
        # 1e23 as it is written, not as it is held.
        return int(value) if abs(value) < 2**53 else int(Decimal(str(value)))
    if not isinstance(value, Decimal):
        return value
    if value == int(value):
        return int(value)
    return float(value) if Decimal(str(float(value))) == value else str(value.normalize(EXACT))
