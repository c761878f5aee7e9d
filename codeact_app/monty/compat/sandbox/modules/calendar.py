from datetime import date
from typing import Any

MONDAY, TUESDAY, WEDNESDAY, THURSDAY, FRIDAY, SATURDAY, SUNDAY = range(7)
month_name = ["", *[f"{date(2001, number, 1):%B}" for number in range(1, 13)]]
month_abbr = [name[:3] for name in month_name]
day_name = [f"{date(2001, 1, number):%A}" for number in range(1, 8)]
day_abbr = [name[:3] for name in day_name]


def isleap(year: int) -> bool:
    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)


def weekday(year: int, month: int, day: int) -> int:
    return date(year, month, day).weekday()


def monthrange(year: int, month: int) -> Any:
    first = date(year, month, 1)
    return first.weekday(), 31 if month == 12 else (date(year, month + 1, 1) - first).days
