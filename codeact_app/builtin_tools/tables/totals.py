"""Finds the rows that add up other rows, which would otherwise be counted twice."""

import math
import re
from typing import Any

from codeact_app.builtin_tools.tables import numbers
from codeact_app.builtin_tools.tables.grid import UNCOMPUTED, Line
from codeact_app.builtin_tools.tables.layout import MISSING
from codeact_app.monty.errors import ToolError

_WORD = (
    r"(?:grand |sub-? ?)?(?:totals?|totaal|totale|sum|summa|suma|somme)"
    r"|(?:gesamt|zwischen)?summe|(?:ins)?gesamt|(?:gesamt|teil)?ergebnis|eindtotaal|overall|合計|合计|総計|总计"
)
_AVERAGE = re.compile(r"(?:average|avg\.?|mean|mittelwert|durchschnitt|moyenne|promedio|gemiddelde):?", re.I)
_ONLY_LABEL = re.compile(rf"(?:{_WORD}):?", re.I)
_LABEL = re.compile(rf"(?:{_WORD})\b.*|.*\b(?:{_WORD}):?", re.I)


def split(rows: list[Line], trust_labels: bool) -> tuple[list[Line], list[Line]]:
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
        if row is not rows[-1] or len(data) < 2 or not _lacks_details(row, data[-1]):
            return False
        only_amounts = all(cell in ("", UNCOMPUTED) or _amounts(cell) for cell in row.cells)
        return only_amounts and (UNCOMPUTED in row.cells or sums.match(row, data, 0))

    def is_average(row: Line) -> bool:
        """Only last or under a total: Average is also a rating."""
        if len(data) < 2 or not (row is rows[-1] or section == len(data)):
            return False
        label = str(next(cell for cell in row.cells if cell != ""))
        return bool(_AVERAGE.fullmatch(label)) and _sums_up(row, data, averaged=True)

    for row in rows:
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


def suspects(data: list[Line]) -> list[Line]:
    """A first or last row that adds up the others under a name that is no known label. It may be chance."""
    if len(data) < 4:
        return []
    return [row for row, others in ((data[0], data[1:]), (data[-1], data[:-1])) if _sums_up(row, others)]


def _sums_up(row: Line, others: list[Line], averaged: bool = False) -> bool:
    """Whether it has amounts and no details, and each amount is the sum, or rounded mean, of its column."""

    def fits(column: int, mark: str, amount: float) -> bool:
        found = [each[mark] for line in others if mark in (each := _amounts(line.cells[column]))]
        if not averaged:
            return math.isclose(amount, sum(found), rel_tol=1e-6)
        return bool(found) and any(math.isclose(amount, round(sum(found) / len(found), n)) for n in range(12))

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
        return numbers.readings(cell)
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
