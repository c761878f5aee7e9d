"""Tools of an MCP server, each as an admin reviewed it."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from agent_framework import FunctionTool
from django.conf import settings

from codeact_app.tools import origins
from codeact_app.tools.kind import BadSetting, Kind, Spec
from codeact_app.tools.mcp import calls
from codeact_app.tools.mcp.config import Config, ReviewedTool
from codeact_app.tools.mcp.review import Offer, discover, enable
from codeact_app.tools.parameters import identifier

__all__ = ["KIND", "Offer", "discover", "enable"]


def _check(config: Config) -> None:
    if bool(config.url) == bool(config.command):
        raise BadSetting("url", "Give either the server's URL or the name of a command.")
    if config.command:
        if config.command not in settings.CODEACT_MCP_COMMANDS:
            known = ", ".join(settings.CODEACT_MCP_COMMANDS) or "none"
            raise BadSetting(
                "command", f"{config.command!r} is not in CODEACT_MCP_COMMANDS, which names: {known}."
            )
        if config.headers or config.secret_headers:
            raise BadSetting("command", "A command takes no headers. Remove them, or give a URL.")
    else:
        origin = origins.checked_url(config.url)
        origins.check_headers(config.headers, config.secret_headers)
        if config.secret_headers:
            origins.check_fit_for_secrets("url", origin)
    names = [identifier(tool.name) for tool in config.tools]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise BadSetting("tools", f"Two enabled tools would both be called {repeated}. Enable only one.")


def _functions(spec: Spec, config: Config) -> dict[str, FunctionTool]:
    origins.secret_header_values(spec, config.secret_headers)

    def caller(tool: ReviewedTool) -> Callable[..., Awaitable[Any]]:
        async def call(**arguments: Any) -> Any:
            return await calls.call(spec, config, tool, arguments)

        return call

    functions = (
        FunctionTool(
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
    _check,
    _functions,
    may_change_things=lambda config: True,
    secret_names=lambda config: config.secret_headers,
    destination=lambda config: config.url,
    at_once=16,
)
