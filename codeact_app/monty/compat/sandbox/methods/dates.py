"""Of dates and times."""

import re
import time
from collections import namedtuple
from datetime import date, datetime, timedelta, timezone
from datetime import time as _Time
from typing import Any

from codeact_app.monty.compat.sandbox.attributes import class_method_of, method_of
from codeact_app.monty.compat.sandbox.bridge import replaces_montys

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


_CLOCK = r"(\d\d)(?:(:?)(\d\d)(?:\2(\d\d)(?:[.,](\d+))?)?)?"
_DAY = r"(\d{4})(-?)(?:(\d\d)\2(\d\d)|W(\d\d)(?:\2(\d))?)"


@replaces_montys
@class_method_of(date, datetime, _Time)
def fromisoformat(kind: Any, text: str) -> Any:
    """Monty's refuses `20260102` and a seventh decimal, and takes any long number for a timestamp."""
    if not isinstance(text, str):
        raise TypeError("fromisoformat: argument must be str")
    if text[4:5] == "-" and text[-1] != "z":
        try:
            return kind.fromisoformat(text)
        except ValueError:
            pass
    if kind is _Time:
        return _Time(*_time_of_day(text.removeprefix("T"), text))
    year, _, month, day, week, weekday, rest = _parts(
        _DAY + ("()" if kind is date else "(?:.(.+))?"), text, text
    )
    if week:
        found = fromisocalendar.function(date, int(year), int(week), int(weekday or 1))
        year, month, day = found.year, found.month, found.day
    return kind(int(year), int(month), int(day), *(_time_of_day(rest, text) if rest else ()))


def _time_of_day(part: str, text: str) -> list[Any]:
    clock, sign, offset = _parts(r"([^Z+-]+)(?:Z|([+-])(.+))?", part, text)
    zone = _UTC if part.endswith("Z") else None
    if sign:
        hours, minutes, seconds, _ = _clock(offset, text)
        zone = timezone(timedelta(seconds=int(sign + "1") * (hours * 3600 + minutes * 60 + seconds)))
    return [*_clock(clock, text), zone]


def _clock(part: str, text: str) -> list[int]:
    hour, _, minute, second, decimals = _parts(_CLOCK, part, text)
    return [int(hour), int(minute or 0), int(second or 0), int((decimals or "").ljust(6, "0")[:6])]


def _parts(pattern: str, part: str, text: str) -> Any:
    if not (match := re.fullmatch(pattern, part)):
        raise ValueError(f"Invalid isoformat string: {text!r}")
    return match.groups()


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
