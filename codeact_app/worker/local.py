"""Dispatch on one machine, where the only server drives every run on its own event loop."""

from django.db import transaction
from django.db.models import QuerySet

from codeact_app.models import Run
from codeact_app.runtime import context
from codeact_app.runtime.dispatch import Dispatcher
from codeact_app.worker import runner


class LocalDispatcher(Dispatcher):
    separate_workers = False

    def schedule(self, run_id: str) -> None:
        transaction.on_commit(lambda: context.on_loop(runner.drive_soon, run_id))

    def interrupt(self, run_id: str, epoch: int) -> None:
        runner.stop_segments_on_commit(run_id, epoch)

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
        """No other process sends runs."""
