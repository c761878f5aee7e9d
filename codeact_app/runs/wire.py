"""Rows as JSON: the same in events, receipts and the API."""

from datetime import datetime
from typing import Any

from codeact_app.models import Approval, Artifact, Run


def moment(when: datetime | None) -> str | None:
    return when.isoformat() if when else None


def run_json(run: Run) -> dict[str, Any]:
    return {
        "id": run.pk,
        "agent": run.agent_name,
        "status": run.status,
        "answer": run.answer if run.status == Run.Status.COMPLETED else None,
        "error": run.error or None,
        "title": run.title,
        "requester": run.requester_name,
        "scripted": run.scripted,
        "created_at": moment(run.created_at),
        "status_at": moment(run.status_at),
        "input_tokens": run.input_tokens,
        "output_tokens": run.output_tokens,
        "cost": run.cost,
        "last_seq": run.last_seq,
    }


def approval_json(approval: Approval) -> dict[str, Any]:
    return {
        "id": approval.pk,
        "run": approval.run_id,
        "execution": approval.execution_id,
        "kind": approval.kind,
        "status": approval.status,
        "digest": approval.digest,
        **approval.subject,
        "capabilities": approval.capabilities,
        "required": approval.required,
        "votes": [{"by": vote["by"], "at": vote["at"]} for vote in approval.votes],
        "created_at": moment(approval.created_at),
        "expires_at": moment(approval.expires_at),
        "decided_at": moment(approval.decided_at),
        "decided_by": approval.decided_by or None,
        "decided_via": approval.decided_via or None,
        "reason": approval.reason,
        "allowance": approval.allowance,
    }


def artifact_json(artifact: Artifact) -> dict[str, Any]:
    return {
        "id": artifact.pk,
        "run": artifact.run_id,
        "execution": artifact.execution_id,
        "kind": artifact.kind,
        "path": artifact.path,
        "size": artifact.size,
        "sha256": artifact.sha256,
        "created_at": moment(artifact.created_at),
    }
