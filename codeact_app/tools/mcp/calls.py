"""One call of an MCP tool, made only if the server still describes it as it was reviewed."""

import base64
import json
from contextlib import suppress
from typing import Any

from codeact_app.monty.errors import CallOutcome, ToolError, UnknownOutcome, tool_error
from codeact_app.monty.execution.current_call import report_outcome
from codeact_app.tools.kind import Spec
from codeact_app.tools.mcp.config import Config, ReviewedTool


async def call(spec: Spec, config: Config, tool: ReviewedTool, arguments: dict[str, Any]) -> Any:
    from codeact_app.tools.mcp import session  # The SDK is slow to import.

    sent = False
    report_outcome("failed")
    try:
        async with session.connected(spec, config) as client:
            if tool.fingerprint not in {now.fingerprint for now, _ in await session.offered(client, spec)}:
                raise ToolError(
                    f"The server has changed or withdrawn {tool.name} since it was reviewed, "
                    "so it was not called. An admin must review it again."
                )
            sent = True
            report_outcome(None)
            result = await client.call_tool(tool.name, arguments)
    except session.Refused:
        raise
    except ToolError as error:
        outcome: CallOutcome = "failed" if not sent else "done" if error.outcome == "done" else "unknown"
        raise tool_error(outcome, f"{str(error).rstrip('.')}.") from None
    parts = [_part(content) for content in result.content]
    if result.is_error:
        # Servers report any exception in this way, also one that came after the effect.
        raise UnknownOutcome(
            "\n".join(part for part in parts if isinstance(part, str)) or f"{tool.name} failed."
        )
    if (structured := result.structured_content) is None:
        return [_parsed(part) for part in parts]
    return structured["result"] if _is_wrapped(tool) else structured if tool.output_schema else [structured]


def result_schema(tool: ReviewedTool) -> dict[str, Any]:
    """With no output schema, a list of one looks just like a lone value, so the result is always a list."""
    schema = json.loads(tool.output_schema or '{"type": "array"}')
    return (
        {"$defs": schema.get("$defs", {}), **schema["properties"]["result"]} if _is_wrapped(tool) else schema
    )


def _is_wrapped(tool: ReviewedTool) -> bool:
    """The official SDK sends a result that is not an object as {"result": ...}."""
    schema = json.loads(tool.output_schema or "{}")
    properties = schema.get("properties", {})
    return list(properties) == schema.get("required") == ["result"] and isinstance(properties["result"], dict)


def _part(content: Any) -> Any:
    content = getattr(content, "resource", content)
    if hasattr(content, "text"):
        return content.text
    if encoded := getattr(content, "data", None) or getattr(content, "blob", None):
        return base64.b64decode(encoded)
    return content.model_dump(mode="json", exclude_none=True)


def _parsed(part: Any) -> Any:
    """Servers without output schemas send their records as JSON text."""
    if isinstance(part, str) and part.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return json.loads(part)
    return part
