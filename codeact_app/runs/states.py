"""The legal changes of status. `move` makes every one of them."""

from codeact_app.models import Approval, Execution, Run

_R, _E, _A = Run.Status, Execution.Status, Approval.Status

MOVES: dict[type, dict[str, set[str]]] = {
    Run: {
        _R.QUEUED: {_R.RUNNING, _R.FAILED, _R.CANCELLED},
        _R.RUNNING: {_R.QUEUED, _R.WAITING, _R.COMPLETED, _R.FAILED, _R.CANCELLED},
        _R.WAITING: {_R.QUEUED, _R.CANCELLED},
        _R.COMPLETED: {_R.QUEUED},
        _R.FAILED: {_R.QUEUED},
        _R.CANCELLED: {_R.QUEUED},
    },
    Execution: {
        # Straight to executing only for an agent that does not ask.
        _E.PROPOSED: {_E.INVALID, _E.WAITING, _E.APPROVED, _E.EXECUTING, _E.CANCELLED},
        _E.WAITING: {_E.APPROVED, _E.REJECTED, _E.CANCELLED},
        # Back to waiting or paused when what it was approved under no longer holds.
        _E.APPROVED: {_E.EXECUTING, _E.WAITING, _E.PAUSED, _E.CANCELLED},
        _E.EXECUTING: {_E.PAUSED, _E.SUCCEEDED, _E.FAILED, _E.INTERRUPTED, _E.CANCELLED},
        _E.PAUSED: {_E.APPROVED, _E.CANCELLED},
    },
    Approval: {_A.PENDING: {_A.APPROVED, _A.REJECTED, _A.CANCELLED, _A.SUPERSEDED}},
}


class IllegalMove(Exception):
    pass


def move(row: Run | Execution | Approval, status: str) -> None:
    stays = status == row.status and row._state.adding  # A new run announces the status that it starts in.
    if not stays and status not in MOVES[type(row)].get(row.status, ()):
        raise IllegalMove(f"{type(row).__name__} {row.pk} cannot go from {row.status} to {status}.")
    row.status = status
