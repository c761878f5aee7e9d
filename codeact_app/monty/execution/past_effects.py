"""`past_effects`, which is described and checked like a tool, but which the supervisor answers."""

from agent_framework import FunctionTool

PAST_EFFECTS = FunctionTool(
    name="past_effects",
    description=(
        "The calls that change things which this run's scripts have made so far, oldest first. "
        "After a script failed, use it to leave out what is already done. "
        "An outcome of `unknown` means that the call may have happened."
    ),
    input_model={
        "type": "object",
        "properties": {"tool": {"type": ["string", "null"], "description": "Only this tool's calls."}},
    },
    additional_properties={
        "return_schema": {
            "type": "array",
            "items": {
                "type": "object",
                "properties": {
                    "tool": {"type": "string"},
                    "arguments": {"type": "object"},
                    "outcome": {"enum": ["done", "failed", "unknown", "refused", "skipped"]},
                    "result": {},
                },
                "required": ["tool", "arguments", "outcome", "result"],
            },
        }
    },
)
