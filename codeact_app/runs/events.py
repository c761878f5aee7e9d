"""The event table: numbered without gaps for each run, and announced after commit."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from codeact_app.models import Event, ToolUse, rows
from codeact_app.models.fields import compact_json, storable_json
from codeact_app.runs.event_types import EventData
from codeact_app.runtime import broadcast

_ROWS_A_STATEMENT = 500


class Draft(NamedTuple):
    """An event that has no number yet."""

    type: str
    data: dict[str, Any]
    encoded: str = ""  # The data as JSON, unless more text may yet be added to it.

    @classmethod
    def of(cls, event: EventData) -> "Draft":
        data = event.model_dump()
        return cls(event.type, data, compact_json(data))


class Batch(NamedTuple):
    run_id: str
    first_seq: int
    drafts: Sequence[Draft]


def append(batches: Sequence[Batch]) -> None:
    """Store events under numbers that the caller has reserved in this transaction."""
    at = datetime.now(UTC).isoformat(timespec="microseconds")
    values: list[tuple[str, int, str, str, str]] = []
    notices: list[broadcast.Notice] = []
    for run_id, first_seq, drafts in batches:
        numbered = [
            (seq, kind, at, encoded or compact_json(data))
            for seq, (kind, data, encoded) in enumerate(drafts, first_seq)
        ]
        values += [(run_id, *event) for event in numbered]
        notices.append(broadcast.events_notice(run_id, first_seq, [_encode(*event) for event in numbered]))
        if called := [data["tool"] for kind, data, _ in drafts if kind == "call.started"]:
            _count_calls(run_id, called)
    for start in range(0, len(values), _ROWS_A_STATEMENT):
        part = values[start : start + _ROWS_A_STATEMENT]
        rows.execute(
            f"INSERT INTO {Event._meta.db_table} (run_id, seq, type, at, data) VALUES "
            + ",".join(["(%s,%s,%s,%s,%s)"] * len(part)),
            [value for row in part for value in row],
        )
    if any(kind.startswith("approval.") for _, _, kind, _, _ in values):
        notices.append((broadcast.INBOX_GROUP, {"type": "changed"}))
    transaction.on_commit(lambda: broadcast.publish(notices))


def _count_calls(run_id: str, tools: list[str]) -> None:
    table = ToolUse._meta.db_table
    for tool, calls in Counter(tools).items():
        rows.execute(
            f"INSERT INTO {table} (run_id, tool, calls) VALUES (%s, %s, %s) "
            f"ON CONFLICT (run_id, tool) DO UPDATE SET calls = {table}.calls + excluded.calls",
            [run_id, tool, calls],
        )


def _encode(seq: int, kind: str, at: str, data: str) -> str:
    return f'{{"seq":{seq},"type":"{kind}","at":"{at}","data":{storable_json(data)}}}'


@rows.prepared
def _stored(
    run_id: str, after: int, *, limit: int | None, types: tuple[str, ...]
) -> QuerySet[Event, tuple[int, str, str, str]]:
    events = Event.objects.filter(run_id=run_id, seq__gt=after).order_by("seq")
    if types:
        events = events.filter(type__in=types)
    return events.values_list("seq", "type", "at", Cast("data", TextField()))[:limit]


def read_encoded(
    run_id: str, after: int = 0, limit: int | None = None, types: Collection[str] = ()
) -> list[str]:
    """Events as JSON texts, in order."""
    return [_encode(*event) for event in _stored(run_id, after, limit=limit, types=tuple(types))]


def read(
    run_id: str, after: int = 0, limit: int | None = None, types: Collection[str] = ()
) -> list[dict[str, Any]]:
    return json.loads(f"[{','.join(read_encoded(run_id, after, limit, types))}]")
