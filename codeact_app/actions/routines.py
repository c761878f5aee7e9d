"""What people do to a routine: save, start, pause, resume, mend and delete it, and withdraw its approval."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.core.files import File
from django.db import transaction

from codeact_app.access import permissions
from codeact_app.actions import audit, configuration, runs, uploads
from codeact_app.configuration import SECTIONS, Entry, Table
from codeact_app.configuration.routines import MAX_CODE_CHARS
from codeact_app.digests import digest
from codeact_app.errors import Conflict, NotFound, TooLarge
from codeact_app.models import Execution, Routine, Run, User
from codeact_app.routines import admission, schedules

_SECTION = SECTIONS["routines"]
# Starts the scheduled runs of a routine that came from a file. No person has this id, or can have this name.
_SCHEDULE = User(pk=-1, username="(schedule)")
_FIX = (
    "The routine {name} failed, as shown above. Find the cause, then send its whole script again, corrected "
    "and changing no more than is needed. It will be saved and run later on its own, so it must use no "
    "variable of an earlier script{parameters}."
)


def start_routine(
    user: User,
    name: str,
    values: Mapping[str, Any],
    files: Sequence[tuple[str, File]] = (),
    idempotency_key: str | None = None,
) -> Run:
    """Each file comes with its form field's name. A file parameter takes its own field's, or names a file."""
    permissions.require(permissions.can_start(user), "start runs")
    routine = permissions.get_routine(user, name)
    stored = uploads.store_uploads([file for _, file in files], routine.agent.max_disk_bytes)
    paths = {
        key: version.path
        for (field, file), version in zip(files, stored, strict=True)
        for key in (file.name or "", field)
    }
    return runs.start_from(routine, user, values, stored, paths, idempotency_key)


def start_scheduled(routine: Routine, due_at: datetime) -> Run:
    """The key keeps a due time from firing twice even if the clock goes back and the schedule restarts."""
    key = f"schedule {routine.pk} {due_at.timestamp()}"
    return runs.start_from(routine, routine.owner or _SCHEDULE, {}, [], {}, key, scheduled=True)


def ask_to_fix(user: User, run_id: str) -> Run:
    run = permissions.get_run(user, run_id)
    permissions.require(permissions.can_start(user), "continue runs")
    if not run.supplied or run.driver != Run.Driver.ROUTINE or run.status != Run.Status.FAILED:
        raise Conflict("Only a routine's failed run can be handed to the agent to fix.")
    names = ", ".join(run.argument_types)
    parameters = f", except its parameters, which it must not set: {names}" if names else ""
    return runs.continue_run(user, run_id, _FIX.format(name=run.supplied.name, parameters=parameters))


def succeeded_script(user: User, run_id: str, execution_id: str) -> Execution:
    scripts = permissions.get_run(user, run_id).executions.defer("pause")
    permissions.require(permissions.can_start(user), "save routines")
    for script in scripts.filter(pk=execution_id, status=Execution.Status.SUCCEEDED):
        if len(script.code) > MAX_CODE_CHARS:
            raise TooLarge(f"A routine's script can have at most {MAX_CODE_CHARS:,} characters.")
        return script
    raise NotFound("This run has no such script that succeeded.")


def table_of(routine: Routine) -> Table:
    return _SECTION.dump(routine)


def version_of(routine: Routine) -> str:
    return digest([routine.name, table_of(routine)])


def create_routine(user: User, agent_id: int, name: str, table: Table) -> configuration.Saved:
    permissions.require(permissions.can_start(user), "save routines")
    agent = permissions.agents_for(user).filter(pk=agent_id).first()
    if agent is None:
        raise Conflict("This run's agent was deleted.")
    table = table | {"agent": agent.name}
    with audit.one_at_a_time():
        saved = configuration.save_row(user, Entry(_SECTION, name, table, new=True))
        saved.row.owner_id, saved.row.author_ids = user.pk, [user.pk]
        saved.row.save()
    return saved


def change_routine(user: User, name: str, seen: str, new_name: str, table: Table) -> configuration.Saved:
    """`seen` is the version that the person's form was made from."""
    with audit.one_at_a_time(), _managing(user, name) as before:
        if seen != version_of(before):
            raise Conflict("Someone changed this routine meanwhile. Open it again to see their change.")
        table = table | {"agent": before.agent.name}
        saved = configuration.save_row(user, Entry(_SECTION, new_name, table, pk=before.pk))
        routine = saved.row
        if (routine.code, routine.types) != (before.code, before.types):
            routine.author_ids = sorted({*routine.author_ids, user.pk})
            routine.save()
    return saved


def delete_routine(user: User, name: str) -> None:
    with _managing(user, name) as routine:
        if admission.open_runs(routine).exists():
            raise Conflict(f"{routine} has a run that has not ended. Cancel it, or let it finish.")
        audit.record(user, "deleted", "routine", routine.name, table_of(routine))
        routine.delete()


def pause_routine(user: User, name: str) -> None:
    with _managing(user, name) as routine:
        if not routine.paused:
            routine.pause(f"{user.username} paused it.")
            _save_state(user, "paused", routine)


def resume_routine(user: User, name: str) -> None:
    """If its owner has lost access, the one who resumes it takes it over."""
    with _managing(user, name) as routine:
        if routine.paused:
            if admission.owner_is_gone(routine):
                routine.owner_id = user.pk
            routine.paused = ""
            schedules.restart(routine)
            _save_state(user, "resumed", routine)


def withdraw_approval(user: User, name: str) -> None:
    with _managing(user, name) as routine:
        if routine.is_approved:
            routine.end_approval(f"{user.username} withdrew its approval.")
            _save_state(user, "withdrawn", routine)


@contextmanager
def _managing(user: User, name: str) -> Iterator[Routine]:
    routine = permissions.get_managed_routine(user, name)
    with transaction.atomic():
        yield admission.locked(routine.pk)


def _save_state(user: User, action: str, routine: Routine) -> None:
    routine.save()
    audit.record(user, action, "routine", routine.name)
