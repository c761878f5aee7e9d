"""A script's arguments as the types that a tool declared."""

import base64
import inspect
import json
import math
from collections.abc import Iterable
from decimal import Decimal
from itertools import islice
from typing import Any, NoReturn

from agent_framework import FunctionTool
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from pydantic_monty import MontyClassProxy

from codeact_app.monty.errors import ToolError
from codeact_app.monty.isolation import helpers
from codeact_app.monty.pacing import off_the_loop, paced
from codeact_app.monty.schema import json_schema, signatures
from codeact_app.monty.schema.caching import per_tool
from codeact_app.monty.schema.conversion import SECRETS, contents_of
from codeact_app.monty.schema.rendering import BASE64_KEY, to_json
from codeact_app.monty.schema.shapes import ANY, Shape
from codeact_app.monty.schema.sizes import TooLarge, check_size

MAX_PROBLEMS = 5
SCHEMA_CPU_SECS = 20
_SCALARS = frozenset({type(None), bool, int, float, str})
_FLAT = _SCALARS | {Decimal}
_MASK = "**********"


def validate_arguments(tool: FunctionTool, raw: dict[str, Any], *, measured: bool = False) -> dict[str, Any]:
    """Accepts a script's values or their JSON form. Raises TypeError, with text that a script may see."""
    try:
        if not measured:
            check_size(raw.values())
        if tool.input_model:
            return _by_model(tool, tool.input_model, _plain(tool, raw))
        arguments = _for_schema(tool, raw)
        _raise_any(json_schema.problems(_schema_validator(tool), arguments, MAX_PROBLEMS))
        return arguments
    except Exception as error:
        _raise_for_script(tool, error)


async def validate_off_the_loop(tool: FunctionTool, raw: dict[str, Any]) -> tuple[dict[str, Any], int]:
    """The same, and their size, for large arguments and for a tool that `may_be_slow`."""
    try:
        size = await off_the_loop(check_size, raw.values())
        if model := tool.input_model:
            return await off_the_loop(lambda: _by_model(tool, model, _plain(tool, raw))), size
        arguments = await off_the_loop(_for_schema, tool, raw)
        check = json_schema.problems_by_schema
        _raise_any(
            await helpers.run(check, tool.parameters(), arguments, MAX_PROBLEMS, seconds=SCHEMA_CPU_SECS)
        )
        return arguments, size
    except Exception as error:
        _raise_for_script(tool, error)


@per_tool
def may_be_slow(tool: FunctionTool) -> bool:
    """A schema's regular expression can take exponential time on short text, and `uniqueItems` quadratic."""
    keywords = ("'pattern':", "'patternProperties':", "'uniqueItems': True")
    return not tool.input_model and any(keyword in repr(tool.parameters()) for keyword in keywords)


def _raise_for_script(tool: FunctionTool, error: Exception) -> NoReturn:
    if isinstance(error, _Invalid):
        raise _invalid(tool, error.args) from error.__cause__
    if isinstance(error, ToolError | TooLarge):
        raise _invalid(tool, [str(error)]) from error
    # The tool's own validator or schema is at fault; its text may hold secrets.
    raise _invalid(tool, ["they could not be validated"]) from error


def unknown_name(name: str, declared: Shape) -> str:
    return f"unknown name {name!r} (expected {', '.join(declared.fields) or 'none'})"


class _Invalid(Exception):
    """Carries problems past the handler that hides a validator's own errors."""


def _invalid(tool: FunctionTool, problems: Iterable[str]) -> TypeError:
    listed = "; ".join(problem[: json_schema.MAX_PROBLEM_CHARS] for problem in islice(problems, MAX_PROBLEMS))
    return TypeError(f"Invalid arguments for {tool.name}: {listed}")


def _plain(tool: FunctionTool, raw: dict[str, Any]) -> dict[str, Any]:
    if (known := _known_names(tool)) is not None and not known.issuperset(raw):
        unknown = [name for name in raw if name not in known][:MAX_PROBLEMS]
        raise _Invalid(*(unknown_name(name, signatures.parameters(tool)) for name in unknown))
    if _SCALARS.issuperset(map(type, raw.values())):
        return dict(raw)
    return {name: _unwrapped(value, decode_bytes=bool(tool.input_model)) for name, value in raw.items()}


@per_tool
def _known_names(tool: FunctionTool) -> frozenset[str] | None:
    """None if the tool takes any name."""
    declared, model = signatures.parameters(tool), tool.input_model
    return frozenset([*declared.fields, *(model.model_fields if model else ())]) if declared.closed else None


def _unwrapped(value: Any, decode_bytes: bool) -> Any:
    """Turns instances of a script's own classes into dicts, and the JSON form of bytes into bytes."""
    if isinstance(value, MontyClassProxy):
        value = contents_of(value)
    if isinstance(value, list | tuple):
        items = [item if type(item) in _SCALARS else _unwrapped(item, decode_bytes) for item in paced(value)]
        return tuple(items) if isinstance(value, tuple) else items
    if not isinstance(value, dict):
        return value
    if decode_bytes and len(value) == 1 and isinstance(encoded := value.get(BASE64_KEY), str):
        try:
            return base64.b64decode(encoded, validate=True)
        except ValueError:
            raise _Invalid(f"{BASE64_KEY} must hold Base64 text") from None
    if _FLAT.issuperset(map(type, paced(value.values()))):  # A table's rows need no copy.
        return value
    return {
        key: item if type(item) in _SCALARS else _unwrapped(item, decode_bytes)
        for key, item in paced(value.items())
    }


def _by_model(tool: FunctionTool, model: type[BaseModel], raw: dict[str, Any]) -> dict[str, Any]:
    try:
        parsed = model.model_validate(raw, by_name=True)
    except ValidationError as error:
        problems = error.errors(include_url=False, include_input=False)
        # Strict types take their JSON form only as JSON.
        if not all(problem["type"].endswith(("_type", "is_instance_of")) for problem in problems):
            raise _Invalid(*map(_problem, problems)) from error
        try:
            parsed = model.model_validate_json(json.dumps(to_json(raw)), by_name=True)
        except ValidationError:
            raise _Invalid(*map(_problem, problems)) from error
    wanted = parsed.model_fields_set | _defaults_only_in_model(tool)
    fields = vars(parsed) | (parsed.model_extra or {})
    arguments = {name: value for name, value in fields.items() if name in wanted}
    if _takes_decimals(tool):  # Text such as "1e999999999" has only now become a number.
        is_flat = _FLAT.issuperset(map(type, fields.values()))
        check_size(fields.values() if is_flat else [parsed.model_dump(warnings=False)])
    if _MASK in raw.values():
        for name, value in arguments.items():
            if isinstance(value, SECRETS) and value.get_secret_value() in (_MASK, _MASK.encode()):
                raise _Invalid(f"{name}: give the value itself, not its mask")
    return arguments


def _problem(problem: Any) -> str:
    # A validator's own message is the text of a host exception.
    private = isinstance(problem.get("ctx", {}).get("error"), Exception)
    return _at(problem["loc"], "the tool refused this value" if private else problem["msg"])


def _at(path: Iterable[Any], message: str) -> str:
    return f"{place}: {message}" if (place := ".".join(map(str, path))) else message


@per_tool
def _takes_decimals(tool: FunctionTool) -> bool:
    return tool.input_model is not None and "'decimal'" in repr(tool.input_model.__pydantic_core_schema__)


@per_tool
def _defaults_only_in_model(tool: FunctionTool) -> frozenset[str]:
    """Parameters that the function cannot fill in by itself."""
    fields = tool.input_model.model_fields if tool.input_model else {}
    function = signatures.function_of(tool)
    parameters = inspect.signature(function).parameters.values() if function else ()
    return frozenset(
        parameter.name
        for parameter in parameters
        if parameter.name in fields
        and (parameter.default is parameter.empty or isinstance(parameter.default, FieldInfo))
    )


def _for_schema(tool: FunctionTool, raw: dict[str, Any]) -> dict[str, Any]:
    return to_json(_with_numbers(_plain(tool, raw), signatures.parameters(tool)))


def _raise_any(problems: list[json_schema.Problem]) -> None:
    if problems:
        raise _Invalid(*(_at(path, message) for path, message in problems))


def _with_numbers(value: Any, shape: Shape) -> Any:
    """A Decimal is a number unless the schema asks for text, and 3.0 is 3 where it asks for an integer."""
    if isinstance(value, Decimal | float):
        kinds = {option.kind for option in shape.options}
        if isinstance(value, Decimal) and "str" in kinds:
            return str(value)
        if not math.isfinite(value):
            return float(value)
        whole = value == int(value) and ("int" in kinds or isinstance(value, Decimal))
        return int(value) if whole else float(value)
    if isinstance(value, dict):
        inner = next((option for option in shape.options if option.kind in ("record", "dict")), ANY)
        other = inner.members[1] if inner.members else ANY
        return {key: _with_numbers(item, inner.fields.get(key, other)) for key, item in paced(value.items())}
    if isinstance(value, list | tuple):
        inner = next((option.members[0] for option in shape.options if option.kind == "list"), ANY)
        as_they_are = _SCALARS - {float} if any(each.kind == "int" for each in inner.options) else _SCALARS
        return [item if type(item) in as_they_are else _with_numbers(item, inner) for item in paced(value)]
    return value


@per_tool
def _schema_validator(tool: FunctionTool) -> Any:
    return json_schema.validator_for(tool.parameters())
