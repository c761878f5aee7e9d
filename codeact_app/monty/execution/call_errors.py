"""What a host tool's exception means for its effect, and what the script is told of it."""

import logging

from agent_framework import FunctionTool
from pydantic_monty import ExternalSettledResult

from codeact_app.monty.errors import MAY_HAVE_HAPPENED, CallOutcome, ToolError
from codeact_app.monty.execution.middleware import Blocked
from codeact_app.monty.script_exceptions import failure

logger = logging.getLogger(__package__)


def outcome_of(error: BaseException) -> CallOutcome:
    if isinstance(error, ToolError):
        return error.outcome
    return "failed" if isinstance(error, Blocked) else "unknown"


def explain(
    tool: FunctionTool, error: BaseException, outcome: CallOutcome, *, used_up: bool, detailed: bool
) -> ExternalSettledResult:
    name = tool.name
    what = "ran, but its result cannot be passed to a script" if outcome == "done" else "failed"
    if isinstance(error, Blocked):
        return failure(PermissionError, f"The call to {name} was blocked: {error}")
    if isinstance(error, ToolError):
        return failure(RuntimeError, f"Tool {name} {what}: {error}")
    if used_up:
        return failure(
            RuntimeError, f"Tool {name} has reached its invocation limit and cannot be used again."
        )
    logger.warning("Host tool %s failed.", name, exc_info=error)
    detail = f": {type(error).__name__}: {error}" if detailed else "."
    if outcome == "unknown" and (tool.additional_properties or {}).get("read_only") is False:
        detail = f"{detail} {MAY_HAVE_HAPPENED}"
    return failure(RuntimeError, f"Tool {name} {what}{detail}")
