"""Gives each column one type. A spelling with two readings is settled by its neighbours, or refused."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time
from typing import Any

from codeact_app.builtin_tools.tables import dates, numbers
from codeact_app.builtin_tools.tables.layout import MISSING
from codeact_app.monty.errors import ToolError

_NAMES_A_DATE = re.compile(r"(?i:(.*[ _])?(date|fecha)|.*datum)|.*[a-z]Date")
_BOOLEANS = {"true": True, "false": False, "wahr": True, "falsch": False}


@dataclass(frozen=True)
class Notation:
    kind: str
    option: str  # The argument of read_table that settles it.
    native: tuple[type, ...]
    readings: Callable[[str], Mapping[str, Any]]


NUMBER = Notation("number", "decimal_mark", (int, float), numbers.readings)
DATE = Notation("date", "date_order", (date, datetime), dates.readings)
BOOLEAN = Notation(
    "boolean", "", (bool,), lambda text: {"": _BOOLEANS[text.lower()]} if text.lower() in _BOOLEANS else {}
)


@dataclass
class Column:
    name: str
    cells: list[Any]
    line_numbers: list[int]
    notation: Notation | None = None
    readings: dict[str, Mapping[str, Any]] = field(default_factory=dict)  # For each distinct text.
    unit: str = ""
    note: str = ""

    def classify(self, notations: list[Notation]) -> None:
        if DATE in notations and _NAMES_A_DATE.fullmatch(self.name):
            self.cells = dates.from_numbers(self.cells)
        present = [cell for cell in self.cells if not isinstance(cell, str) or cell.lower() not in MISSING]
        texts = dict.fromkeys(cell for cell in present if isinstance(cell, str))
        natives = {type(cell) for cell in present} - {str}
        for notation in notations if present else ():
            # Most text columns show at once that they are not of this kind.
            if not any(self._fits(cell, notation) for cell in present[:20]):
                continue
            readings = {text: notation.readings(text) for text in texts}
            if all(readings.values()) and natives.issubset(notation.native):
                return self._accept(notation, readings)
            misfits = [cell for cell in present if not (readings.get(cell) or type(cell) in notation.native)]
            if 2 * len(misfits) <= len(present) and not str(misfits[0]).isdigit():
                self.note = f"{self.name} is kept as text: {self._at(misfits[0])} is not a {notation.kind}."
        return None

    def _fits(self, cell: Any, notation: Notation) -> bool:
        return bool(notation.readings(cell)) if isinstance(cell, str) else type(cell) in notation.native

    def _accept(self, notation: Notation, readings: dict[str, Mapping[str, Any]]) -> None:
        units = sorted({numbers.unit(text) for text in readings} - {""}) if notation is NUMBER else []
        if len(units) > 1:
            self.note = f"{self.name} is kept as text: it mixes {' and '.join(units)}."
        else:
            self.notation, self.readings, self.unit = notation, readings, "".join(units)

    def conventions(self) -> set[str] | None:
        """The decimal marks or date orders that fit every cell. None if the column gives no sign."""
        return set.intersection(*map(set, self.readings.values())) if self.readings else None

    def values(self, chosen: str | None, likely: set[str]) -> list[Any]:
        if self.notation is None:
            return [None if cell == "" else str(cell) for cell in self.cells]
        own = self.conventions() or set()
        wanted = {chosen} if chosen and (chosen in own or not own) else (own & likely or own)
        settled = {text: self._settle(text, wanted) for text in self.readings}
        values = [settled.get(cell) if isinstance(cell, str) else cell for cell in self.cells]
        kinds = {type(value) for value in values}
        if float in kinds:
            return [None if value is None else float(value) for value in values]
        if datetime not in kinds:
            return values
        if all(value.timetz() == time() for value in values if type(value) is datetime):
            return [value.date() if type(value) is datetime else value for value in values]
        return [datetime.combine(value, time()) if type(value) is date else value for value in values]

    def _settle(self, text: str, wanted: set[str]) -> Any:
        readings = self.readings[text]
        fitting = {way: value for way, value in readings.items() if way in wanted} or readings
        if len(set(fitting.values())) > 1:
            option = self.notation.option if self.notation else ""
            choices = " or ".join(f'{value} ({option}="{way}")' for way, value in fitting.items())
            raise ToolError(f"In the column {self.name}, {self._at(text)} may be {choices}. Say which.")
        return next(iter(fitting.values()))

    def _at(self, cell: Any) -> str:
        return f"{str(cell)[:60]!r} on line {self.line_numbers[self.cells.index(cell)]}"


def likely_conventions(columns: list[Column], notation: Notation) -> set[str]:
    """What the file's columns of one kind agree on."""
    signs = [found for column in columns if column.notation is notation and (found := column.conventions())]
    return set.intersection(*signs) if signs else set()
