"""Dates as people write them."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any

from codeact_app.builtin_tools.tables.numbers import one_of_each_shape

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
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:\d\d)?)?", re.ASCII)
# The year before each era's first. Taiwan's banks write years such as 115 with no name.
_ERAS = {"": 0, "民國": 1911, "民国": 1911, "令和": 2018, "r": 2018, "平成": 1988, "h": 1988, "昭和": 1925}
_YEAR_FIRST = re.compile(
    rf"(?:中華|西元|公元)?({'|'.join(_ERAS)}) ?(\d{{1,4}}|元) ?([年년./-])"
    r" ?(\d\d?) ?[月월./-] ?(\d\d?) ?[日일號号.]?"
)
_EASTERN_WEEKDAY = re.compile(r" ?(?:\((?:星期|週|周)?.(?:曜日?)?\)|(?:星期|週|周).|.曜日)")
_EASTERN_CLOCK = re.compile(
    r"(?<=[日일 ]) ?(上午|午前|오전|下午|午後|오후)? ?(\d\d?)[:時时點点시] ?(\d\d?)"
    r"(?:[:分분] ?(\d\d?)[秒초]?|[分분])?$"
)
_HALVES: dict[str | None, str] = {
    None: "",
    **dict.fromkeys(("上午", "午前", "오전"), "am"),
    **dict.fromkeys(("下午", "午後", "오후"), "pm"),
}
ORDERS = ("DMY", "MDY", "YMD")


def readings(text: str) -> dict[str, date]:
    """The text's value for each order of day, month and year that fits it."""
    if not 6 <= len(text) <= 50:
        return {}
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            return dict.fromkeys(ORDERS, (date if len(text) == 10 else datetime).fromisoformat(text))
    if not text.isascii():
        text = _EASTERN_WEEKDAY.sub(" ", unicodedata.normalize("NFKC", text)).strip()
        text = _EASTERN_CLOCK.sub(lambda at: f" {at[2]}:{at[3]:0>2}:{at[4] or 0:0>2}{_HALVES[at[1]]}", text)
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


def examples(texts: list[str]) -> list[str]:
    """If all are dates in ISO's spelling, which has one reading, the first stands for the rest."""
    with suppress(ValueError):
        if all(map(_ISO.fullmatch, one_of_each_shape(texts))) and all(map(datetime.fromisoformat, texts)):
            return texts[:1]
    return texts


def from_numbers(cells: Sequence[Any]) -> dict[Any, Any] | None:
    """Each cell's date, if all are a spreadsheet's day counts (46027) or written as 20260105 or 1150105."""

    def day(text: str) -> date:
        if re.fullmatch(r"(19|20)\d{6}", text):
            return date.fromisoformat(text)
        if re.fullmatch(r"1[0-3]\d{5}", text):
            return date(int(text[:3]) + _ERAS["民國"], int(text[3:5]), int(text[5:]))
        if not re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", text):
            raise ValueError(text)
        return datetime(1899, 12, 30) + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))

    try:
        days = {c: c if c == "" or isinstance(c, date) else day(str(c)) for c in cells}
    except ValueError:
        return None
    return days if list(days.values()) != cells else None


def _eastern_year(match: re.Match[str]) -> int | None:
    """None where the text may as well be in another order, or no date at all."""
    era, written, mark, month, day = match.groups()
    year = 1 if written == "元" else int(written)
    if era:
        return _ERAS[era] + year if len(written) < 4 else None
    if len(written) == 3 and 100 <= year < 140 and (mark in "年/" or len(month + day) == 4):
        return _ERAS["民國"] + year
    return year if len(written) == 4 and not match[0][-1].isdigit() else None


def _days(text: str) -> dict[str, date]:
    parts: dict[str, tuple[str, str | int, str]] = {}
    if (eastern := _YEAR_FIRST.fullmatch(text)) and (full_year := _eastern_year(eastern)):
        parts = dict.fromkeys(ORDERS, (str(full_year), eastern[4], eastern[5]))
    elif numeric := _NUMERIC.fullmatch(text):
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
