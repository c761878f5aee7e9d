"""Finds the rows that add up other rows, which would otherwise be counted twice."""

import math
import re
from typing import Any

from codeact_app.builtin_tools.tables import numbers
from codeact_app.builtin_tools.tables.grid import Line
from codeact_app.builtin_tools.tables.layout import MISSING
from codeact_app.builtin_tools.tables.xlsx import UNCOMPUTED
from codeact_app.monty.errors import ToolError

_WORD = r"(?:grand |sub-? ?)?(?:totals?|totaal|totale|sum|summa|suma|somme)|(?:gesamt|zwischen)?summe|(?:ins)?gesamt"
_ONLY_LABEL = re.compile(rf"(?:{_WORD}):?", re.I)
_LABEL = re.compile(rf"(?:{_WORD})\b.*|.*\b(?:{_WORD}):?", re.I)


def split(rows: list[Line], trust_labels: bool) -> tuple[list[Line], list[Line]]:
    """Data and totals. A label alone does not make a total: Total is also a company, and a kind of eclipse."""
    data: list[Line] = []
    totals: list[Line] = []
    sums, section = _Sums(), 0
    for row in rows:
        first = next((cell for cell in row.cells if cell != ""), "")
        label = first if isinstance(first, str) and len(first) < 60 and _LABEL.fullmatch(first) else ""
        is_last = row is rows[-1]
        if data and (label or is_last):
            lacks_details = _lacks_details(row, data[-1])
            if label:
                plain = bool(_ONLY_LABEL.fullmatch(label))
                is_total = trust_labels or (plain and lacks_details) or UNCOMPUTED in row.cells
                if not is_total and (lacks_details or not _has_details(row)):
                    is_total = sums.match(
                        row, data, section if plain or lacks_details else min(section, len(data) - 2)
                    )
                    if not is_total and plain and is_last and any(map(_amounts, row.cells)):
                        raise ToolError(
                            f"Line {row.number} ({row}) is labelled as a total, but is not the sum of the rows "
                            'above. Pass totals="drop" to leave it out, or totals="keep" if it is data.'
                        )
            else:
                bare = lacks_details and all(cell in ("", UNCOMPUTED) or _amounts(cell) for cell in row.cells)
                is_total = bare and len(data) > 1 and (UNCOMPUTED in row.cells or sums.match(row, data, 0))
            if is_total:
                totals.append(row)
                section = len(data)
                continue
        data.append(row)
    return data, totals


def _amounts(cell: Any) -> dict[str, Any]:
    if isinstance(cell, str):
        return numbers.readings(cell)
    return dict.fromkeys(".,", cell) if type(cell) in (int, float) else {}


def _has_details(row: Line) -> bool:
    """Whether it names more than its label."""
    return sum(str(cell).lower() not in MISSING and not _amounts(cell) for cell in row.cells) > 1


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
