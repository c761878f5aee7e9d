"""Starts the routines that are due. A due time's run and the move to the next one commit together."""

import logging
from datetime import datetime
from itertools import islice, takewhile

from django.db import transaction
from django.utils import timezone

from codeact_app.actions import routines
from codeact_app.errors import Refusal
from codeact_app.models import Routine
from codeact_app.models.routines import Skip
from codeact_app.routines import admission, parameters, schedules, upkeep
from codeact_app.runtime.database import slow_db

logger = logging.getLogger(__name__)

_KEPT_SKIPS = 20
_COUNTED = 1000


async def start_due_routines() -> None:
    await slow_db(fire_due)


def fire_due() -> None:
    now = timezone.now()
    due = Routine.objects.filter(due_at__lte=now)
    for routine_id in list(due.values_list("id", flat=True)):
        try:
            with transaction.atomic():
                # Read again under the lock: another machine may have just dealt with it.
                for routine in due.filter(pk=routine_id).select_for_update(skip_locked=True):
                    _fire(routine, now)
        except Exception:  # The others must still start.
            logger.exception("A routine (id %d) could not be started, and will be tried again", routine_id)


def _fire(routine: Routine, now: datetime) -> None:
    due_at = routine.due_at
    upkeep.pause_if_owner_is_gone(routine)
    if routine.paused or due_at is None:
        return
    also_due = takewhile(lambda moment: moment <= now, schedules.times_after(routine, due_at))
    missed = len(list(islice(also_due, _COUNTED)))
    reason = _start(routine, due_at)
    if missed:
        times = f"{'More than ' if missed == _COUNTED else ''}{missed + 1:,} due times"
        reason = f"{times} passed while no worker ran. {reason or 'One run made up for them.'}"
    if reason:
        routine.skips = (Skip(due_at=due_at, reason=reason), *routine.skips)[:_KEPT_SKIPS]
    routine.due_at = next(schedules.times_after(routine, now), None)
    routine.save(update_fields=["due_at", "skips"])


def _start(routine: Routine, due_at: datetime) -> str | None:
    """Returns why it did not."""
    if status := admission.open_runs(routine).values_list("status", flat=True).first():
        return f"An earlier run was still {status}."
    if names := parameters.without_default(routine):
        return f"These parameters have no default: {', '.join(names)}."
    try:
        routines.start_scheduled(routine, due_at)
    except Refusal as refusal:
        return str(refusal)
    return None
