"""Typed parameters that an admin declares, for HTTP operations and saved SQL queries."""

import json
import keyword
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo

from codeact_app.tools.kind import BadSetting, Strict

THOROUGH = "thorough"  # As pydantic's context: check schemas in full, which is slow, and done when saving.


def _is_schema(text: str, info: ValidationInfo) -> str:
    try:
        if text and not isinstance(json.loads(text), dict):
            raise ValueError("it must be an object")
        if text and info.context == THOROUGH:
            _check_in_full(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"Not a JSON Schema: {error}") from None
    return text


@lru_cache(maxsize=8192)  # The operations of one API repeat the same few schemas.
def _check_in_full(text: str) -> None:
    from jsonschema import Draft202012Validator, SchemaError  # Slow to import.

    try:
        Draft202012Validator.check_schema(json.loads(text), format_checker=None)  # Any dialect of pattern.
    except SchemaError as error:
        raise ValueError(error.message) from None


# Kept as text because TOML has no null, and schemas do.
SchemaText = Annotated[str, AfterValidator(_is_schema)]


def identifier(name: str) -> str:
    """The nearest name that Python accepts."""
    name = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_") or "value"
    return f"{name}_" if keyword.iskeyword(name) else f"n{name}" if name[0].isdigit() else name


class Parameter(Strict):
    name: str = Field(title="Name", min_length=1)
    type: Literal["string", "integer", "number", "boolean", "array", "object", "bytes"] = Field(
        "string", title="Type"
    )
    required: bool = Field(True, title="Required")
    description: str = Field("", title="Description")
    json_schema: SchemaText = Field(
        "",
        title="JSON Schema",
        description="Takes the place of the type, for allowed values, ranges or nesting.",
    )

    @property
    def argument(self) -> str:
        return identifier(self.name)


def check_distinct(parameters: Sequence[Parameter]) -> None:
    counts = Counter(parameter.argument for parameter in parameters)
    if repeated := next((name for name, count in counts.items() if count > 1), None):
        raise BadSetting("parameters", f"Two parameters are named {repeated!r}.")


def input_schema(parameters: Sequence[Parameter]) -> dict[str, Any]:
    def schema(parameter: Parameter) -> dict[str, Any]:
        if parameter.type == "bytes" and not parameter.json_schema:  # JSON Schema has no such type.
            return {"description": f"Bytes or text. {parameter.description}".strip()}
        stated = json.loads(parameter.json_schema) if parameter.json_schema else {"type": parameter.type}
        return {**stated, "description": parameter.description} if parameter.description else stated

    return {
        "type": "object",
        "properties": {parameter.argument: schema(parameter) for parameter in parameters},
        "required": [parameter.argument for parameter in parameters if parameter.required],
        "additionalProperties": False,
    }
