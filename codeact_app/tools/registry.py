"""The kinds of tool, and the steps that are the same for all of them."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import pydantic
from agent_framework import FunctionTool
from django.core.exceptions import ValidationError

from codeact_app.errors import SetupError
from codeact_app.models import Tool
from codeact_app.models.configuration import ApprovalMode
from codeact_app.monty.errors import ToolError
from codeact_app.monty.execution.invocation import invoke
from codeact_app.monty.schema.rendering import to_json
from codeact_app.monty.schema.validation import validate_arguments
from codeact_app.tools import http, mcp, python, sql
from codeact_app.tools.credentials import LiveCredential, live
from codeact_app.tools.guard import GuardedTool
from codeact_app.tools.kind import BadSetting, Kind, Spec
from codeact_app.tools.origins import origin_of
from codeact_app.tools.parameters import THOROUGH

KINDS: dict[str, Kind[Any]] = {"python": python.KIND, "http": http.KIND, "sql": sql.KIND, "mcp": mcp.KIND}
BUILT_FROM = (
    "name",
    "kind",
    "description",
    "approval_mode",
    "read_only",
    "timeout_seconds",
    "max_result_bytes",
    "config",
    "sealed_secrets",
)


def validate(row: Tool, *, thorough: bool = True) -> None:
    """Raises ValidationError by configuration key. Secrets may still be missing."""
    kind = KINDS[row.kind]
    try:
        kind.check(kind.Config.model_validate(row.config, context=THOROUGH if thorough else None))
        check_credential(row)
    except BadSetting as error:
        raise ValidationError({error.key: str(error)}) from None
    except pydantic.ValidationError as error:
        by_key: dict[str, list[str]] = {}
        for problem in error.errors():
            key, *inside = problem["loc"] or ("config",)
            place = "".join(f"item {part + 1}: " if isinstance(part, int) else f"{part}: " for part in inside)
            by_key.setdefault(str(key), []).append(place + problem["msg"].removeprefix("Value error, "))
        raise ValidationError(by_key) from None


def check_credential(row: Tool) -> None:
    """Raises BadSetting if the row's credential is not for it."""
    if not (credential := row.credential):
        return
    kind = KINDS[row.kind]
    config = kind.Config.model_validate(row.config)
    home, own_secrets = kind.home(config), kind.secret_names(config)
    if not home:
        raise BadSetting(
            "credential", "Only an HTTP tool, or an MCP server with a URL, can use a credential."
        )
    if not origin_of(credential.origin).covers(origin := origin_of(home, wildcard=True)):
        raise BadSetting("credential", f"{credential} is only for {credential.origin}, not for {origin}.")
    if (credential.parameter or credential.header).lower() in map(str.lower, own_secrets):
        raise BadSetting(
            "credential", f"{credential} already sends one of this tool's own secrets. Remove that."
        )


def build(row: Tool) -> list[FunctionTool]:
    """The row's functions, each with its timeout, size cap and scrubbing. Raises SetupError."""
    try:
        fields = json.dumps({field: getattr(row, field) for field in BUILT_FROM})
        return list(_build(fields, live(row.credential) if row.credential else None))
    except ValidationError as error:
        problems = " ".join(f"{key}: {' '.join(messages)}" for key, messages in error.message_dict.items())
        raise SetupError(f"The tool {row.name} cannot be used. {problems}") from None
    except SetupError as error:
        raise SetupError(f"The tool {row.name} cannot be used. {error}") from None


@lru_cache(maxsize=8192)
def _build(fields: str, credential: LiveCredential | None) -> tuple[FunctionTool, ...]:
    """Keyed by content, so that a row which is edited but not yet saved can be tried."""
    validate(
        row := Tool(**json.loads(fields), credential=credential.row if credential else None), thorough=False
    )
    kind, spec = KINDS[row.kind], Spec.of(row)
    config = kind.Config.model_validate(row.config)

    def guarded(name: str, function: FunctionTool) -> FunctionTool:
        own = function.description if kind.explains_itself(config) or not row.description else ""
        description = f"{row.description}\n{own}".strip()
        asks = row.approval_mode == ApprovalMode.ALWAYS
        return GuardedTool(
            function, spec, name=name, description=description, asks=asks, at_once=kind.at_once
        )

    return tuple(guarded(name, function) for name, function in kind.functions(spec, config).items())


async def try_call(row: Tool, function_name: str, arguments: Mapping[str, Any]) -> Any:
    """Really calls a function, and returns what a script would get, as JSON values.

    Raises SetupError, or ToolError with text for the admin who asked.
    """
    function = next((function for function in build(row) if function.name == function_name), None)
    if function is None:
        raise ToolError(f"The tool {row.name} has no function named {function_name}.")
    try:
        validated = validate_arguments(function, dict(arguments))
        return to_json(await invoke(function, validated))
    except ToolError:
        raise
    except Exception as error:
        raise ToolError(f"{type(error).__name__}: {error}") from None
