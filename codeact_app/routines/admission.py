"""Whether a run of a routine may start, and whose effects it must not repeat."""

from collections.abc import Iterable, Sequence

from django.db.models import QuerySet

from codeact_app.access import permissions
from codeact_app.digests import digest
from codeact_app.effects import repeats
from codeact_app.errors import Conflict
from codeact_app.models import ApprovalMode, Artifact, Execution, Routine, Run, User
from codeact_app.models.routines import Argument


def locked(routine_id: int | None) -> Routine:
    for routine in Routine.objects.select_for_update().filter(pk=routine_id or 0):
        return routine
    raise Conflict("This routine has been deleted.")


def routine_of(run: Run, user: User) -> Routine:
    for routine in permissions.routines_for(user).filter(pk=run.routine_id or 0):
        return routine
    raise Conflict("This routine has been deleted.")


def open_runs(routine: Routine) -> QuerySet[Run]:
    return Run.objects.filter(routine=routine).exclude(status__in=Run.ENDED)


def values_digest(arguments: Sequence[Argument]) -> str:
    """Files are left out: after a failure, a corrected file must not do the finished rows again."""
    return digest({each.name: each.value for each in arguments if each.type != "file"})


def admit(run: Run, uploads: Iterable[str]) -> None:
    """Call in the transaction that adds the run. `uploads` are its files' hashes."""
    routine = _usable(run.routine_id)
    if _is_outdated(run, routine):
        raise Conflict(f"{routine} has just been changed. Look at it again, then start it.")
    uploads = sorted(uploads)
    if any(_uploads(each) == uploads for each in _alike(run).exclude(status__in=Run.ENDED)):
        raise Conflict(f"{routine} is already under way with these values. Wait for that run, or cancel it.")
    if previous := _alike(run).last():
        # A clean run with other files says nothing about the work that was left before it.
        left = previous.again_of if _uploads(previous) else []
        chain = left if repeats.is_finished(previous) else previous.again_of
        if chain or not repeats.is_finished(previous):
            run.again_of = sorted({*run.again_of, *chain, previous.pk})[-repeats.MAX_ATTEMPTS :]


def require_retry(run: Run) -> None:
    """A retry goes on with the run's own code and record, so both must still be the latest."""
    routine = _usable(run.routine_id)
    under_approval = run.executions.filter(status__in=(Execution.Status.APPROVED, Execution.Status.PAUSED))
    if _is_outdated(run, routine):
        why = f"{routine} has changed since this run"
    elif _alike(run).filter(pk__gt=run.pk).exists():
        why = f"{routine} has run again since, with the same values"
    elif routine.agent.approval_mode == ApprovalMode.ALWAYS and not routine.is_approved and under_approval:
        why = f"The approval of {routine} has ended"
    else:
        return
    raise Conflict(f"{why}. Use Run again, which also catches what this run has done already.")


def owner_is_gone(routine: Routine) -> bool:
    if routine.owner_id is None:
        return False
    owner = User.objects.filter(pk=routine.owner_id).first()
    return not (owner and permissions.can_start(owner) and permissions.routines_for(owner).contains(routine))


def _usable(routine_id: int | None) -> Routine:
    routine = locked(routine_id)
    if routine.paused:
        raise Conflict(f"{routine} is paused. {routine.paused}")
    return routine


def _is_outdated(run: Run, routine: Routine) -> bool:
    return not run.supplied or (run.supplied.code, run.argument_types) != (routine.code, routine.types)


def _alike(run: Run) -> QuerySet[Run]:
    return Run.objects.filter(routine=run.routine_id, values_digest=run.values_digest).order_by("id")


def _uploads(run: Run) -> list[str]:
    return sorted(run.artifacts.filter(kind=Artifact.Kind.UPLOADED).values_list("sha256", flat=True))
