"""Of dates and times."""

import time
from collections import namedtuple
from datetime import date, datetime, timedelta, timezone
from typing import Any

from codeact_app.monty.compat.sandbox.attributes import class_method_of, method_of

_UTC = timezone.utc


_Week = namedtuple("IsoCalendarDate", "year week weekday")  # type: ignore[name-match]


@method_of(date, datetime)
def isocalendar(day: date) -> Any:
    return _Week(int(day.strftime("%G")), int(day.strftime("%V")), day.isoweekday())


@class_method_of(date, datetime)
def fromisocalendar(kind: Any, year: int, week: int, day: int) -> Any:
    fourth = kind(year, 1, 4)  # It is always in the first week.
    found = fourth + timedelta(weeks=week - 1, days=day - fourth.isoweekday())
    if not 1 <= day <= 7 or int(found.strftime("%G")) != year:
        raise ValueError(
            f"Invalid week: {week}" if 1 <= day <= 7 else f"Invalid day: {day} (range is [1, 7])"
        )
    return found


@class_method_of(datetime)
def utcnow(kind: Any) -> datetime:
    return datetime.now(_UTC).replace(tzinfo=None)


@class_method_of(datetime)
def utcfromtimestamp(kind: Any, seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, _UTC).replace(tzinfo=None)


@method_of(date, datetime)
def ctime(day: date) -> str:
    return f"{day:%a %b} {day.day:2} {day:%H:%M:%S %Y}"


@method_of(date, datetime)
def timetuple(day: date) -> Any:
    return time.strptime(f"{day.year:04} {day:%m %d %H %M %S}", "%Y %m %d %H %M %S")
