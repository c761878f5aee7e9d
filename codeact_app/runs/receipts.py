"""For each execution: who approved what, beside what really happened."""

import hashlib
from collections import defaultdict
from typing import Any

from codeact_app.models import Approval, Artifact, Execution, Run
from codeact_app.runs import events, wire

_CALL_STATUS = {"call.started": "started", "call.finished": "succeeded", "call.refused": "refused"}


def run_receipt(run: Run) -> dict[str, Any]:
    calls: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
    errors = {}
    for event in events.read(run.pk, types=[*_CALL_STATUS, "execution.finished"]):
        data = event["data"]
        execution_id = data.pop("execution")
        if event["type"] == "execution.finished":
            errors[execution_id] = data["error"]
        else:
            call = calls[execution_id].setdefault(data["index"], {"at": event["at"]})
            call.update(data, status="failed" if data.get("error") else _CALL_STATUS[event["type"]])
    executions = run.executions.defer("pause").order_by("number").prefetch_related("approvals", "artifacts")
    return {
        "run": wire.run_json(run),
        "executions": [
            _receipt(each, list(calls[each.pk].values()), errors.get(each.pk)) for each in executions
        ],
    }


def _receipt(
    execution: Execution, calls: list[dict[str, Any]], error: dict[str, Any] | None
) -> dict[str, Any]:
    approvals = sorted(execution.approvals.all(), key=lambda each: each.pk)
    artifacts = sorted(execution.artifacts.all(), key=lambda each: each.pk)
    decision = next((each for each in reversed(approvals) if each.kind == Approval.Kind.CODE), None)
    called = {call["tool"] for call in calls if call["status"] != "refused"}
    named = {tool["name"] for tool in execution.summary["tools"]} if execution.summary else set()
    return {
        "id": execution.pk,
        "number": execution.number,
        "status": execution.status,
        "error": error,
        "code": execution.code,
        "code_sha256": hashlib.sha256(execution.code.encode()).hexdigest(),
        "proposed_code": execution.proposed_code,
        "digest": decision.digest if decision else None,
        "decided_by": (decision.decided_by or None) if decision else None,
        "decided_via": (decision.decided_via or None) if decision else None,
        "approvals": [wire.approval_json(each) for each in approvals],
        "summary": execution.summary,
        "actual": {
            "tools": sorted(called),
            "tools_not_in_summary": sorted(called - named),
            "writes": sorted({each.path for each in artifacts if each.kind != Artifact.Kind.EARLIER}),
        },
        "calls": calls,
        "files": [wire.artifact_json(each) for each in artifacts],
        "started_at": wire.moment(execution.started_at),
        "ended_at": wire.moment(execution.ended_at),
        "seconds": execution.seconds,
    }
