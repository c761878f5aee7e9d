"""What the model, and people, are told about an execution."""

from typing import Any

from codeact_app.models import Approval, Artifact, Execution
from codeact_app.runs import events

_LISTED = 40


def for_model(execution: Execution) -> str:
    if execution.proposed_code is None or execution.started_at is None:
        return execution.result
    return (
        f"A reviewer edited your code before it ran. This is the code that ran:\n"
        f"```python\n{execution.code}\n```\n\n{execution.result}"
    )


def file_list(artifacts: list[Artifact]) -> str:
    latest = {each.path: each for each in artifacts if each.kind != Artifact.Kind.EARLIER}
    lines = [
        f"{path} (deleted)" if each.kind == Artifact.Kind.DELETED else f"{path} ({each.size:,} bytes)"
        for path, each in sorted(latest.items())
    ]
    return _bullets(lines)


def trace(execution: Execution, *types: str) -> list[dict[str, Any]]:
    stored = events.read(execution.run_id, types=types)
    return [event for event in stored if event["data"]["execution"] == execution.pk]


def known_effects(execution: Execution) -> str:
    """For an execution that was cut off: what it is known to have done."""
    started: dict[int, str] = {}
    finished: list[str] = []
    written: dict[str, None] = {}
    for event in trace(execution, "call.started", "call.finished", "file.writing"):
        data = event["data"]
        if event["type"] == "file.writing":
            written[data["path"]] = None
        elif event["type"] == "call.started":
            started[data["index"]] = _call(data)
        elif call := started.pop(data["index"], None):
            finished.append(f"{call}, which failed" if data["error"] else call)
    sections = {
        "Calls that finished": finished,
        "Calls that started, and may or may not have taken effect": list(started.values()),
        "Files that it began to change": list(written),
    }
    listed = [f"{title}:\n{_bullets(lines)}" for title, lines in sections.items() if lines]
    return "\n".join(listed) or "It had started no tool call and changed no file."


def _bullets(lines: list[str]) -> str:
    more = [f"and {len(lines) - _LISTED:,} more"] if len(lines) > _LISTED else []
    return "\n".join(f"- {line}" for line in lines[:_LISTED] + more)


def edited_calls(approvals: list[Approval]) -> str:
    edits = [
        f"{_call(each.subject)}, on line {each.subject['line']}"
        for each in approvals
        if each.status == Approval.Status.APPROVED and "proposed_arguments" in each.subject
    ]
    return f"\n\nA reviewer changed the arguments of these calls to:\n{_bullets(edits)}" if edits else ""


def _call(call: dict[str, Any]) -> str:
    arguments = ", ".join(f"{name}={value!r:.200}" for name, value in call["arguments"].items())
    return f"{call['tool']}({arguments})"
