"""Hands a queued run to whoever drives it. The one place where the two forms differ."""

from django.conf import settings
from django.db import transaction

from codeact_app.runtime import context


def schedule(run_id: str) -> None:
    """Call inside the transaction that queues the run."""
    if settings.CODEACT_CLUSTER:
        from codeact_app.worker import cluster

        cluster.defer(run_id)
    else:
        from codeact_app.worker import runner

        transaction.on_commit(lambda: context.on_loop(runner.drive_soon, run_id))


def interrupt(run_id: str, epoch: int) -> None:
    """Call inside the transaction that takes the run from its worker. Other processes notice by polling."""
    from codeact_app.worker import runner

    transaction.on_commit(lambda: context.on_loop(runner.stop_segments, run_id, epoch))
