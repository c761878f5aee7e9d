"""Keeps the search over effects level with the ledger, after the fact: a run's own writes pay nothing.

Every filter is a token beside the words, so one index answers any mix of them without reading the ledger.
"""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import TextField
from django.db.models.functions import Cast, Left
from pydantic_core import from_json

from codeact_app.digests import digest
from codeact_app.history import index
from codeact_app.history.words import text_words
from codeact_app.models import Effect, EffectHour, EffectWords
from codeact_app.models.fields import storable_json
from codeact_app.runtime.database import slow_db

BATCH_EFFECTS = 250
MAX_CHARS = 20_000  # That are searched, of an effect's arguments and of its result.
_READ_CHARS = 13 * MAX_CHARS  # JSON spells a character with up to twelve.
EVERY_EFFECT = "_all"
BY_PEOPLE = (Effect.Via.PERSON, Effect.Via.SCRIPT, Effect.Via.GRANT, Effect.Via.ROUTINE, Effect.Via.ALLOWANCE)


class _Entry(NamedTuple):
    run_id: str
    hour: int
    ended_at: datetime | None
    words: list[str]
    tokens: list[str]


def token(field: str, value: object) -> str:
    """No word has an underscore, so no text can pose as a token."""
    return f"_{digest([field, value])[:14]}"


def hour_of(moment: datetime) -> int:
    return int(moment.timestamp() // 3600)


async def follow() -> None:
    while await slow_db(catch_up, 1):
        pass


def catch_up(max_batches: int = 50) -> bool:
    """For a reader who needs the index now. Returns whether it left effects for `follow`."""
    for _ in range(max_batches):
        if batch := _read():
            _write(batch)
        if len(batch) < BATCH_EFFECTS:
            return False
    return True


def forget(run_ids: Collection[str]) -> None:
    """Take these runs' effects out of search. Call it inside `index.writing()`, before they are deleted."""
    EffectWords.objects.filter(id__in=Effect.objects.filter(run_id__in=run_ids).values("id")).delete()


def _read() -> dict[int, _Entry]:
    columns = ("tool", "outcome", "error", "authorised_via", "authorised_by", "at", "ended_at")
    starts = {f"{name}_start": Left(Cast(name, TextField()), _READ_CHARS) for name in ("arguments", "result")}
    behind = Effect.objects.filter(indexed=False).order_by("id")
    found = behind.values("id", "run_id", "run__agent_id", "run__requester_id", *columns, **starts)
    # A few at a time, as a result can be large.
    return {row["id"]: _entry(row) for row in found[:BATCH_EFFECTS].iterator(25)}


def _entry(row: Any) -> _Entry:
    arguments, result = _parsed(row["arguments_start"]), _parsed(row["result_start"] or "null")
    texts = (_start_of(arguments), _start_of([result, row["error"]]), row["tool"])
    people = row["authorised_by"].split(", ") if row["authorised_via"] in BY_PEOPLE else []
    tokens = [
        EVERY_EFFECT,
        token("run", row["run_id"]),
        token("agent", row["run__agent_id"]),
        token("requester", row["run__requester_id"]),
        token("tool", row["tool"]),
        token("outcome", row["outcome"]),
        *(token("approver", name) for name in people),
    ]
    return _Entry(row["run_id"], hour_of(row["at"]), row["ended_at"], text_words(" ".join(texts)), tokens)


def _parsed(start: str) -> Any:
    if len(start) < _READ_CHARS:
        return json.loads(start)
    return from_json(storable_json(start), allow_partial="trailing-strings")


def _start_of(value: Any) -> str:
    pieces, room = [], MAX_CHARS
    for text in _texts(value):
        pieces.append(text[:room])
        if (room := room - len(text) - 1) <= 0:
            break
    return " ".join(pieces)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif value is not None:
        yield str(value)


@index.writing()
def _write(batch: dict[int, _Entry]) -> None:
    # One that has ended since it was read, or is ending now, is simply read again next time.
    free = Effect.objects.filter(id__in=batch, indexed=False).select_for_update(skip_locked=True)
    fresh = {pk: batch[pk] for pk, ended in free.values_list("id", "ended_at") if ended == batch[pk].ended_at}
    Effect.objects.filter(id__in=fresh).update(indexed=True)
    EffectWords.objects.bulk_create(
        [EffectWords(pk, " ".join([*entry.tokens, *entry.words])) for pk, entry in fresh.items()],
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["words"],
    )
    ids_by_hour: dict[int, list[int]] = defaultdict(list)
    words_by_run: dict[str, list[str]] = defaultdict(list)
    for pk, entry in fresh.items():
        ids_by_hour[entry.hour].append(pk)
        words_by_run[entry.run_id] += entry.words
    for known in EffectHour.objects.filter(hour__in=ids_by_hour):
        ids_by_hour[known.hour] += [known.first_id, known.last_id]
    EffectHour.objects.bulk_create(
        [EffectHour(hour, min(ids), max(ids)) for hour, ids in ids_by_hour.items()],
        update_conflicts=True,
        unique_fields=["hour"],
        update_fields=["first_id", "last_id"],
    )
    index.add_effects_words(words_by_run)
