"""When a routine is due."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from django.conf import settings
from django.utils import timezone

from codeact_app.models import Routine

_FORM = 'Give the minute, hour, day of the month, month and day of the week, as in "0 8 * * 1".'


@cache
def time_zones() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime", "Factory"})


def zone_of(routine: Routine) -> ZoneInfo:
    return ZoneInfo(routine.time_zone or settings.TIME_ZONE)


def fault(schedule: str) -> str | None:
    fields = schedule.split()
    # With a field for seconds, the library would fire a time of day twice on the night that clocks go back.
    if len(fields) != 5 and fields[1:] != ["*"] * 5:
        return _FORM
    try:
        comes = next(CronSim(schedule, timezone.now()), None)
    except CronSimError as error:
        return f"{error}. {_FORM}"
    return None if comes else "This time never comes."


def in_words(routine: Routine) -> str:
    return CronSim(routine.schedule, timezone.now()).explain()


def times_after(routine: Routine, moment: datetime) -> Iterator[datetime]:
    """In UTC, each later than the last. Around a change of the clocks the library may repeat itself."""
    if routine.schedule:
        for local in CronSim(routine.schedule, moment.astimezone(zone_of(routine))):
            if local.astimezone(UTC) > moment:
                yield (moment := local.astimezone(UTC))


def restart(routine: Routine) -> None:
    """Count from now: nothing is made up for the time before."""
    routine.due_at = None if routine.paused else next(times_after(routine, timezone.now()), None)
