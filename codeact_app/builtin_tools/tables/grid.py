"""A file's cells before they are given a meaning."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from codeact_app.monty.errors import ToolError

MAX_CELLS = 2_000_000
UNCOMPUTED = "#UNCOMPUTED"  # Stands for a formula that was saved without its result.
# They would split one name into two that look the same.
_LOOKALIKES = {"\u00a0": " ", "\u202f": " ", "\ufeff": "", "\u200b": ""}


class Line(NamedTuple):
    number: int  # As an editor or a spreadsheet counts it. 0 if that is not known.
    cells: list[Any]  # An empty cell is "".
    after_gap: bool

    @property
    def place(self) -> str:
        return f"line {self.number}" if self.number else "a line"

    def __str__(self) -> str:
        return ", ".join(str(cell) for cell in self.cells if cell != "")[:120]


@dataclass
class Grid:
    lines: list[Line]
    separator: str = ""  # Empty for a workbook.
    sheet: str = ""
    sheets: list[str] = field(default_factory=list)
    has_uncomputed: bool = False
    is_records: bool = False  # The first line names the columns, and all others are data.


def tidy(cell: str) -> str:
    return one_spelling(cell).strip()


def one_spelling(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
        for lookalike, plain in _LOOKALIKES.items():
            text = text.replace(lookalike, plain)
    return text


def filled_lines(rows: Iterable[tuple[int, list[Any]]], limit: int | None = None) -> list[Line]:
    lines: list[Line] = []
    after_gap, new = False, tuple.__new__  # Twice as quick as Line().
    for number, cells in rows:
        if is_filled := any(cells) or cells.count("") < len(cells):
            lines.append(new(Line, (number, cells, after_gap)))
            if len(lines) == limit:
                break
        after_gap = not is_filled
    return lines


class TooManyCells(ToolError):
    pass


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise TooManyCells(
            f"The table has more than {MAX_CELLS:,} cells. Split the file, or use query_tables if it is CSV."
        )
