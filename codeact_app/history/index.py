"""Keeps search and the overview level with the event log, after the fact: a run's own writes pay nothing."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import product
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from codeact_app.history import measures
from codeact_app.history.words import text_words
from codeact_app.models import Event, Run, RunDigest, Tally
from codeact_app.runtime.database import db, slow_db
from codeact_app.storage import locks

BATCH_RUNS = 16
MAX_WORD_BYTES = 900_000  # Of distinct words in one run. PostgreSQL's tsvector holds 1 MB.
MAX_EFFECT_WORD_BYTES = 600_000  # Effects add none past this, which leaves room for the run's answer.
_WORD_OVERHEAD_BYTES = 4
# The event types that carry searchable text, and its key. An approval has a reviewer's edit of the code.
_TEXT_KEYS = {
    "prompt": "text",
    "execution.proposed": "code",
    "approval.decided": "code",
    "message.completed": "text",
}
_MEASURED = ("agent", "requester", "status", "created_at", "input_tokens", "output_tokens", "cost")

Changes = Counter[tuple[int, int, str, str, int]]


class _News(NamedTuple):
    seq: int
    words: dict[str, None]  # A set that keeps its order.


async def follow() -> None:
    """One pass over the runs that have new events. Those still running would be behind again at once."""
    batch = await slow_db(_read, None, running_too=False)
    while batch:
        await db(_write, batch)
        batch = await slow_db(_read, min(batch), running_too=False)


def catch_up(max_batches: int = 50) -> bool:
    """The same, for a reader who needs the index now. Returns whether it left runs for `follow`."""
    batch = _read(None)
    for _ in range(max_batches):
        if not batch:
            break
        _write(batch)
        batch = _read(min(batch))
    return bool(batch)


@contextmanager
def writing() -> Iterator[None]:
    """A transaction in which nobody else changes the index."""
    with transaction.atomic():
        locks.take(locks.Lock.SEARCH_INDEX)
        yield


def forget(runs: Sequence[Run]) -> None:
    """Take runs out of search and the overview. Call it inside `writing()`."""
    by_id = {run.id: run for run in runs}
    digests = RunDigest.objects.filter(run_id__in=by_id)
    changes: Changes = Counter()
    for digest in digests.defer("words"):
        _count(changes, by_id[digest.run_id], digest, -1)
    _apply(changes)
    digests.delete()


def add_effects_words(words_by_run: Mapping[str, Iterable[str]]) -> None:
    """Lets runs be found by what their effects hold. Call it inside `writing()`."""
    known = RunDigest.objects.in_bulk(list(words_by_run), field_name="run_id")
    digests = []
    for run in Run.objects.filter(id__in=words_by_run).only("created_at"):
        before = known.get(run.id) or RunDigest(day=_day_of(run))
        words = _joined(dict.fromkeys([*before.words.split(), *words_by_run[run.id]]), MAX_EFFECT_WORD_BYTES)
        if len(words) > len(before.words):
            digests.append(RunDigest(run_id=run.id, day=before.day, words=words))
    RunDigest.objects.bulk_create(
        digests, update_conflicts=True, unique_fields=["run_id"], update_fields=["words"]
    )


def _day_of(run: Run) -> date:
    return timezone.localdate(run.created_at, timezone.get_default_timezone())


def _read(before: str | None, running_too: bool = True) -> dict[str, _News]:
    """What is new in the next runs, newest first."""
    behind = Run.objects.filter(last_seq__gt=F("indexed_seq")).order_by("-id").values_list("id", "last_seq")
    if before:
        behind = behind.filter(id__lt=before)
    if not running_too:
        behind = behind.exclude(status=Run.Status.RUNNING)
    batch = {run_id: _News(seq, {}) for run_id, seq in behind[:BATCH_RUNS]}
    events = Event.objects.filter(run__in=batch, seq__gt=F("run__indexed_seq"), type__in=_TEXT_KEYS)
    for run_id, kind, data in events.order_by("run", "seq").values_list("run_id", "type", "data"):
        batch[run_id].words.update(dict.fromkeys(text_words(data.get(_TEXT_KEYS[kind]) or "")))
    return batch


@writing()
def _write(batch: dict[str, _News]) -> None:
    """Replaces each run's share of the tallies and adds to its words, so doing it twice is harmless."""
    runs = list(Run.objects.filter(id__in=batch).only(*_MEASURED))
    known = RunDigest.objects.in_bulk(list(batch), field_name="run_id")
    measured = measures.of_runs(runs)
    changes: Changes = Counter()
    digests = []
    for run in runs:
        before = known.get(run.id) or RunDigest(day=_day_of(run))
        digest = RunDigest(run_id=run.id, day=before.day, tallied=dict(+measured[run.id]), words=before.words)
        if new_words := batch[run.id].words:
            digest.words = _joined(dict.fromkeys(before.words.split()) | new_words, MAX_WORD_BYTES)
        if (digest.tallied, digest.words) != (before.tallied, before.words):
            digests.append(digest)
            _count(changes, run, before, -1)
            _count(changes, run, digest, 1)
    RunDigest.objects.bulk_create(
        digests, update_conflicts=True, unique_fields=["run_id"], update_fields=["tallied", "words"]
    )
    _apply(changes)
    # Waiting for one busy run would hold up the others locked here. It is simply read again next time.
    free = Run.objects.filter(id__in=batch).select_for_update(skip_locked=True).values_list("id", flat=True)
    _execute_many(
        f"UPDATE {Run._meta.db_table} SET indexed_seq = %s WHERE id = %s",
        [(batch[run_id].seq, run_id) for run_id in free],
    )


def _joined(words: dict[str, None], max_bytes: int) -> str:
    kept, size = [], 0
    for word in words:
        size += len(word.encode()) + _WORD_OVERHEAD_BYTES
        if size > max_bytes:
            break
        kept.append(word)
    return " ".join(kept)


def _count(changes: Changes, run: Run, digest: RunDigest, sign: int) -> None:
    for span in Tally.Span:
        day = span.first_day(digest.day).isoformat()
        for requester_id, (measure, value) in product(
            (Tally.EVERYONE, run.requester_id), digest.tallied.items()
        ):
            changes[requester_id, span.value, day, measure, run.agent_id] += sign * value


def _apply(changes: Changes) -> None:
    table, key = Tally._meta.db_table, "requester_id, span, day, measure, agent_id"
    _execute_many(
        f"INSERT INTO {table} ({key}, value) VALUES (%s, %s, %s, %s, %s, %s) "
        f"ON CONFLICT ({key}) DO UPDATE SET value = {table}.value + excluded.value",
        [(*row, change) for row, change in changes.items() if change],
    )


def _execute_many(sql: str, rows: Sequence[tuple]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany(sql, rows)
