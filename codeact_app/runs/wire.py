"""Rows as programs get them: the same models for events, receipts, the API and its schemas."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from codeact_app import models
from codeact_app.models.capabilities import Capabilities
from codeact_app.models.records import Moment, Record
from codeact_app.models.subjects import (
    CallSubject,
    Choices,
    CodeSubject,
    FileSubject,
    PlanSubject,
    agreed,
)

RunStatus = Literal["queued", "running", "waiting", "completed", "failed", "cancelled"]
ApprovalStatus = Literal["pending", "approved", "rejected", "cancelled", "superseded"]
ArtifactKind = Literal["written", "uploaded", "earlier", "deleted", "restored"]


class Run(Record):
    id: str
    agent: str
    status: RunStatus
    answer: str | None
    error: str | None
    title: str
    requester: str
    scripted: bool = Field(description="The offline connection answered, not a model.")
    driver: Literal["model", "routine", "client"] = Field(description="What proposes its scripts.")
    driver_name: str | None = Field(description="The routine's name, or the client's.")
    created_at: Moment
    status_at: Moment
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    reasoning_tokens: int
    cost: float
    last_seq: int


class Vote(Record):
    by: str
    at: Moment


class _Approval(Choices):
    id: str
    run: str
    execution: str
    status: ApprovalStatus
    digest: str
    capabilities: Capabilities
    approvers: str | None = Field(None, description="The group that must decide it.")
    required: int
    votes: tuple[Vote, ...]
    created_at: Moment
    expires_at: Moment
    decided_at: Moment | None
    decided_by: str | None
    decided_via: str | None
    reason: str
    allowance: int


class CodeApproval(CodeSubject, _Approval):
    kind: Literal["code"]


class CallApproval(CallSubject, _Approval):
    kind: Literal["call"]


class PlanApproval(PlanSubject, _Approval):
    kind: Literal["plan"]


class FileApproval(FileSubject, _Approval):
    kind: Literal["file"]


Approval = Annotated[CodeApproval | CallApproval | PlanApproval | FileApproval, Field(discriminator="kind")]
_BY_KIND: dict[str, Any] = {
    "code": CodeApproval,
    "call": CallApproval,
    "plan": PlanApproval,
    "file": FileApproval,
}


class Artifact(Record):
    id: str
    run: str
    execution: str | None
    kind: ArtifactKind
    path: str
    size: int
    sha256: str
    created_at: Moment


def moment(when: datetime | None) -> str | None:
    return when.isoformat() if when else None


def run_json(run: models.Run) -> dict[str, Any]:
    renamed = {
        "agent": run.agent_name,
        "driver": str(run.driver),
        "driver_name": run.supplied.name if run.supplied else None,
        "requester": run.requester_name,
        "answer": run.answer if run.status == models.Run.Status.COMPLETED else None,
        "error": run.error or None,
    }
    return Run.model_validate(_columns(run, Run, renamed)).model_dump()


def approval(row: models.Approval) -> Approval:
    renamed = {
        "run": row.run_id,
        "execution": row.execution_id,
        "kind": str(row.kind),
        "approvers": None,
        "votes": [Vote(by=vote.by, at=vote.at) for vote in row.votes],
        "decided_by": row.decided_by or None,
        "decided_via": row.decided_via or None,
        **vars(agreed(row.votes)),
        **vars(row.subject),
    }
    return _BY_KIND[row.kind].model_validate(_columns(row, _Approval, renamed))


def approval_json(row: models.Approval) -> dict[str, Any]:
    return approval(row).model_dump()


def artifact(row: models.Artifact) -> Artifact:
    return Artifact.model_validate(
        _columns(row, Artifact, {"run": row.run_id, "execution": row.execution_id})
    )


def artifact_json(row: models.Artifact) -> dict[str, Any]:
    return artifact(row).model_dump()


def _columns(row: Any, shape: type[Record], given: dict[str, Any]) -> dict[str, Any]:
    """The fields of a shape: those given, and for the rest the row's columns of the same name."""
    return {name: getattr(row, name) for name in shape.model_fields if name not in given} | given
