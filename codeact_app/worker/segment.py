"""A segment is one worker's turn at a run: from claiming it in the queue until it waits or ends.

Each step's result is committed together with the choice of the next step.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from django.utils import timezone

from codeact_app.errors import NotFound, RunFailure
from codeact_app.models import Execution
from codeact_app.runs import budgets, endings
from codeact_app.runs.change import Change, Superseded, changing
from codeact_app.runtime.database import db, slow_db
from codeact_app.worker import drivers, harvest, model_turn, progress, scripts, steps, turn_record
from codeact_app.worker.drivers import AskModel, CheckSupplied
from codeact_app.worker.lease import Lease
from codeact_app.worker.steps import RunScript, Salvage, Step

SALVAGE_GRACE_SECONDS = 5

Claimed = tuple[int, Step | None]  # The epoch, and the first step.


class Segment:
    def __init__(self, run_id: str) -> None:
        self.run_id = run_id
        self.epoch: int | None = None  # Set only while this segment holds the run.
        self.draining = False  # The process is stopping: queue the run again after this step.
        self.asking_model = False  # While true, a cancel loses nothing: the model can be asked again.

    async def drive(self, claimed: Claimed | None = None) -> None:
        claimed = claimed or await db(self.claim)
        if claimed is None:
            return
        epoch, step = claimed
        lease = Lease(self.run_id, epoch)
        try:
            while step:
                step = await self._do_step(step, lease)
            return
        except Superseded:
            pass
        except asyncio.CancelledError:
            await self._end(lease, progress.release)
        except Exception as error:
            await self._end(lease, partial(endings.fail_run, error=endings.explain(error)))
        self.epoch = None
        await salvage_run(self.run_id)

    def claim(self) -> Claimed | None:
        with suppress(NotFound), changing(self.run_id, savepoint=False) as change:
            if progress.claim(change):
                self.epoch = change.run.epoch
                return change.run.epoch, steps.first_step(change)
        return None

    async def _do_step(self, step: Step, lease: Lease) -> Step | None:
        if isinstance(step, Salvage):
            unsaved = await _still_unsalvaged(step.execution)
            versions = await slow_db(harvest.salvage, step.execution) if unsaved else []
            save = partial(progress.save_salvage, execution_id=step.execution.pk, versions=versions)
            return await lease.commit(partial(self._advance, save, steps.first_step))
        try:
            async with asyncio.timeout(budgets.seconds_left(step.run, step.setup.agent)) as deadline:
                work = await self._work(step, lease)
        except TimeoutError:
            if deadline.expired():
                raise RunFailure(budgets.out_of_time(step.setup.agent)) from None
            raise
        return await lease.commit(partial(self._advance, work, steps.next_step))

    async def _work(
        self, step: AskModel | CheckSupplied | RunScript, lease: Lease
    ) -> Callable[[Change], None]:
        """Takes a step, and returns what to commit."""
        match step:
            case AskModel():
                return await self._ask(step, lease)
            case CheckSupplied():
                return await drivers.check_supplied(step)
        made, outcome = await scripts.run_script(step, lease)
        return lambda change: progress.save_script(change, step.execution.pk, step.setup, made, outcome)

    async def _ask(self, step: AskModel, lease: Lease) -> Callable[[Change], None]:
        self.asking_model = True
        try:
            response, proposals = await model_turn.ask_model(step, lease.journal)
        finally:
            self.asking_model = False
        return lambda change: turn_record.save_turn(change, step.setup, response, proposals)

    def _advance(
        self, save: Callable[[Change], None], choose_next: Callable[[Change], Step | None], change: Change
    ) -> Step | None:
        save(change)
        if self.draining:
            progress.release(change)
        return choose_next(change)

    async def _end(self, lease: Lease, action: Callable[[Change], None]) -> None:
        """Commit the segment's last change. If that fails too, housekeeping recovers the run later."""
        with suppress(Superseded):
            lease.journal.failure = None
            await lease.journal.flush()  # An interrupted script is reported from the stored events.
            await lease.commit(action)


async def _still_unsalvaged(execution: Execution) -> bool:
    """Give the worker that ran a cancelled script time to stop its sandbox and store the files itself."""
    if execution.ended_at is None:
        return True
    passed = max(0, (timezone.now() - execution.ended_at).total_seconds())
    deadline = time.monotonic() + SALVAGE_GRACE_SECONDS - passed
    while time.monotonic() < deadline:
        await asyncio.sleep(0.05)
        if execution not in await db(steps.unsalvaged, execution.run_id):
            return False
    return True


async def salvage_run(run_id: str) -> None:
    """Store the files of a run's executions that were stopped midway."""
    for execution in await db(steps.unsalvaged, run_id):
        versions = await slow_db(harvest.salvage, execution)
        await db(
            _save_salvage,
            run_id,
            partial(progress.save_salvage, execution_id=execution.pk, versions=versions),
        )


def _save_salvage(run_id: str, save: Callable[[Change], None]) -> None:
    with suppress(NotFound), changing(run_id) as change:
        save(change)
