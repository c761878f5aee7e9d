"""As many tools as a large API has."""

from agent_framework import FunctionTool

_AREAS = ("invoices", "customers", "issues", "teams", "files", "calendars", "devices")


def many_tools(count):
    schema = {
        "type": "object",
        "properties": {"id": {"type": "string", "description": "Its id."}, "page": {"type": "integer"}},
        "required": ["id"],
    }
    return [
        FunctionTool(
            name=f"{_AREAS[number % len(_AREAS)]}_get_part{number}",
            description=f"Reads part {number} of a record. It is paged, and the caller needs access to it.",
            func=lambda **arguments: arguments,
            input_model=schema,
        )
        for number in range(count)
    ]
