"""For each execution: who approved what, beside what really happened."""

import hashlib
from collections import defaultdict
from typing import Any

from codeact_app.models import Approval, Artifact, Execution, Run
from codeact_app.runs import calls, events, wire

_TRIALS = {"preview.ran": "preview", "execution.looked_ahead": "look-ahead"}


def run_receipt(run: Run) -> dict[str, Any]:
    happened = events.read(run.pk, types=[*calls.EVENT_TYPES, "execution.finished", "file.writing", *_TRIALS])
    made = calls.by_execution(happened)
    errors = {}
    trials: dict[str, list[calls.Call]] = defaultdict(list)
    folders: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for event in happened:
        data = event["data"]
        if event["type"] == "execution.finished":
            errors[data["execution"]] = data["error"]
        elif event["type"] == "file.writing" and data["operation"] in ("mkdir", "rmdir"):
            folders[data["execution"]][data["path"]] = {"path": data["path"], "operation": data["operation"]}
        elif event["type"] in _TRIALS:
            trial = {"at": event["at"], "during": _TRIALS[event["type"]], "by": data.get("by")}
            trials[data["execution"]] += [call | trial for call in data.get("made", ())]
    executions = run.executions.defer("pause").order_by("number").prefetch_related("approvals", "artifacts")
    return {
        "run": wire.run_json(run),
        "executions": [
            _receipt(each, list(made[each.pk].values()), errors.get(each.pk))
            | {"trial_calls": trials[each.pk], "folders": list(folders[each.pk].values())}
            for each in executions
        ],
    }


def _receipt(
    execution: Execution, made: list[dict[str, Any]], error: dict[str, Any] | None
) -> dict[str, Any]:
    approvals = sorted(execution.approvals.all(), key=lambda each: each.pk)
    artifacts = sorted(execution.artifacts.all(), key=lambda each: each.pk)
    decision = next((each for each in reversed(approvals) if each.kind == Approval.Kind.CODE), None)
    called = {call["tool"] for call in made if call["status"] not in ("refused", "skipped")}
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
        "calls": made,
        "files": [wire.artifact_json(each) for each in artifacts],
        "started_at": wire.moment(execution.started_at),
        "ended_at": wire.moment(execution.ended_at),
        "seconds": execution.seconds,
    }
