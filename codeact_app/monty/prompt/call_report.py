"""What the model is told about the calls of a script that did not succeed."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from agent_framework import FunctionTool

from codeact_app.monty.schema.rendering import TRUNCATED, render
from codeact_app.monty.supervision import CallResult, HostCall, Supervisor

HEADING = "The script's calls that change things:"
MAX_LISTED_CHARS = 16_000
_MAX_ARGUMENT_CHARS = 300
_MAX_ERROR_CHARS = 200
_MEANINGS = {
    "unknown": "may have happened. Find out before calling again",
    "done": "happened. Do not call again",
    "skipped": "had happened before, and so not repeated. Do not call again",
    "failed": "failed, with no effect",
    "refused": "refused, with no effect",
}


@dataclass(frozen=True, slots=True)
class CallRecord:
    tool: str
    arguments: dict[str, Any] | str  # Or the start of their JSON.
    outcome: str  # done, failed, unknown, refused or skipped.
    read_only: bool = False
    error: str | None = None


class CallLog(Supervisor):
    """Allows everything, and keeps a record of each call."""

    def __init__(self, tools: Mapping[str, FunctionTool]) -> None:
        self._tools = tools
        self.records: list[CallRecord] = []

    async def call_finished(self, call: HostCall, result: CallResult) -> None:
        read_only = bool((self._tools[call.tool].additional_properties or {}).get("read_only"))
        self.records.append(CallRecord(call.tool, call.arguments, result.outcome, read_only, result.error))


def describe_calls(records: Iterable[CallRecord], *, past_effects: bool = False) -> str:
    """Changing calls are listed first, by outcome. Reads are only counted. Empty if there were no calls.

    With `past_effects`, the text sends the model there for what it has no room to list.
    """
    groups: defaultdict[tuple[str, str], list[CallRecord]] = defaultdict(list)
    reads: Counter[str] = Counter()
    for record in records:
        if record.read_only:
            reads[record.tool] += 1
        else:
            groups[record.outcome, record.tool].append(record)
    lines = [HEADING] if groups else []
    listed = _share_room(groups)
    for outcome, tool in sorted(groups, key=lambda group: list(_MEANINGS).index(group[0])):
        count, rows = len(groups[outcome, tool]), listed[outcome, tool]
        lines += [f"{tool}: {count:,} {_MEANINGS[outcome]}.", *rows]
        if count > len(rows):
            where = f": `await past_effects(tool={tool!r})` lists them all" if past_effects else ""
            lines.append(f"- and {count - len(rows):,} more{where}")
    if reads:
        counts = ", ".join(f"{tool} ({count:,})" for tool, count in reads.items())
        lines.append(
            f"Its read-only calls: {counts}." if groups else f"It made only read-only calls: {counts}."
        )
    return "\n".join(lines)


def _arguments(record: CallRecord) -> str:
    if isinstance(record.arguments, str):
        return record.arguments[: _MAX_ARGUMENT_CHARS - len(TRUNCATED)] + TRUNCATED
    return render(record.arguments, _MAX_ARGUMENT_CHARS)


def _share_room(groups: dict[tuple[str, str], list[CallRecord]]) -> dict[tuple[str, str], list[str]]:
    """Each group gets an equal share, and what a small one leaves goes to the larger ones."""
    listed: dict[tuple[str, str], list[str]] = {}
    room = MAX_LISTED_CHARS
    for group in sorted(groups, key=lambda group: len(groups[group])):
        share, rows = room // (len(groups) - len(listed)), []
        for record in groups[group]:
            error = f" ({record.error[:_MAX_ERROR_CHARS]})" if record.error else ""
            row = f"- {_arguments(record)}{error}"
            if len(row) > share:
                break
            rows.append(row)
            share, room = share - len(row), room - len(row)
        listed[group] = rows
    return listed
