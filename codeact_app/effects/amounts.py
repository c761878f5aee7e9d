"""The numbers in a call's arguments, as exact decimals."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Context, Decimal
from functools import reduce
from typing import Any

from codeact_app.monty.pacing import paced

Schema = Mapping[str, Any]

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


def currency_of(arguments: Mapping[str, Any]) -> str:
    return str(arguments.get("currency") or "")


def exact(arguments: Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    """Floats become decimals, and so does text where the tool's schema says that it is a number."""
    return _without_floats(text_as_numbers(arguments, schema))


def text_as_numbers(arguments: Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    """At any depth, since that is how a Decimal is stored."""
    return _as_numbers(dict(arguments), _options([schema], schema), schema)


def _as_numbers(value: Any, options: list[Schema], root: Schema) -> Any:
    if not options:
        return value
    if isinstance(value, str):
        takes_number = any("number" in each.get("type", ()) for each in options)
        return Decimal(value) if takes_number and _DECIMAL.fullmatch(value) else value
    if isinstance(value, list):
        of_items = _options((each.get("items") for each in options), root)
        return [_as_numbers(item, of_items, root) for item in paced(value)]
    if isinstance(value, dict):
        return {
            key: _as_numbers(item, _options((_of_key(each, key) for each in options), root), root)
            for key, item in paced(value.items())
        }
    return value


def _of_key(schema: Schema, key: str) -> Any:
    return schema.get("properties", {}).get(key) or schema.get("additionalProperties")


def _options(schemas: Iterable[Any], root: Schema) -> list[Schema]:
    """These schemas, and all that they refer to or offer a choice of."""
    found: dict[int, Schema] = {}
    waiting = list(schemas)
    while waiting:
        if isinstance(schema := waiting.pop(), dict) and id(schema) not in found:
            found[id(schema)] = schema
            waiting += [*schema.get("anyOf", ()), *schema.get("oneOf", ()), *schema.get("allOf", ())]
            if "$ref" in schema:
                waiting.append(root.get("$defs", {}).get(schema["$ref"].rpartition("/")[2]))
    return list(found.values())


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
