"""Keeps search and the overview level with the event log, after the fact: a run's own writes pay nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product

from django.db import connection, transaction
from django.db.models import F, OuterRef, QuerySet, Subquery
from django.utils import timezone

from codeact_app.history import measures
from codeact_app.history.words import text_words
from codeact_app.models import Event, Run, RunDigest, Tally

BATCH_RUNS = 100
MAX_WORD_BYTES = 900_000  # Of distinct words in one run. PostgreSQL's tsvector holds 1 MB.
_WORD_OVERHEAD_BYTES = 4
_POSTGRES_LOCK = 0x636F6465616301
# The event types that carry searchable text, and its key. An approval has a reviewer's edit of the code.
_TEXT_KEYS = {
    "prompt": "text",
    "execution.proposed": "code",
    "approval.decided": "code",
    "message.completed": "text",
}
_MEASURED = (
    "agent",
    "requester",
    "status",
    "created_at",
    "input_tokens",
    "output_tokens",
    "cost",
    "last_seq",
)

Changes = Counter[tuple[int, int, str, str, int]]


def catch_up(max_batches: int = 20) -> bool:
    """Index the runs that have new events, newest first. Returns whether more may be waiting."""
    behind = Run.objects.filter(last_seq__gt=F("indexed_seq")).order_by("-id")
    page = behind
    for _ in range(max_batches):
        run_ids = list(page.values_list("id", flat=True)[:BATCH_RUNS])
        if run_ids:
            with writing():
                _index(list(Run.objects.filter(id__in=run_ids).only(*_MEASURED)))
        if len(run_ids) < BATCH_RUNS:
            return False
        page = behind.filter(id__lt=run_ids[-1])
    return True


@contextmanager
def writing() -> Iterator[None]:
    """A transaction in which nobody else changes the index. On SQLite, every transaction is one."""
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_POSTGRES_LOCK])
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


def _index(runs: list[Run]) -> None:
    run_ids = [run.id for run in runs]
    known = RunDigest.objects.in_bulk(run_ids, field_name="run_id")
    measured = measures.of_runs(runs)
    words = _new_words(run_ids)
    changes: Changes = Counter()
    digests = []
    for run in runs:
        day = timezone.localdate(run.created_at, timezone.get_default_timezone())
        before = known.get(run.id) or RunDigest(day=day)
        digest = RunDigest(run_id=run.id, seq=run.last_seq, day=before.day, tallied=+measured[run.id])
        digest.words = _joined(dict.fromkeys(before.words.split()) | words[run.id])
        digests.append(digest)
        _count(changes, run, before, -1)
        _count(changes, run, digest, 1)
    RunDigest.objects.bulk_create(
        digests, update_conflicts=True, unique_fields=["run_id"], update_fields=["seq", "tallied", "words"]
    )
    _apply(changes)
    # Waiting for one busy run would hold up the others locked here. It is simply read again next time.
    free = Run.objects.filter(id__in=run_ids).select_for_update(skip_locked=True)
    read_to: QuerySet = RunDigest.objects.filter(run_id=OuterRef("id")).values("seq")
    Run.objects.filter(id__in=list(free.values_list("id", flat=True))).update(indexed_seq=Subquery(read_to))


def _new_words(run_ids: list[str]) -> dict[str, dict[str, None]]:
    words: dict[str, dict[str, None]] = defaultdict(dict)
    events = Event.objects.filter(run__in=run_ids, seq__gt=F("run__indexed_seq"), type__in=_TEXT_KEYS)
    for run_id, kind, data in events.order_by("run", "seq").values_list("run_id", "type", "data"):
        words[run_id].update(dict.fromkeys(text_words(data.get(_TEXT_KEYS[kind]) or "")))
    return words


def _joined(words: dict[str, None]) -> str:
    kept, size = [], 0
    for word in words:
        size += len(word.encode()) + _WORD_OVERHEAD_BYTES
        if size > MAX_WORD_BYTES:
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
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {table} ({key}, value) VALUES (%s, %s, %s, %s, %s, %s) "
            f"ON CONFLICT ({key}) DO UPDATE SET value = {table}.value + excluded.value",
            [(*row, change) for row, change in changes.items() if change],
        )
