"""Stops the routines that must not go on by themselves."""

from django.db import transaction

from codeact_app.models import Routine
from codeact_app.routines import admission


def pause_if_owner_is_gone(routine: Routine) -> None:
    """For a locked routine. It stays paused if their access comes back."""
    if not routine.paused and admission.owner_is_gone(routine):
        routine.pause("Its owner lost access to it.")
        routine.save()


@transaction.atomic
def pause_ownerless() -> None:
    for routine in Routine.objects.select_for_update().filter(paused="").exclude(owner=None):
        pause_if_owner_is_gone(routine)


@transaction.atomic
def pause_after_restore() -> None:
    """The original installation may have fired these due times, or had an approval withdrawn, since."""
    why = "The installation was restored from a backup."
    for routine in Routine.objects.select_for_update():
        routine.end_approval(why)
        if routine.schedule and not routine.paused:
            routine.pause(why)
        routine.save()
