"""The API's bodies. Runs, approvals, artifacts and events are described by the models that build them."""

from datetime import datetime
from functools import reduce
from itertools import starmap
from operator import or_
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, RootModel, create_model

from codeact_app.models.routines import Parameter
from codeact_app.runs import event_types, wire

T = TypeVar("T")


class Request(BaseModel):
    # A misspelt `code` must not turn an edit into an approval of the original.
    model_config = ConfigDict(extra="forbid")


class FollowUp(Request):
    prompt: str
    time_zone: str = Field("", description="Such as Europe/Berlin, for today's date and the scripts' clock.")


class NewRun(FollowUp):
    agent: str = Field(description="The agent's name.")


class RoutineRun(Request):
    parameters: dict[str, Any] = Field({}, description="By name. One that is left out takes its default.")


class DecisionBody(Request):
    # The reference would otherwise show every field at once, which no request accepts.
    model_config = ConfigDict(json_schema_extra={"examples": [{"decision": "approve", "digest": "DIGEST"}]})

    decision: Literal["approve", "reject"]
    digest: str = Field(description="The digest of the approval as you saw it.")
    reason: str | None = Field(None, description="For a rejection: what the model, or the script, is told.")
    code: str | None = Field(None, description="Approve this code instead.")
    arguments: dict[str, Any] | None = Field(
        None, description="Approve the call with these arguments instead."
    )
    allow_next: int = Field(
        0, description="Further calls of this tool, in this execution, that need not ask."
    )
    grant: bool = Field(
        False, description="Approve scripts with the same effects until the prompt is answered."
    )
    recheck: bool = Field(
        False, description="Issue the request again instead, if another run has made its calls meanwhile."
    )
    exclude: list[int] = Field([], description="The indexes of calls to refuse.")
    repeat: list[int] = Field([], description="The indexes of repeats to make again.")
    happened: list[int] = Field(
        [], description="The indexes of `unknown` repeats that did happen. They are skipped."
    )
    edits: dict[int, dict[str, Any]] = Field({}, description="Other arguments for calls of a plan, by index.")


class Problem(BaseModel):
    detail: str


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The next page's address, or null on the last.")


class Agent(BaseModel):
    name: str
    description: str
    scripted: bool


class Routine(BaseModel):
    name: str
    description: str
    agent: str
    parameters: list[Parameter]
    schedule: str | None
    time_zone: str
    next_due_at: datetime | None
    approved: bool = Field(description="An approval stands for its next run.")
    paused: bool


def _event(kind: str, data: type[BaseModel]) -> type[BaseModel]:
    fields: Any = {"seq": int, "type": Literal[kind], "at": datetime, "data": data}
    return create_model(f"{data.__name__}Event", **fields)


class Event(RootModel):
    root: reduce(or_, starmap(_event, event_types.BY_TYPE.items())) = Field(discriminator="type")  # type: ignore[valid-type]


class Approval(RootModel[wire.Approval]):
    pass


class Receipt(BaseModel):
    run: wire.Run
    executions: list[dict[str, Any]]
