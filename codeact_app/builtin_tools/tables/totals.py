"""Finds the rows that add up other rows, which would otherwise be counted twice."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from typing import Any

from codeact_app.builtin_tools.tables import numbers
from codeact_app.builtin_tools.tables.column_types import Column
from codeact_app.builtin_tools.tables.grid import UNCOMPUTED, Line
from codeact_app.builtin_tools.tables.layout import MISSING
from codeact_app.monty.errors import ToolError

_WORD = (
    r"(?:grand |sub-? ?)?(?:totals?|totaal|totale|sum|summa|suma|somme)"
    r"|(?:gesamt|zwischen)?summe|(?:ins)?gesamt|(?:gesamt|teil)?ergebnis|eindtotaal|overall"
)
_EASTERN_WORD = "[合總総总小累][計计]|總金額|总金额|[합총소]계"  # Not set off by spaces.
WORDS = f"{_WORD}|{_EASTERN_WORD}"
_AVERAGE = re.compile(r"(?:average|avg\.?|mean|mittelwert|durchschnitt|moyenne|promedio|gemiddelde):?", re.I)
_ONLY_LABEL = re.compile(rf"(?:{WORDS})[:：]?", re.I)
_LABEL = re.compile(
    rf"(?:{_WORD})\b.*|(?:{_EASTERN_WORD})\b.*|.*(?:\b(?:{_WORD})|{_EASTERN_WORD})[:：]?", re.I
)
# Each of the words holds one of these, and a search for them is far quicker than the patterns.
STEMS = ("tota", "sum", "somme", "gesamt", "ergebnis", "overall", "計", "计", "總金額", "总金额", "계")
INITIALS = "egiostz"  # Each of the words in Latin letters starts with one of these.


def split(rows: list[Line], columns: list[Column], trust_labels: bool) -> tuple[list[Line], list[Line]]:
    """Data and totals. A label alone does not make a total: Total is also a company."""
    data: list[Line] = []
    totals: list[Line] = []
    sums, section = _Sums(), 0

    def is_labelled_total(row: Line, label: str) -> bool:
        lacks_details, plain = _lacks_details(row, data[-1]), bool(_ONLY_LABEL.fullmatch(label))
        if trust_labels or (plain and lacks_details):
            return True
        if _has_details(row):
            return plain and sums.match(row, data, min(section, len(data) - 2))
        # Matching one row above proves little, unless the label speaks of that row.
        is_clear = plain or lacks_details or _ONLY_LABEL.sub("", label).strip() in data[-1].cells
        if UNCOMPUTED in row.cells or sums.match(
            row, data, section if is_clear else min(section, len(data) - 2)
        ):
            return True
        if plain and row is rows[-1] and any(map(_amounts, row.cells)):
            raise ToolError(
                f"Line {row.number} ({row}) is labelled as a total, but is not the sum of the rows above. "
                'Pass totals="drop" to leave it out, or totals="keep" if it is data.'
            )
        return False

    def is_bare_total(row: Line) -> bool:
        if row is not rows[-1] or len(data) < 2 or not has_only_amounts(row, data[-1]):
            return False
        return UNCOMPUTED in row.cells or sums.match(row, data, 0)

    def is_average(row: Line) -> bool:
        """Only last or under a total: Average is also a rating."""
        if len(data) < 2 or not (row is rows[-1] or section == len(data)):
            return False
        label = str(next(cell for cell in row.cells if cell != ""))
        return bool(_AVERAGE.fullmatch(label)) and _sums_up(row, data, averaged=True)

    doubtful = sorted({*may_be_labelled(columns), len(rows) - 1})
    while (place := len(data) + len(totals)) < len(rows):
        if section < len(data):  # The row under a total is always looked at: it may be an average.
            data += rows[place : doubtful[bisect_left(doubtful, place)]]
        row = rows[len(data) + len(totals)]
        is_total = is_labelled_total(row, label) if data and (label := _label(row)) else is_bare_total(row)
        if is_total or is_average(row):
            totals.append(row)
            section = len(data)
        else:
            data.append(row)
    if (
        len(data) > 2
        and _ONLY_LABEL.fullmatch(_label(data[0]))
        and (trust_labels or _sums_up(data[0], data[1:]))
    ):
        totals.insert(0, data.pop(0))
    return data, totals


def may_be_labelled(columns: list[Column]) -> Iterator[int]:
    """The places of the rows that need a closer look."""
    is_past_first = False  # Of each row's filled cells. Only the first may say more than Total.
    for column in columns:
        joined = " ".join(column.written).lower()
        stems = [stem for stem in STEMS if stem in joined]
        if labels := {text for stem in stems for text in column.written if stem in text.lower()}:
            labels = set(filter(_ONLY_LABEL.fullmatch, labels)) if is_past_first else labels
            yield from (place for place, cell in enumerate(column.cells) if cell in labels)
        is_past_first = is_past_first or "" not in column.distinct


def is_total_at_a_glance(row: Line, above: Line, trust_labels: bool) -> bool:
    """For a file that is too large to add up first. Raises where only the sum could tell."""
    label = _label(row)
    is_plain = bool(_ONLY_LABEL.fullmatch(label))
    if label and (trust_labels or (is_plain and not _has_details(row))):
        return True
    if is_plain or (label and _lacks_details(row, above)):
        raise may_be_a_total(row)
    return False


def may_be_a_total(row: Line) -> ToolError:
    return ToolError(
        f'The line ({row}) may be a total. Pass totals="drop" to leave out such lines, or totals="keep".'
    )


def has_only_amounts(row: Line, above: Line) -> bool:
    return _lacks_details(row, above) and all(c in ("", UNCOMPUTED) or _amounts(c) for c in row.cells)


def suspects(data: list[Line]) -> list[Line]:
    """A first or last row that adds up the others under a name that is no known label. It may be chance."""
    if len(data) < 4:
        return []
    return [row for row, others in ((data[0], data[1:]), (data[-1], data[:-1])) if _sums_up(row, others)]


def _sums_up(row: Line, others: list[Line], averaged: bool = False) -> bool:
    """Whether it has amounts and no details, and each amount is the sum, or rounded mean, of its column."""

    def fits(column: int, mark: str, amount: float) -> bool:
        counts = Counter(line.cells[column] for line in others)
        found = [(each[mark], count) for cell, count in counts.items() if mark in (each := _amounts(cell))]
        total = sum(value * count for value, count in found)
        if not averaged:
            return math.isclose(amount, total, rel_tol=1e-6)
        mean = total / (sum(count for _, count in found) or math.nan)
        return any(math.isclose(amount, round(mean, digits)) for digits in range(12))

    amounts = {column: readings for column, cell in enumerate(row.cells) if (readings := _amounts(cell))}
    if _has_details(row) or not any(any(readings.values()) for readings in amounts.values()):
        return False
    return all(any(fits(column, *each) for each in readings.items()) for column, readings in amounts.items())


def _label(row: Line) -> str:
    """A first cell such as North Total, or just Total in one of the next."""
    first, *following = [str(cell)[:60] for cell in row.cells if cell != ""][:3]
    return first if _LABEL.fullmatch(first) else next(filter(_ONLY_LABEL.fullmatch, following), "")


def _amounts(cell: Any) -> dict[str, Any]:
    if isinstance(cell, str):
        return {mark: float(amount) for mark, amount in numbers.readings(cell).items()}
    return dict.fromkeys(".,", cell) if type(cell) in (int, float) else {}


def _has_details(row: Line) -> bool:
    """Whether it names more than its label."""
    return sum(c != UNCOMPUTED and str(c).lower() not in MISSING and not _amounts(c) for c in row.cells) > 1


def _lacks_details(row: Line, above: Line) -> bool:
    """Whether it is blank where the row above has a name or a date."""
    pairs = zip(row.cells, above.cells, strict=True)
    return not _has_details(row) and any(
        c == "" and other != "" and not _amounts(other) for c, other in pairs
    )


class _Sums:
    """Running sums of each column under each decimal mark, worked out only as far as they are asked for."""

    def __init__(self) -> None:
        self.running: dict[tuple[int, str], list[float]] = {}

    def match(self, row: Line, data: list[Line], section: int) -> bool:
        """Whether an amount in the row is the sum of all the data, or of the data from `section` on."""
        for column, cell in enumerate(row.cells):
            for mark, amount in _amounts(cell).items():
                running = self.running.setdefault((column, mark), [0.0])
                for line in data[len(running) - 1 :]:
                    running.append(running[-1] + _amounts(line.cells[column]).get(mark, 0))
                sums = (running[-1] - running[start] for start in (0, section) if section >= 0)
                if amount and any(math.isclose(amount, total, rel_tol=1e-4) for total in sums):
                    return True
        return False
