"""Dates as people write them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any

# English, German, French, Spanish and Dutch. Three or more first letters will do.
_MONTH_NAMES = (
    "january januar janvier enero januari",
    "february februar février febrero februari",
    "march märz mrz mars marzo maart mrt",
    "april avril abril",
    "may mai mayo mei",
    "june juni juin junio",
    "july juli juillet julio",
    "august août agosto augustus",
    "september septembre septiembre",
    "october oktober octobre octubre",
    "november novembre noviembre",
    "december dezember décembre diciembre",
)
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
}
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_CLOCK = re.compile(
    r"(?:,? (?:at )?|t)(\d\d?)(:\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?:([ap])\.?m\.?)?"
    r" ?(z|utc|gmt|[-+]\d\d:?(?:\d\d)?)?$"
)
_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d\d?)\2 ?(\d{1,4})")
_NAMED = re.compile(
    r"(?:(\d{1,4})(?:st|nd|rd|th|er|\.)?[-/ ]?(?:of |de )?([^\W\d]+)\.?"
    r"|([^\W\d]+)\.?[-/ ](\d\d?)(?:st|nd|rd|th)?(?=\D))"
    r",?[-/ ]?(?:de )?(\d{4}|\d\d)"
)
ORDERS = ("DMY", "MDY", "YMD")


def readings(text: str) -> dict[str, date]:
    """The text's value for each order of day, month and year that fits it."""
    if not 6 <= len(text) <= 50:
        return {}
    text = _WEEKDAY.sub("", " ".join(text.lower().split()))
    if not (clock := _CLOCK.search(text)):
        return _days(text)
    hour, rest, half, zone = clock.groups()
    hours = int(hour) % 12 + (12 if half == "p" else 0) if half else int(hour)
    try:
        at = time.fromisoformat(f"{hours:02}{rest}{'Z' if zone in ('z', 'utc', 'gmt') else zone or ''}")
    except ValueError:
        return {}
    return {order: datetime.combine(day, at) for order, day in _days(text[: clock.start()]).items()}


def from_numbers(cells: list[Any]) -> list[Any]:
    """Dates, if every cell is a spreadsheet's day count (46027) or written as 20260105. Else the cells."""

    def day(text: str) -> date:
        if re.fullmatch(r"(19|20)\d{6}", text):
            return date.fromisoformat(text)
        if not re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", text):
            raise ValueError(text)
        return datetime(1899, 12, 30) + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))

    try:
        return [cell if cell == "" or isinstance(cell, date) else day(str(cell)) for cell in cells]
    except ValueError:
        return cells


def _days(text: str) -> dict[str, date]:
    parts: dict[str, tuple[str, str | int, str]] = {}
    if numeric := _NUMERIC.fullmatch(text):
        first, mark, middle, last = numeric.groups()
        if len(first) == 4:
            parts = dict.fromkeys(ORDERS, (first, middle, last))
        elif mark != ".":
            parts = {"DMY": (last, middle, first), "MDY": (last, first, middle)}
            if mark == "-":
                parts["YMD"] = (first, middle, last)
        elif len(last) == 4 or len(text) == 8:  # 1.2.10 is a version. Dots are written day first.
            parts = {"MDY": (last, first, middle)} if int(middle) > 12 else {"DMY": (last, middle, first)}
    elif (named := _NAMED.fullmatch(text)) and (number := _MONTHS.get(named[2] or named[3])):
        day, year = named[1] or named[4], named[5]
        parts = dict.fromkeys(ORDERS, (day, number, year) if len(day) == 4 else (year, number, day))
    found = {}
    for order, (year, month, day) in parts.items():
        century = {4: 0, 2: 2000 if int(year) < 69 else 1900}.get(len(year))
        if century is not None:
            with suppress(ValueError):
                found[order] = date(century + int(year), int(month), int(day))
    return found
