"""The model options that an admin may set. Each API's module spells them its own way."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from codeact_app.models import Connection

# The history, the tools and the stream are the engine's.
_RESERVED = {
    *("background", "conversation", "input", "instructions", "messages", "model", "n"),
    *("previous_response_id", "store", "stream", "system", "tools"),
}

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)

    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, gt=0, le=1)
    max_tokens: int | None = Field(None, ge=1)
    reasoning_effort: Effort | None = None
    verbosity: Literal["low", "medium", "high"] | None = None
    parallel_tool_calls: bool | None = None
    timeout_seconds: float = Field(300, gt=0)
    extra_body: dict[str, Any] | None = None

    @field_validator("extra_body")
    @classmethod
    def _leave_the_conversation_alone(cls, body: dict[str, Any] | None) -> dict[str, Any] | None:
        given = {name for name, value in (body or {}).items() if (name, value) != ("store", False)}
        if taken := sorted(_RESERVED & given):
            raise ValueError(f"{', '.join(taken)} cannot be set")
        return body


def options_for(connection: Connection) -> dict[str, Any]:
    """Agent Framework chat options. The history is ours, so the service is asked to store nothing."""
    options = {name: value for name, value in connection.options.items() if value is not None}
    options.pop("timeout_seconds", None)
    return {**options, "store": False}
