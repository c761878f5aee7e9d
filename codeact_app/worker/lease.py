"""A worker's hold on one run. Every write through it fails once the run has changed hands."""

import time
from collections.abc import Callable
from typing import TypeVar

from django.db import transaction

from codeact_app.effects import ledger
from codeact_app.runs.change import Change, Superseded, changing
from codeact_app.runtime.database import db
from codeact_app.worker.journal import Journal, Unwritten

T = TypeVar("T")

LEASE_SECONDS = 15


class Lease:
    def __init__(self, run_id: str, epoch: int) -> None:
        self.run_id = run_id
        self.epoch = epoch
        self.journal = Journal(run_id, epoch)
        self._confirmed_at = time.monotonic()

    async def commit(self, work: Callable[[Change], T]) -> T:
        """Run an action in one transaction with the unwritten events."""
        return await db(self._commit, work, await self.journal.take())

    def _commit(self, work: Callable[[Change], T], unwritten: Unwritten) -> T:
        try:
            with changing(self.run_id, self.epoch) as change:
                change.drafts += unwritten.drafts
                change.run.recorded_bytes += unwritten.recorded_bytes
                ledger.save(unwritten.effects)
                return work(change)
        except Superseded:
            with transaction.atomic():
                ledger.save_outcomes(unwritten.effects)
            raise

    async def confirm(self) -> None:
        """Raise `Superseded` if the run has changed hands, as it may while this process is stalled.

        Call before changing anything outside the database. It asks the database at most once a second.
        """
        if (now := time.monotonic()) - self._confirmed_at > 1:
            await self.journal.flush()
            self._confirmed_at = now
