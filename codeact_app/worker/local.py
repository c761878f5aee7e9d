"""Dispatch on one machine, where the only server drives every run on its own event loop."""

from django.db import connection, transaction
from django.db.models import QuerySet

from codeact_app.models import Run
from codeact_app.runtime import context
from codeact_app.runtime.database import db, in_db_thread
from codeact_app.runtime.dispatch import Dispatcher
from codeact_app.worker import runner


class LocalDispatcher(Dispatcher):
    separate_workers = False

    def schedule(self, run_id: str) -> None:
        # Only in the one database thread, so that whatever it is asked next finds the run's segment started.
        is_about_to_commit = in_db_thread() and not connection.savepoint_ids
        if not (is_about_to_commit and runner.claim_now(run_id)):
            transaction.on_commit(lambda: context.on_loop(runner.drive_soon, run_id))

    def interrupt(self, run_id: str, epoch: int) -> None:
        async def stop() -> None:
            await _claimed_runs_arrive()
            runner.stop_segments(run_id, epoch)

        transaction.on_commit(lambda: context.on_loop(lambda: context.spawn(stop())))

    def start_lease(self, run_id: str) -> None:
        """No other worker could take the run over."""

    def runs_to_recover(self) -> QuerySet[Run]:
        """Every active run: an earlier server left it, or a command queued it and could tell nobody."""
        return Run.objects.filter(status__in=[Run.Status.QUEUED, Run.Status.RUNNING])

    def live_workers(self) -> int:
        return 1

    def start(self, run_agents: bool) -> None:
        """Runs arrive by a direct call, so there is nothing to listen to."""

    async def stop(self) -> None:
        runner.accepting = False
        await _claimed_runs_arrive()


async def _claimed_runs_arrive() -> None:
    """After this, each run that `schedule` has claimed so far is among the runner's segments."""
    await db(lambda: None)
