"""Events from running segments, written in batches that span all of this process's runs."""

import asyncio
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from django.db import connection, transaction

from codeact_app.effects import ledger
from codeact_app.models import Effect, Run, rows
from codeact_app.runs import events
from codeact_app.runs.change import Superseded
from codeact_app.runs.event_types import EventData
from codeact_app.runtime import context
from codeact_app.runtime.database import db

BATCH_SECONDS = 0.02


class Unwritten(NamedTuple):
    drafts: list[events.Draft]
    effects: list[Effect]
    recorded_bytes: int


class Journal:
    """One segment's unwritten events."""

    def __init__(self, run_id: str, epoch: int) -> None:
        self.run_id = run_id
        self.epoch = epoch
        self.drafts: list[events.Draft] = []
        self.effects: list[Effect] = []  # The ledger's rows commit with the events.
        self.recorded_bytes = 0  # To add to the run's, with them.
        self.failure: Exception | None = None
        self._writer = _writers.setdefault(asyncio.get_running_loop(), _BatchWriter())

    def add(self, event: EventData) -> int:
        """Returns the size of its data."""
        self._add(draft := events.Draft.of(event))
        return len(draft.encoded)

    def add_text(self, shape: type[EventData], text: str, **owner: Any) -> None:
        """Append the text to the last unwritten event if that is of the same kind, or else add an event."""
        if self.drafts and self.drafts[-1].type == shape.type:
            self.drafts[-1].data["text"] += text
        else:
            self._add(events.Draft(shape.type, shape.model_validate({**owner, "text": text}).model_dump()))

    def _add(self, draft: events.Draft) -> None:
        self._raise_failure()
        self.drafts.append(draft)
        self._writer.add_to_next_batch(self)

    def add_effect(self, effect: Effect) -> None:
        self.effects.append(effect)
        self._writer.add_to_next_batch(self)

    async def flush(self) -> None:
        """Wait until every event is committed. Raises `Superseded` if the run is no longer this worker's."""
        await self._writer.write_now(self)
        self._raise_failure()

    async def take(self) -> Unwritten:
        """Remove and return what is unwritten, for the caller to write in its own transaction."""
        await self._writer.remove_from_batches(self)
        self._raise_failure()
        return self.empty()

    def empty(self) -> Unwritten:
        unwritten = Unwritten(self.drafts, self.effects, self.recorded_bytes)
        self.drafts, self.effects, self.recorded_bytes = [], [], 0
        return unwritten

    def _raise_failure(self) -> None:
        if self.failure:
            raise self.failure


class _Batch:
    """The journals whose events go into one transaction."""

    def __init__(self) -> None:
        self.journals: dict[Journal, None] = {}  # An ordered set.
        self.due = 0.0  # By the loop's clock.
        self.urgent = asyncio.Event()
        self.written = asyncio.Event()


class _BatchWriter:
    """Writes one batch while the next fills. Each event loop has one."""

    def __init__(self) -> None:
        self._next = _Batch()
        self._writing = _Batch()
        self._task: asyncio.Task[None] | None = None

    def add_to_next_batch(self, journal: Journal) -> None:
        if not self._next.journals:
            self._next.due = asyncio.get_running_loop().time() + BATCH_SECONDS
        self._next.journals[journal] = None
        if self._task is None or self._task.done():
            self._task = context.spawn(self._write_batches())

    async def write_now(self, journal: Journal) -> None:
        self.add_to_next_batch(journal)
        self._next.urgent.set()
        await self._next.written.wait()

    async def remove_from_batches(self, journal: Journal) -> None:
        self._next.journals.pop(journal, None)
        if journal in self._writing.journals:
            await self._writing.written.wait()

    async def _write_batches(self) -> None:
        while self._next.journals:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(self._next.due):
                    await self._next.urgent.wait()
            self._writing, self._next = self._next, _Batch()
            work = {journal: journal.empty() for journal in self._writing.journals}
            try:
                for journal in await db(_write, work) if work else ():
                    journal.failure = Superseded()
            except Exception as error:
                for journal in work:
                    journal.failure = error
            finally:
                self._writing.written.set()
                self._writing = _Batch()


_writers: WeakKeyDictionary[asyncio.AbstractEventLoop, _BatchWriter] = WeakKeyDictionary()


def _write(work: dict[Journal, Unwritten]) -> list[Journal]:
    """Store each journal's events, and return the journals whose run is no longer theirs."""
    with transaction.atomic():
        last_seqs = _reserve_numbers(work)
        events.append(
            [
                events.Batch(each.run_id, last_seqs[each.run_id, each.epoch] - len(drafts) + 1, drafts)
                for each, (drafts, _, _) in work.items()
                if drafts and (each.run_id, each.epoch) in last_seqs
            ]
        )
        for each, (_, effects, _) in work.items():
            if effects:
                (ledger.save if (each.run_id, each.epoch) in last_seqs else ledger.save_outcomes)(effects)
    return [each for each in work if (each.run_id, each.epoch) not in last_seqs]


def _reserve_numbers(work: dict[Journal, Unwritten]) -> dict[tuple[str, int], int]:
    """In every run whose epoch still matches. Gives the last number of each, by its id and epoch."""
    table = Run._meta.db_table
    # The columns of `claim` are the run's id, its epoch, how many numbers it needs, and its new bytes.
    rows.execute(
        f"UPDATE {table} SET last_seq = last_seq + claim.column3, "
        "recorded_bytes = recorded_bytes + claim.column4 "
        f"FROM (VALUES {','.join(['(%s,%s,%s,%s)'] * len(work))}) AS claim "
        "WHERE id = claim.column1 AND epoch = claim.column2",
        [
            value
            for each, (drafts, _, size) in work.items()
            for value in (each.run_id, each.epoch, len(drafts), size)
        ],
    )
    # As one text: SQLite's driver gives up the GIL at each row, and a busy loop is slow to give it back.
    join = "group_concat" if connection.vendor == "sqlite" else "string_agg"
    ((joined,),) = rows.execute(
        f"SELECT {join}(id || ' ' || epoch || ' ' || last_seq, ',') FROM {table} "
        f"WHERE id IN ({','.join(['%s'] * len(work))})",
        [each.run_id for each in work],
    )
    found = (each.split() for each in joined.split(",")) if joined else ()
    return {(run_id, int(epoch)): int(last_seq) for run_id, epoch, last_seq in found}
