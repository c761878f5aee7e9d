"""An admin's real call of a tool, outside any run."""

from collections.abc import Mapping
from typing import Any

from asgiref.sync import async_to_sync

from codeact_app import tools
from codeact_app.actions import audit
from codeact_app.models import Tool, User


def try_tool(user: User, tool: Tool, function: str, arguments: Mapping[str, Any]) -> Any:
    """No receipt covers this call, so the audit log does. Raises ToolError or SetupError."""
    with audit.administering(user):
        audit.record(user, "tried", "tool", tool.name, after={"function": function})
    return async_to_sync(tools.try_call)(tool, function, arguments)
