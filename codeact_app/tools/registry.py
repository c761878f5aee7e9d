"""The kinds of tool, and the steps that are the same for all of them."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import pydantic
from agent_framework import FunctionTool
from django.core.exceptions import ValidationError

from codeact_app import vault
from codeact_app.errors import SetupError
from codeact_app.models import Tool
from codeact_app.monty import values
from codeact_app.monty.errors import ToolError
from codeact_app.tools import http, mcp, python, sql
from codeact_app.tools.guard import GuardedTool
from codeact_app.tools.kind import BadSetting, Kind, Spec

KINDS: dict[str, Kind[Any]] = {"python": python.KIND, "http": http.KIND, "sql": sql.KIND, "mcp": mcp.KIND}


def validate(row: Tool) -> None:
    """Raises ValidationError by configuration key. Secrets may still be missing."""
    kind = KINDS[row.kind]
    try:
        kind.check(kind.Config.model_validate(row.config))
    except BadSetting as error:
        raise ValidationError({error.key: str(error)}) from None
    except pydantic.ValidationError as error:
        by_key: dict[str, list[str]] = {}
        for problem in error.errors():
            key, *inside = problem["loc"] or ("config",)
            place = "".join(f"item {part + 1}: " if isinstance(part, int) else f"{part}: " for part in inside)
            by_key.setdefault(str(key), []).append(place + problem["msg"].removeprefix("Value error, "))
        raise ValidationError(by_key) from None


def build(row: Tool) -> list[FunctionTool]:
    """The row's functions, each with its timeout, size cap and scrubbing. Raises SetupError."""
    fields = (
        row.name,
        row.kind,
        row.description,
        row.approval_mode,
        row.timeout_seconds,
        row.max_result_bytes,
    )
    try:
        return list(_build(*fields, json.dumps(row.config), row.sealed_secrets))
    except ValidationError as error:
        problems = " ".join(f"{key}: {' '.join(messages)}" for key, messages in error.message_dict.items())
        raise SetupError(f"The tool {row.name} cannot be used. {problems}") from None
    except SetupError as error:
        raise SetupError(f"The tool {row.name} cannot be used. {error}") from None


@lru_cache(maxsize=1024)
def _build(
    name: str,
    kind: str,
    description: str,
    approval_mode: str,
    timeout: float,
    cap: int,
    config: str,
    sealed: str,
) -> tuple[FunctionTool, ...]:
    validate(Tool(kind=kind, config=json.loads(config)))
    spec = Spec(name.replace("-", "_"), description, timeout, cap, vault.unseal(sealed))
    functions = KINDS[kind].functions(spec, KINDS[kind].Config.model_validate_json(config))
    asks = approval_mode == "always_require"
    return tuple(GuardedTool(called, function, spec, asks) for called, function in functions.items())


async def try_call(row: Tool, function_name: str, arguments: Mapping[str, Any]) -> Any:
    """Really calls a function, and returns what a script would get, as JSON values.

    Raises SetupError, or ToolError with text for the admin who asked.
    """
    function = next((function for function in build(row) if function.name == function_name), None)
    if function is None:
        raise ToolError(f"The tool {row.name} has no function named {function_name}.")
    try:
        validated = values.validate_arguments(function, dict(arguments))
        return values.to_json(await values.invoke(function, validated))
    except ToolError:
        raise
    except Exception as error:
        raise ToolError(f"{type(error).__name__}: {error}") from None
