"""Tools of an MCP server, each as an admin reviewed it."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from agent_framework import FunctionTool

from codeact_app.tools import origins
from codeact_app.tools.kind import Kind, SchemaFunction, Spec
from codeact_app.tools.mcp import calls
from codeact_app.tools.mcp.config import Config, ReviewedTool, check
from codeact_app.tools.mcp.review import Offer, discover, enable
from codeact_app.tools.parameters import identifier

__all__ = ["KIND", "Offer", "discover", "enable"]


def _functions(spec: Spec, config: Config) -> dict[str, FunctionTool]:
    origins.secret_header_values(spec, config.secret_headers)

    def caller(tool: ReviewedTool) -> Callable[..., Awaitable[Any]]:
        async def call(**arguments: Any) -> Any:
            return await calls.call(spec, config, tool, arguments)

        return call

    functions = (
        SchemaFunction(
            name=f"{spec.name}_{identifier(tool.name)}",
            description=tool.description,
            func=caller(tool),
            input_model=json.loads(tool.input_schema or "{}"),
            additional_properties={"return_schema": calls.result_schema(tool)},
        )
        for tool in config.tools
    )
    return {function.name: function for function in functions}


KIND = Kind(
    Config,
    check,
    _functions,
    may_change_things=lambda config: True,
    secret_names=lambda config: config.secret_headers,
    destination=lambda config: config.url,
    home=lambda config: config.url,
    at_once=16,
)
