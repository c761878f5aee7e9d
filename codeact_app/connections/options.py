"""The model options that an admin may set, and how each API spells them."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from codeact_app.models import Connection

# The history, the tools and the stream are the engine's.
_RESERVED = {
    *("background", "conversation", "input", "instructions", "messages", "model", "n"),
    *("previous_response_id", "store", "stream", "tools"),
}


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)

    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, gt=0, le=1)
    max_tokens: int | None = Field(None, ge=1)
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh"] | None = None
    verbosity: Literal["low", "medium", "high"] | None = None
    parallel_tool_calls: bool | None = None
    timeout_seconds: float = Field(300, gt=0)
    extra_body: dict[str, Any] | None = None

    @field_validator("extra_body")
    @classmethod
    def _leave_the_conversation_alone(cls, body: dict[str, Any] | None) -> dict[str, Any] | None:
        if taken := sorted(_RESERVED.intersection(body or ())):
            raise ValueError(f"{', '.join(taken)} cannot be set")
        return body


def options_for(connection: Connection) -> dict[str, Any]:
    """Agent Framework chat options. The history is ours, so the service is asked to store nothing."""
    if connection.scripted:
        return {"store": False}
    options = {name: value for name, value in connection.options.items() if value is not None}
    options.pop("timeout_seconds", None)
    if connection.kind != Connection.Kind.OPENAI_CHAT and "reasoning_effort" in options:
        options["reasoning"] = {"effort": options.pop("reasoning_effort")}
        options["include"] = ["reasoning.encrypted_content"]
    return {**options, "store": False}
