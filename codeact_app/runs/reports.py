"""What the model, and people, are told about an execution."""

import json
from collections import Counter
from typing import Any

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast, Left

from codeact_app.models import Approval, Artifact, Effect, Execution, rows
from codeact_app.models.subjects import CallsSubject, PlannedCall
from codeact_app.monty.prompt.call_report import CallRecord, describe_calls
from codeact_app.runs import events

_LISTED = 40
_BRIEF_CHARS = 2000
# An effect's arguments may be megabytes long. Select this in their place, and read it with `brief`.
ARGUMENTS_START = Left(Cast("arguments", TextField()), _BRIEF_CHARS)
_COUNTED = {
    "done": "happened",
    "unknown": "may have happened",
    "skipped": "skipped as already done",
    "failed": "failed",
    "refused": "refused",
}
_EDITED = "A reviewer edited your code before it ran. This is the code that ran:"


def brief(arguments_start: str) -> dict[str, Any] | str:
    """The arguments or, if they are long, the start of their JSON."""
    return json.loads(arguments_start) if len(arguments_start) < _BRIEF_CHARS else arguments_start


def for_model(execution: Execution) -> str:
    """Made only when the model is about to read it, since a cancelled script's last call may end late."""
    if execution.started_at is None:
        return execution.result
    parts = [execution.result]
    if execution.proposed_code is not None:
        parts.insert(0, f"{_EDITED}\n```python\n{execution.code}\n```")
    if execution.status != Execution.Status.SUCCEEDED or _not_done(execution.pk):
        effects = Effect.objects.filter(execution_id=execution.pk).order_by("index")
        records = (
            CallRecord(tool, brief(arguments), outcome, error=error or None)
            for tool, arguments, outcome, error in effects.values_list(
                "tool", ARGUMENTS_START, "outcome", "error"
            )
        )
        parts.append(describe_calls(records, past_effects=True))
    return "\n\n".join(part for part in parts if part)


def for_people(execution: Execution) -> str:
    """Counts the calls where `for_model` lists them, since pages list them better."""
    failed = execution.status != Execution.Status.SUCCEEDED
    if _not_done(execution.pk) or (failed and execution.effects.exists()):
        return f"{execution.result.rstrip()}\n\n{count_effects(execution)}"
    return execution.result


@rows.prepared
def _not_done(execution_id: str) -> QuerySet[Effect, tuple[int]]:
    effects = Effect.objects.filter(execution_id=execution_id)
    return effects.exclude(outcome=Effect.Outcome.DONE).values_list("id")[:1]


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


def files_begun(execution: Execution) -> str:
    """For an execution that was cut off."""
    paths = dict.fromkeys(event["data"]["path"] for event in trace(execution, "file.writing"))
    return f"\nFiles that it began to change:\n{_bullets([*paths])}" if paths else ""


def count_effects(execution: Execution) -> str:
    outcomes = Counter(Effect.objects.filter(execution_id=execution.pk).values_list("outcome", flat=True))
    if not outcomes:
        return "None of its calls changed anything."
    counts = ", ".join(
        f"{outcomes[outcome]:,} {words}" for outcome, words in _COUNTED.items() if outcomes[outcome]
    )
    return f"Its changing calls: {counts}. Its receipt lists them."


def _bullets(lines: list[str]) -> str:
    more = [f"and {len(lines) - _LISTED:,} more"] if len(lines) > _LISTED else []
    return "\n".join(f"- {line}" for line in lines[:_LISTED] + more)


def edited_calls(approvals: list[Approval]) -> str:
    edits = [
        f"{_call(call)}, on line {call.line}"
        for each in approvals
        if each.status == Approval.Status.APPROVED and isinstance(each.subject, CallsSubject)
        for call in each.subject.calls
        if call.proposed_arguments is not None
    ]
    return f"\n\nA reviewer changed the arguments of these calls to:\n{_bullets(edits)}" if edits else ""


def _call(call: PlannedCall) -> str:
    arguments = ", ".join(f"{name}={value!r:.200}" for name, value in call.arguments.items())
    return f"{call.tool}({arguments})"
