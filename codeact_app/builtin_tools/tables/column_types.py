"""Gives each column one type. A spelling with two readings is settled by its neighbours, or refused."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from functools import cached_property
from itertools import chain, islice
from typing import Any

from codeact_app.builtin_tools.tables import dates, numbers
from codeact_app.builtin_tools.tables.grid import Line
from codeact_app.builtin_tools.tables.layout import MISSING
from codeact_app.builtin_tools.tables.options import Options
from codeact_app.monty.errors import ToolError

_NAMES_A_DATE = re.compile(r"(?i:(.*[ _])?(date|fecha)|.*datum)|.*[a-z]Date|.*(日期|日付|年月日|날짜|일자)")
_SHORT = max(map(len, MISSING))
_BOOLEANS = {"true": True, "false": False, "wahr": True, "falsch": False}


@dataclass(frozen=True)
class Notation:
    kind: str
    option: str  # The argument of read_table that settles it.
    native: tuple[type, ...]
    readings: Callable[[str], Mapping[str, Any]]
    # Of a column's distinct texts, those that must be looked at to know them all.
    examples: Callable[[list[str]], list[str]] = list


NUMBER = Notation(
    "number", "decimal_mark", (int, float, Decimal), numbers.readings, numbers.one_of_each_shape
)
DATE = Notation("date", "date_order", (date, datetime), dates.readings, dates.examples)
BOOLEAN = Notation(
    "boolean", "", (bool,), lambda text: {"": _BOOLEANS[text.lower()]} if text.lower() in _BOOLEANS else {}
)


@dataclass
class Column:
    name: str
    cells: Sequence[Any]
    lines: Sequence[Line] = ()  # Where the first cells stand, for messages.
    notation: Notation | None = None
    texts: list[str] = field(default_factory=list)  # The distinct ones that hold a value.
    readings: dict[str, Mapping[str, Any]] = field(default_factory=dict)  # For each of their examples.
    values: list[Any] = field(default_factory=list)
    unit: str = ""
    note: str = ""

    @property
    def kind(self) -> str:
        return self.notation.kind if self.notation else "text"

    @cached_property
    def distinct(self) -> list[Any]:
        """Most columns repeat themselves, so what can be is done once for each of these."""
        return list(dict.fromkeys(self.cells))

    @cached_property
    def natives(self) -> set[type]:
        """The types of the cells that are not text."""
        kinds = set(map(type, self.distinct)) - {str}
        return kinds and set(map(type, self.cells)) - {str}  # 1, 1.0 and True are not distinct.

    @cached_property
    def written(self) -> list[str]:
        return [cell for cell in self.distinct if type(cell) is str] if self.natives else self.distinct

    def classify(self, notations: list[Notation]) -> None:
        present = (cell for cell in self.cells if not isinstance(cell, str) or cell.lower() not in MISSING)
        first = list(islice(present, 20))
        # Most text columns show at once that they are of no other kind.
        if not (likely := [each for each in notations if any(_fits(cell, each) for cell in first)]):
            return None
        self.texts = [text for text in self.written if len(text) > _SHORT or text.lower() not in MISSING]
        for notation in likely:
            readings = {text: notation.readings(text) for text in notation.examples(self.texts)}
            if all(readings.values()) and self.natives.issubset(notation.native):
                return self._accept(notation, readings)
            self._note_misfits(notation)
        return None

    def conventions(self) -> set[str] | None:
        """The decimal marks or date orders that fit every cell. None if the column gives no sign."""
        ways = set(map(frozenset, self.readings.values()))
        return set(frozenset.intersection(*ways)) if ways else None

    def convert(self, chosen: str | None, likely: set[str], decimals: bool) -> None:
        if self.notation is None:
            self.values = self._as_text()
            return
        own = self.conventions() or set()
        wanted = {chosen} if chosen and (chosen in own or not own) else (own & likely or own)
        settled = {text: self._settle(text, self.readings[text], wanted) for text in self.readings}
        if self.notation is NUMBER:
            self.values = self._numbers(settled, wanted, decimals)
            return
        if len(settled) < len(self.texts):  # See `dates.examples`.
            settled = dict(zip(self.texts, map(datetime.fromisoformat, self.texts), strict=True))
        if self.natives:
            self.values = _one_kind([settled.get(cell) if type(cell) is str else cell for cell in self.cells])
        else:
            self.values = self._spread(_one_kind(list(settled.values())))

    def _spread(self, values: list[Any]) -> list[Any]:
        """From the value of each of `texts` to that of each cell."""
        if len(values) == len(self.cells):
            return values
        return list(map(dict(zip(self.texts, values, strict=True)).get, self.cells))

    def _as_text(self) -> list[str | None]:
        """Equal texts become one object, which is sent to the server only once."""
        texts: dict[str, str | None] = {"": None}
        written = list(map(str, self.cells)) if self.natives else self.cells
        return list(map(texts.setdefault, written, written))

    def _numbers(self, examples: dict[str, Any], wanted: set[str], decimals: bool) -> list[Any]:
        is_whole = self.natives | set(map(type, examples.values())) <= {int}
        number: Any = int if is_whole else Decimal if decimals else float
        plain = numbers.plain_spellings(self.texts, examples) or [
            str(self._settle(text, numbers.readings(text), wanted)) for text in self.texts
        ]
        if not self.natives:
            return self._spread(list(map(number, plain)))
        value_of = dict(zip(self.texts, map(number, plain), strict=True))
        return [
            value_of.get(cell) if type(cell) is str else cell if type(cell) is number else number(str(cell))
            for cell in self.cells
        ]

    def _accept(self, notation: Notation, readings: dict[str, Mapping[str, Any]]) -> None:
        units = sorted({numbers.unit(text) for text in readings} - {""}) if notation is NUMBER else []
        if len(units) > 1:
            self.note = f"{self.name} is kept as text: it mixes {' and '.join(units)}."
        else:
            self.notation, self.readings, self.unit, self.note = notation, readings, "".join(units), ""

    def _note_misfits(self, notation: Notation) -> None:
        fits = {text: _fits(text, notation) for text in self.texts}
        present = [cell for cell in self.cells if type(cell) is not str or cell in fits]
        misfits = [cell for cell in present if not (fits.get(cell) or type(cell) in notation.native)]
        if 2 * len(misfits) <= len(present) and not str(misfits[0]).isdigit():
            self.note = f"{self.name} is kept as text: {self._at(misfits[0])} is not a {notation.kind}."

    def _settle(self, text: str, readings: Mapping[str, Any], wanted: set[str]) -> Any:
        fitting = {way: value for way, value in readings.items() if way in wanted} or readings
        if len(set(fitting.values())) > 1:
            option = self.notation.option if self.notation else ""
            choices = " or ".join(f'{value} ({option}="{way}")' for way, value in fitting.items())
            raise ToolError(f"In the column {self.name}, {self._at(text)} may be {choices}. Say which.")
        return next(iter(fitting.values()))

    def _at(self, cell: Any) -> str:
        place = self.cells.index(cell)
        return repr(str(cell)[:60]) + (f" on {self.lines[place].place}" if place < len(self.lines) else "")


def columns_of(names: list[str], rows: list[Line]) -> list[Column]:
    cells = list(chain.from_iterable([row.cells for row in rows]))  # Several times as quick as `zip`.
    return [Column(name, cells[place :: len(names)], rows) for place, name in enumerate(names)]


def settle(columns: list[Column], options: Options, comma_separated: bool) -> None:
    """Gives each column its kind and its values."""
    names = [column.name for column in columns]
    if unknown := [name for name in options.text_columns if name not in names]:
        raise ToolError(f"text_columns names {unknown[0]!r}, but the columns are {names}.")
    notations = [NUMBER, BOOLEAN] if options.date_order == "text" else [NUMBER, DATE, BOOLEAN]
    for place, column in enumerate(columns):
        if column.name in options.text_columns:
            continue
        is_dated = DATE in notations and _NAMES_A_DATE.fullmatch(column.name)
        if is_dated and (days := dates.from_numbers(column.distinct)):
            columns[place] = Column(column.name, list(map(days.__getitem__, column.cells)), column.lines)
        columns[place].classify(notations)
    likely: dict[Notation | None, set[str]] = {each: _agreed_on(columns, each) for each in (NUMBER, DATE)}
    # Between commas, a bare 1.234 is what programs write. A quoted "1,234" could still be either.
    amounts = (text for column in columns if column.notation is NUMBER for text in column.readings)
    if comma_separated and not any("," in text for text in amounts):
        likely[NUMBER] = {"."}
    chosen: dict[Notation | None, str | None] = {NUMBER: options.decimal_mark, DATE: options.date_order}
    for column in columns:
        column.convert(chosen.get(column.notation), likely.get(column.notation, set()), options.decimals)


def _agreed_on(columns: list[Column], notation: Notation) -> set[str]:
    """The conventions that fit all of the file's columns of one kind."""
    signs = [found for column in columns if column.notation is notation and (found := column.conventions())]
    return set.intersection(*signs) if signs else set()


def _fits(cell: Any, notation: Notation) -> bool:
    return bool(notation.readings(cell)) if isinstance(cell, str) else type(cell) in notation.native


def _one_kind(values: list[Any]) -> list[Any]:
    """Dates, unless one of them has a time of day."""
    if datetime not in set(map(type, values)):
        return values
    if all(value.timetz() == time() for value in values if type(value) is datetime):
        return [value.date() if type(value) is datetime else value for value in values]
    return [datetime.combine(value, time()) if type(value) is date else value for value in values]
