"""Where the table is among a file's lines: below titles, above footnotes."""

import re
from dataclasses import dataclass
from itertools import compress, count, dropwhile, islice, pairwise
from operator import attrgetter
from typing import Any

from codeact_app.builtin_tools.tables import dates, numbers
from codeact_app.builtin_tools.tables.grid import UNCOMPUTED, Grid, Line, check_cells
from codeact_app.columns import distinct
from codeact_app.monty.errors import ToolError

SAMPLE_LINES = 80
MISSING = {"", "-", "--", "–", "—", "n/a", "n.a.", "na", "#n/a", "null", "none", "nan", "\\n"}
REMARK = re.compile(
    r"[#*]|(source|notes?|generated|exported|printed|end of)\b|\(?\d+ (rows?|records?)"
    r"|[※＊]|(備註|备注|備考|註|注|說明|说明)[:：\d]|共 ?\d+ ?[筆笔件条]|列印|打印|製表|制表",
    re.I,
)


@dataclass
class Layout:
    names: list[str]
    rows: list[Line]  # Each as wide as `names`.
    left_out: list[Line]
    header: Line
    positions: list[int]  # Where each named column is among a line's cells.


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
    lines, other_tables = _one_table(lines, header_row)
    shape = Shape(lines)
    if header_row is None:
        if (place := shape.header()) is None:
            first = next(line for line in shape.sample if shape.is_full(line))
            raise ToolError(
                f"Line {first.number} ({first}) looks like data, not column names. Pass header_row=0 "
                f"if the table has no header, or header_row={first.number} if this is it."
            )
        place = _above_names(lines, place) if len(shape.used) == 1 else place
    elif header_row:
        if (place := next((at for at, line in enumerate(lines) if line.number == header_row), None)) is None:
            raise ToolError(f"header_row is {header_row}, but that line is empty.")
    else:
        return arrange(Line(0, [], False), lines, [])
    header, left_out = lines[place], lines[:place]
    rows: list[Line] = []
    end = _end_of_data(lines, place + 1, shape)
    names, width = header.cells, len(header.cells)
    for line in lines[place + 1 : end]:
        if (cells := line.cells) == names and shape.typed:
            continue
        if rows and len(cells) == width > 1 and ((cells[0] and cells[1]) or cells.count("") < width - 1):
            rows.append(line)  # Nearly all lines.
        elif _is_heading(line, shape) or (not rows and _is_units(line, shape)):
            left_out.append(line)
        elif grid.separator and any(cells[width:]):
            raise ToolError(
                f"Line {line.number} ({line}) has more cells than the header on line {header.number}. "
                "Put quotes around cells that hold the separator, or set separator or header_row."
            )
        else:
            rows.append(line)
    return arrange(header, rows, sorted([*left_out, *lines[end:], *other_tables]))


def _one_table(lines: list[Line], header_row: int | None) -> tuple[list[Line], list[Line]]:
    """Of several tables with empty rows between them: the lines of the chosen one, and the rest."""
    gaps = [0, *compress(count(1), map(attrgetter("after_gap"), islice(lines, 1, None)))]
    headers: dict[int, Line] = {}  # By the place at which each table starts, with its title.
    for start, end in pairwise([*gaps, len(lines)]):
        header = _header_of_block(lines[start : min(end, start + 8)])
        if header and (not headers or header.cells != next(reversed(headers.values())).cells):
            headers[start] = header
    if len(headers) < 2 or header_row == 0:
        return lines, []
    if header_row is None:
        found = " and ".join(f"line {line.number} ({line})" for line in list(headers.values())[:5])
        first = next(iter(headers.values())).number
        raise ToolError(f"There are several tables, on {found}. Choose one, as in header_row={first}.")
    start = max((place for place in headers if lines[place].number <= header_row), default=0)
    end = min((place for place in headers if lines[place].number > header_row), default=len(lines))
    return lines[start:end], lines[:start] + lines[end:]


def _header_of_block(block: list[Line]) -> Line | None:
    """A line of names, below any title, if a column of numbers follows it."""
    header, *rows = list(dropwhile(lambda line: len(_filled(line)) < 2, block)) or block
    named = _filled(header)
    if any(is_value(header.cells[c]) or header.cells[c].lower() in MISSING for c in named):
        return None
    if len(rows) < (1 if len(named) > 2 else 2):  # "Report, Sales" above "Year, 2026" is a title.
        return None
    numeric = (c for c in named if all(c in _filled(row) and _is_number(row.cells[c]) for row in rows[:3]))
    return header if len(named) > 1 and next(numeric, None) is not None else None


def _is_number(cell: Any) -> bool:
    return isinstance(cell, int | float) or (isinstance(cell, str) and bool(numbers.readings(cell)))


def _above_names(lines: list[Line], place: int) -> int:
    """In a single column, the last name above the numbers may be a value, as in: size, S, M, L, 38."""
    top = place
    while top and not lines[top].after_gap and not REMARK.match(str(lines[top - 1])):
        top -= 1
    if top == place or (place - top > 1 and not any(" " in str(line) for line in lines[top : place + 1])):
        return top
    raise ToolError(
        f"Line {lines[top].number} ({lines[top]}) may be the header, or a title above line "
        f"{lines[place].number} ({lines[place]}). Pass header_row={lines[top].number} or "
        f"header_row={lines[place].number}."
    )


def arrange(header: Line, rows: list[Line], left_out: list[Line]) -> Layout:
    """Drops the columns that hold nothing at all, and names the nameless."""
    table = [line.cells for line in (header, *rows)]
    widths = set(map(len, table))
    width = max(widths)
    check_cells(width * len(rows))
    if len(widths) > 1:
        table = [cells + [""] * (width - len(cells)) for cells in table]
    kept = [column for column in range(width) if any(cells[column] != "" for cells in table)]
    if len(kept) < width:
        table = [[cells[column] for column in kept] for cells in table]
    names = [" ".join(str(cell).split()) or f"column_{number}" for number, cell in enumerate(table[0], 1)]
    if widths != {len(kept)}:
        rows = [Line(line.number, cells, line.after_gap) for line, cells in zip(rows, table[1:], strict=True)]
    return Layout(distinct(names), rows, left_out, header, kept)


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
    typed = shape.typed if len(shape.used) > 1 else set()  # A single column may mix names and numbers.
    return all(
        not is_value(cell) and (column in typed or cell[0] + cell[-1] in ("()", "[]"))
        for column, cell in cells.items()
    )


def _end_of_data(lines: list[Line], start: int, shape: Shape) -> int:
    end = place = len(lines)
    while place > start and (column := _lone_text(line := lines[place - 1], shape)) is not None:
        place -= 1
        if line.after_gap or REMARK.match(line.cells[column]):
            end = place
    return end
