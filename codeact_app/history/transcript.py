"""A run's events as Markdown. What a person, model or tool wrote is fenced, so it stays text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from codeact_app.models import Run
from codeact_app.runs import calls

_FILE_CHANGES = {
    "artifact.created": "Wrote",
    "artifact.deleted": "Deleted",
    "artifact.preserved": "Kept the earlier content of",
    "artifact.restored": "Restored",
}
_ERRORS: dict[str | None, str] = {
    "failed": "failed",
    "unknown": "raised an error, and may or may not have happened",
    "done": "happened, but its result could not be used",
}


def heading(run: Run) -> str:
    facts = {
        "Agent": _span(run.agent_name) + (" (scripted, not a model)" if run.scripted else ""),
        "Asked by": _span(run.requester_name),
        "Started": run.created_at.isoformat(timespec="seconds"),
        "Status": run.status,
        "Tokens": f"{run.input_tokens:,} in, {run.output_tokens:,} out",
        "Cost": f"{run.cost:,.4f}",
    }
    return f"# Run {run.id}\n\n" + "".join(f"- {name}: {value}\n" for name, value in facts.items()) + "\n"


class Transcript:
    """Takes events in order, and gives the text that each one completes."""

    def __init__(self) -> None:
        self._unfinished: list[str] = []
        self._output: list[str] = []
        self._waiting: dict[str, dict[str, Any]] = {}

    def add(self, event: dict[str, Any]) -> str:
        kind, data = event["type"], event["data"]
        if kind == "message.delta":
            self._unfinished.append(data["text"])
        elif kind == "execution.output":
            self._output.append(data["text"])
        elif kind in ("message.completed", "message.discarded"):
            self._unfinished.clear()
        elif kind in ("approval.requested", "approval.updated"):
            self._waiting[data["id"]] = data
        elif kind == "approval.decided":
            self._waiting.pop(data["id"], None)
        blocks = list(_blocks(kind, event["at"], data))
        return self._flush() + _joined(blocks) if blocks else ""

    def finish(self) -> str:
        return self._flush() + _joined([block for each in self._waiting.values() for block in _waiting(each)])

    def _flush(self) -> str:
        """The printed output and the part of an answer that are still held back."""
        blocks = []
        for label, parts in (("Printed:", self._output), ("Unfinished answer:", self._unfinished)):
            if parts:
                blocks += [label, _fence("".join(parts))]
                parts.clear()
        return _joined(blocks)


def _blocks(kind: str, at: str, data: dict[str, Any]) -> Iterator[str]:
    match kind:
        case "prompt":
            yield from (f"## Prompt from {_span(data['by'])}", at, _fence(data["text"]))
            yield from (f"Uploaded {_file(file)}." for file in data["files"])
        case "message.completed" if data["text"]:
            yield from ("## Answer", _fence(data["text"]))
        case "execution.proposed":
            yield from (f"## Script {data['number']}", _fence(data["code"], "python"))
            for fault in data["diagnostics"]:
                yield f"The check found, at line {fault['line']}: {_span(fault['message'])}"
        case "approval.decided":
            yield from _decision(at, data)
        case "call.started" | "call.finished" | "call.refused" | "call.skipped":
            folded: dict[int, calls.Call] = {}
            calls.apply(folded, {"type": kind, "at": at, "data": data})
            yield from _call(folded[data["index"]])
        case "execution.finished":
            yield f"Script status: **{data['status']}**."
            if data["error"]:
                yield _fence(data["error"]["message"])
            if data["value"] is not None:
                yield from ("Result:", _fence(str(data["value"])))
        case "run.status" if data["status"] in (Run.Status.FAILED, Run.Status.CANCELLED):
            yield f"Run status: **{data['status']}**{_by(data.get('by'))}, at {at}."
            if data.get("error"):
                yield _fence(data["error"])
        case "run.retried":
            yield f"Retried{_by(data['by'])}, at {at}."
        case _ if kind in _FILE_CHANGES:
            yield f"{_FILE_CHANGES[kind]} {_file(data)}{_by(data.get('by'))}."


def _call(call: calls.Call) -> Iterator[str]:
    name = f"Call {call['index']}"
    match call["status"]:
        case "started":
            yield from (f"{name}, to {_span(call['tool'])}:", _json(call["arguments"]))
        case "refused":
            yield f"{name}, to {_span(call['tool'])}, was refused: {_span(call['reason'])}"
        case "skipped":
            yield from (
                f"{name}, to {_span(call['tool'])}, was skipped as a repeat:",
                _json(call["arguments"]),
            )
        case _ if call["error"] is None:
            yield from (f"{name} returned:", _fence(call["result"] or "null", "json"))
        case _:
            yield from (
                f"{name} {_ERRORS.get(call.get('outcome'), 'raised an error')}:",
                _fence(call["error"]),
            )


def _request(approval: dict[str, Any]) -> str:
    if "calls" in approval:
        return f"Request for a plan of {len(approval['calls']):,} calls"
    subject = approval.get("tool") or approval.get("path")
    return f"Request for {_span(subject)}" if subject else "Request to run the script"


def _content(approval: dict[str, Any]) -> Iterator[str]:
    if "code" in approval:
        yield _fence(approval["code"], "python")
    elif "arguments" in approval:
        yield _json(approval["arguments"])
    elif "calls" in approval:
        planned = ({key: call[key] for key in ("index", "tool", "arguments")} for call in approval["calls"])
        yield _fence("\n".join(json.dumps(call, ensure_ascii=False) for call in planned), "json")


def _waiting(approval: dict[str, Any]) -> Iterator[str]:
    yield "## Waiting for a decision"
    votes = f"{len(approval['votes'])} of {approval['required']} approvals"
    yield f"{_request(approval)}: **pending**, with {votes}, until {approval['expires_at']}."
    yield from _content(approval)


def _decision(at: str, approval: dict[str, Any]) -> Iterator[str]:
    who = f"{_by(approval['decided_by'])} ({approval['decided_via']})"
    yield f"{_request(approval)}: **{approval['status']}**{who}, at {at}."
    if left_out := approval.get("exclude"):
        yield f"Calls left out: {', '.join(map(str, left_out))}."
    if approval["reason"]:
        yield from ("Reason:", _fence(approval["reason"]))
    if editor := approval.get("edited_by"):
        yield from (f"As edited{_by(editor)}:", *_content(approval))


def _file(artifact: dict[str, Any]) -> str:
    content = f" ({artifact['size']:,} bytes, SHA-256 {artifact['sha256']})" if artifact["sha256"] else ""
    return _span(artifact["path"]) + content


def _by(name: str | None) -> str:
    return f" by {_span(name)}" if name else ""


def _json(value: Any) -> str:
    return _fence(json.dumps(value, ensure_ascii=False), "json")


def _fence(text: str, language: str = "text") -> str:
    ticks = _ticks(text, at_least=3)
    body = text.removesuffix("\n")
    return f"{ticks}{language}\n{body}\n{ticks}"


def _span(text: str) -> str:
    ticks, line = _ticks(text, at_least=1), " ".join(text.splitlines())
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line}{ticks}"


def _ticks(text: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(ticks) + 1 for ticks in re.findall("`+", text))])


def _joined(blocks: list[str]) -> str:
    return "".join(f"{block}\n\n" for block in blocks)
