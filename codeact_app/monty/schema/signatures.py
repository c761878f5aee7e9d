"""What a tool takes and returns, as a script sees it."""

import typing
from collections import abc
from functools import partial
from types import GenericAlias, UnionType
from typing import Any, NotRequired, cast

import typing_extensions
from agent_framework import FunctionTool
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from codeact_app.monty.schema.caching import per_tool
from codeact_app.monty.schema.shapes import ANY, PYTHON_TYPE, Shape, from_schema, parameters_from_schema

_ITERATORS = (abc.AsyncGenerator, abc.AsyncIterable, abc.AsyncIterator, abc.Generator, abc.Iterator)


def function_of(tool: FunctionTool) -> Any:
    """The function behind a tool, however many tools wrap it."""
    function = tool.func
    return function_of(function) if isinstance(function, FunctionTool) else function


@per_tool
def parameters(tool: FunctionTool) -> Shape:
    return parameters_from_schema(tool.parameters())


@per_tool
def returns(tool: FunctionTool) -> Shape:
    """The shape of the tool's result after `values.to_sandbox`."""
    if (stated := (tool.additional_properties or {}).get("return_schema")) is not None:
        return from_schema(stated)
    function = function_of(tool)
    try:
        hints = typing.get_type_hints(function.func if isinstance(function, partial) else function)
        schema = TypeAdapter(_describable(hints["return"])).json_schema(
            mode="serialization", by_alias=False, schema_generator=_SandboxSchema
        )
    except Exception:  # No annotation, or one that pydantic cannot describe.
        return ANY
    return from_schema(schema)


def _describable(hint: Any) -> Any:
    """Iterators arrive as lists, and pydantic refuses `typing.TypedDict` before Python 3.12."""
    if typing.is_typeddict(hint):
        fields = {
            key: _describable(value) if key in hint.__required_keys__ else NotRequired[_describable(value)]
            for key, value in typing.get_type_hints(hint).items()
        }
        return cast(Any, typing_extensions.TypedDict)(hint.__name__, fields)
    origin, members = typing.get_origin(hint), tuple(map(_describable, typing.get_args(hint)))
    if origin in _ITERATORS:
        return GenericAlias(list, members[:1])
    if members == typing.get_args(hint):
        return hint
    return cast(Any, typing.Union if origin is UnionType else origin)[members]


def _native(name: str) -> Any:
    return lambda self, schema: {PYTHON_TYPE: name}


def _container(name: str, method: Any) -> Any:
    return lambda self, schema: {**method(self, schema), PYTHON_TYPE: name}


class _SandboxSchema(GenerateJsonSchema):
    """Describes values as they cross into the sandbox, which has more types than JSON."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default", "skipped-discriminator"}

    bytes_schema = _native("bytes")
    complex_schema = _native("complex")
    date_schema = _native("date")
    datetime_schema = _native("datetime")
    decimal_schema = _native("Decimal")
    time_schema = _native("time")
    timedelta_schema = _native("timedelta")
    frozenset_schema = _container("frozenset", GenerateJsonSchema.frozenset_schema)
    named_tuple_schema = _container("tuple", GenerateJsonSchema.named_tuple_schema)
    set_schema = _container("set", GenerateJsonSchema.set_schema)
    tuple_schema = _container("tuple", GenerateJsonSchema.tuple_schema)

    def dict_schema(self, schema: Any) -> dict[str, Any]:
        keys, values = (schema.get(part, {"type": "any"}) for part in ("keys_schema", "values_schema"))
        return {
            "type": "object",
            "propertyNames": self.generate_inner(keys),
            "additionalProperties": self.generate_inner(values),
        }

    def field_is_required(self, field: Any, total: bool) -> bool:
        """A field with a default is always there in a result."""
        if field["type"] == "typed-dict-field":
            return super().field_is_required(field, total)
        return field.get("serialization_exclude_if") is None

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        return {}

    def ser_schema(self, schema: Any) -> dict[str, Any] | None:
        """Serialisers that apply only to JSON do not run on the way to the sandbox."""
        return None if str(schema.get("when_used")).startswith("json") else super().ser_schema(schema)
