"""A general fetch: the script chooses the URL, within the listed domains and methods."""

from typing import TYPE_CHECKING, Any, Literal

from agent_framework import FunctionTool
from pydantic import Field, create_model

from codeact_app.monty.errors import ToolError
from codeact_app.monty.execution.current_call import report_outcome
from codeact_app.monty.schema.rendering import to_json
from codeact_app.tools.http.config import Config
from codeact_app.tools.kind import BadSetting

if TYPE_CHECKING:
    from codeact_app.tools.http.sender import Sender

# Others can reroute a request (Host), override its method, or slice an echoed secret (Range).
SCRIPT_HEADERS = (
    "accept",
    "accept-language",
    "content-type",
    "if-match",
    "if-none-match",
    "if-modified-since",
)
RESULT = {
    "type": "object",
    "properties": {
        "status": {"type": "integer"},
        "url": {"type": "string"},
        "headers": {"type": "object", "additionalProperties": {"type": "string"}},
        "body": {},
    },
    "required": ["status", "url", "headers", "body"],
}


def check(config: Config) -> None:
    if config.parameters:
        raise BadSetting("parameters", "A general fetch has its own parameters. Give a URL, or remove these.")
    if config.returns or config.paged:
        raise BadSetting("paged" if config.paged else "returns", "This is for one operation, with a URL.")
    if config.method != "GET":
        raise BadSetting("method", "method is for one operation. For a general fetch, list methods.")
    if not config.methods:
        raise BadSetting("methods", "List at least one method.")


def function(name: str, config: Config, sender: "Sender") -> FunctionTool:
    first_method = config.methods[0]

    async def fetch(
        url: str,
        method: str = first_method,
        params: dict[str, Any] | None = None,
        headers: dict[str, str] | None = None,
        body: Any = None,
    ) -> dict[str, Any]:
        from httpx2 import QueryParams

        if refused := [header for header in headers or {} if header.lower() not in SCRIPT_HEADERS]:
            raise ToolError(f"A script cannot set {refused[0]}. It can set: {', '.join(SCRIPT_HEADERS)}.")
        if body is not None and method in ("GET", "HEAD"):
            raise ToolError(f"A {method} request has no body. Use params.")
        if params:
            given = {key: value for key, value in to_json(params).items() if value is not None}
            url = url.partition("#")[0]
            url += f"{'&' if '?' in url else '?'}{QueryParams(given)}"
        content = {"content": body} if isinstance(body, str | bytes) else {"json": to_json(body)}
        reply = await sender.send(method, url, headers or {}, **content)
        report_outcome(reply.outcome)
        return {key: getattr(reply, key) for key in RESULT["required"]}

    fields: dict[str, Any] = {
        "url": (str, Field(description=f"Only on {', '.join(map(str, sender.allowed))}")),
        "method": (Literal[tuple(config.methods)], first_method),
        "params": (dict[str, Any] | None, Field(None, description="Added to the URL's query.")),
        "headers": (dict[str, str] | None, Field(None, description=f"Only {', '.join(SCRIPT_HEADERS)}")),
    }
    if not {"GET", "HEAD"}.issuperset(config.methods):
        fields["body"] = (
            Any,
            Field(None, description="Text and bytes are sent as they are, the rest as JSON."),
        )
    return FunctionTool(
        name=name,
        description="Make an HTTP request. Check the status; the body is parsed JSON, text or bytes.",
        func=fetch,
        input_model=create_model(name, **fields),
        additional_properties={"return_schema": RESULT},
    )
