"""Where the table is among a file's lines: below titles, above footnotes."""

import re
from dataclasses import dataclass
from typing import Any

from codeact_app.builtin_tools.tables import dates, numbers
from codeact_app.builtin_tools.tables.grid import MAX_CELLS, UNCOMPUTED, Grid, Line, too_many_cells
from codeact_app.columns import distinct
from codeact_app.monty.errors import ToolError

SAMPLE_LINES = 80
MISSING = {"", "-", "--", "–", "—", "n/a", "n.a.", "na", "#n/a", "null", "none", "nan", "\\n"}
_REMARK = re.compile(
    r"[#*]|(source|notes?|generated|exported|printed|end of)\b|\(?\d+ (rows?|records?)", re.I
)


@dataclass
class Layout:
    names: list[str]
    rows: list[Line]  # Each as wide as `names`.
    left_out: list[Line]


def is_value(cell: Any) -> bool:
    """A number or a date, as opposed to a name."""
    if not isinstance(cell, str) or cell.isdigit() or cell == UNCOMPUTED:
        return True
    return bool(numbers.readings(cell) or dates.readings(cell))


def _filled(line: Line) -> set[int]:
    return {column for column, cell in enumerate(line.cells) if cell != ""}


class Shape:
    """What the lower half of the first lines looks like, where any title has ended."""

    def __init__(self, lines: list[Line]) -> None:
        self.sample = lines[:SAMPLE_LINES]
        wide = [line for line in self.sample if len(_filled(line)) > 1] or self.sample
        self.body = wide[len(wide) // 2 :]
        columns: dict[int, list[Any]] = {}
        for line in self.body:
            for column in _filled(line):
                columns.setdefault(column, []).append(line.cells[column])
        self.used = {column for column, cells in columns.items() if 2 * len(cells) >= len(self.body)}
        self.typed = {c for c in self.used if 2 * sum(map(is_value, columns[c])) >= len(columns[c])}

    def is_full(self, line: Line) -> bool:
        missing = self.used - _filled(line)
        return 3 * len(missing) <= len(self.used) or missing == {min(self.used)}  # A corner may be blank.

    def is_data(self, line: Line) -> bool:
        return any(is_value(line.cells[column]) for column in self.typed & _filled(line))

    def header(self) -> int | None:
        """The header's place among the lines. None if the table seems to start with data."""
        full = [place for place, line in enumerate(self.sample) if self.is_full(line)]
        if not self.typed or not full:
            return next(iter(full), 0)
        best, most = None, 0
        for place in full:
            line = self.sample[place]
            if self.is_data(line):
                if best is not None and (most == len(self.used) > 2 or not self._is_preamble(place)):
                    break
                if best is None and not self._is_preamble(place):
                    return place if self._names_periods(line) else None
                continue
            named = sum(
                str(line.cells[column]).lower() not in MISSING for column in self.used & _filled(line)
            )
            # "Report, Sales" is as wide as a narrow table, whose real header follows a gap.
            if named > most or (named == most and (line.after_gap or len(self.used) == 1)):
                best, most = place, named
        return best

    def _is_preamble(self, place: int) -> bool:
        """Lines such as "Printed, 2026-01-05" above a header that is set off or wider."""
        width = len(_filled(self.sample[place]))
        for line in self.sample[place + 1 : place + 8]:
            filled = _filled(line)
            words = all(str(line.cells[column]).lower() not in MISSING for column in filled)
            if filled >= self.used and words and not self.is_data(line):
                follows = line is not self.sample[-1] and line not in self.body
                return follows and (line.after_gap or len(filled) > width)
        return False

    def _names_periods(self, line: Line) -> bool:
        """Whether a line's values are years or dates that head columns of amounts."""
        cells = {c: str(line.cells[c]) for c in self.typed & _filled(line) if is_value(line.cells[c])}

        def is_period(cell: Any) -> bool:
            return bool(re.fullmatch(r"(19|20)\d\d", str(cell)) or dates.readings(str(cell)))

        below = [row.cells[column] for row in self.body for column in cells.keys() & _filled(row)]
        return all(map(is_period, cells.values())) and not all(map(is_period, below))


def find(grid: Grid, header_row: int | None) -> Layout:
    if not (lines := grid.lines):
        raise ToolError("The file is empty.")
    shape = Shape(lines)
    if header_row is None:
        if (place := shape.header()) is None:
            first = next(line for line in shape.sample if shape.is_full(line))
            raise ToolError(
                f"Line {first.number} ({first}) looks like data, not column names. Pass header_row=0 "
                f"if the table has no header, or header_row={first.number} if this is it."
            )
    elif header_row:
        if (place := next((at for at, line in enumerate(lines) if line.number == header_row), None)) is None:
            raise ToolError(f"header_row is {header_row}, but that line is empty.")
    else:
        return arrange(Line(0, [], False), lines, [])
    header, left_out = lines[place], lines[:place]
    rows: list[Line] = []
    end = _end_of_data(lines, place + 1, shape)
    for line in lines[place + 1 : end]:
        if line.cells == header.cells and shape.typed:
            continue
        if _is_heading(line, shape) or (not rows and _is_units(line, shape)):
            left_out.append(line)
        elif grid.separator and any(line.cells[len(header.cells) :]):
            raise ToolError(
                f"Line {line.number} ({line}) has more cells than the header on line {header.number}. "
                "Put quotes around cells that hold the separator, or set separator or header_row."
            )
        else:
            rows.append(line)
    return arrange(header, rows, left_out + lines[end:])


def arrange(header: Line, rows: list[Line], left_out: list[Line]) -> Layout:
    """Drops the columns that hold nothing at all, and names the nameless."""
    width = max(len(line.cells) for line in (header, *rows))
    if width * len(rows) > MAX_CELLS:
        raise too_many_cells()
    table = [line.cells + [""] * (width - len(line.cells)) for line in (header, *rows)]
    kept = [column for column in range(width) if any(cells[column] != "" for cells in table)]
    if len(kept) < width:
        table = [[cells[column] for column in kept] for cells in table]
    names = [" ".join(str(cell).split()) or f"column_{number}" for number, cell in enumerate(table[0], 1)]
    rows = [Line(line.number, cells, line.after_gap) for line, cells in zip(rows, table[1:], strict=True)]
    return Layout(distinct(names), rows, left_out)


def _lone_text(line: Line, shape: Shape) -> int | None:
    """The column of a line's only cell, if the table is wider and that cell is text."""
    if len(shape.used) < 2 or len(line.cells) - line.cells.count("") != 1:
        return None
    (column,) = _filled(line)
    return None if is_value(line.cells[column]) or column > min(shape.used) else column


def _is_heading(line: Line, shape: Shape) -> bool:
    column = _lone_text(line, shape)
    return column is not None and (column in shape.typed or line.cells[column].startswith("# "))


def _is_units(line: Line, shape: Shape) -> bool:
    cells = {column: str(cell) for column, cell in enumerate(line.cells) if str(cell).lower() not in MISSING}
    return all(
        not is_value(cell) and (column in shape.typed or cell[0] + cell[-1] in ("()", "[]"))
        for column, cell in cells.items()
    )


def _end_of_data(lines: list[Line], start: int, shape: Shape) -> int:
    end = place = len(lines)
    while place > start and (column := _lone_text(line := lines[place - 1], shape)) is not None:
        place -= 1
        if line.after_gap or _REMARK.match(line.cells[column]):
            end = place
    return end
