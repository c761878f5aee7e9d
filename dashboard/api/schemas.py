"""The API's bodies. Answers are built by codeact_app.runs.wire; these describe them."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

T = TypeVar("T")

RunStatus = Literal["queued", "running", "waiting", "completed", "failed", "cancelled"]
ApprovalStatus = Literal["pending", "approved", "rejected", "cancelled", "superseded"]
ArtifactKind = Literal["written", "uploaded", "earlier", "deleted", "restored"]


class Request(BaseModel):
    # A misspelt `code` must not turn an edit into an approval of the original.
    model_config = ConfigDict(extra="forbid")


class FollowUp(Request):
    prompt: str


class NewRun(FollowUp):
    agent: str = Field(description="The agent's name.")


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
    grant: bool = Field(False, description="Approve scripts with the same effects for the rest of the run.")


class Problem(BaseModel):
    detail: str


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The next page's address, or null on the last.")


class Agent(BaseModel):
    name: str
    description: str
    scripted: bool


class Run(BaseModel):
    id: str
    agent: str
    status: RunStatus
    answer: str | None
    error: str | None
    title: str
    requester: str
    scripted: bool = Field(description="The offline connection answered, not a model.")
    created_at: datetime
    status_at: datetime
    input_tokens: int
    output_tokens: int
    cost: float
    last_seq: int


class Event(BaseModel):
    seq: int
    type: str
    at: datetime
    data: dict[str, Any]


class Approval(BaseModel):
    id: str
    run: str
    execution: str
    kind: Literal["code", "call", "file"]
    status: ApprovalStatus
    digest: str
    code: str | None = None
    summary: dict[str, Any] | None = None
    tool: str | None = None
    arguments: dict[str, Any] | None = None
    path: str | None = None
    operation: str | None = None
    changes: list[str] | None = None
    capabilities: dict[str, Any]
    required: int
    votes: list[dict[str, str]]
    created_at: datetime
    expires_at: datetime
    decided_at: datetime | None
    decided_by: str | None
    decided_via: str | None
    reason: str


class Artifact(BaseModel):
    id: str
    run: str
    execution: str | None
    kind: ArtifactKind
    path: str
    size: int
    sha256: str
    created_at: datetime


class Receipt(BaseModel):
    run: Run
    executions: list[dict[str, Any]]
