"""The cells of CSV and its relatives."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import repeat

from codeact_app.builtin_tools.tables.grid import (
    Grid,
    Line,
    check_cells,
    filled_lines,
    one_spelling,
)
from codeact_app.builtin_tools.tables.layout import SAMPLE_LINES, is_value
from codeact_app.monty.errors import ToolError

SEPARATORS = "\t;|,"  # Least likely to be part of a value first.
ONE_COLUMN = "\x1f"
_RARE_SPACES = "".join(c for c in map(chr, range(0x3001)) if c.isspace() and c not in " \r\n")
_LEFT_UNSPLIT = re.compile(r"[\t;|]|,(?! )")


def read(text: str, separator: str | None, limit: int | None = None) -> Grid:
    """With a limit, the text may be just the start of a file."""
    if hint := re.match(r'"?sep=(.)"?[,;]*(?=[\r\n])', text):  # Excel's way of naming the separator.
        text, separator = text[hint.end() :], separator or hint[1]
    text = one_spelling(text.rstrip("\x1a"))
    separator = separator or _separator(text[:100_000])
    rows = _rows(text, separator, cut_short=True) if limit else _all_rows(text, separator)
    try:
        return Grid(filled_lines(rows, limit), separator)
    except csv.Error as error:
        raise ToolError(f"The file cannot be read as a table: {error}. Look for a quote left open.") from None


def unguarded(cell: str) -> str:
    """Exports write ="007" to stop Excel from dropping zeros."""
    return cell[2:-1] if cell[:2] == '="' and cell[-1] == '"' else cell


def _all_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Text in which no cell is quoted or padded needs only to be split, which is three times as quick."""
    if any(sign in text for sign in '"' + _RARE_SPACES.replace(separator, "")):
        return _rows(text, separator, cut_short=False)
    bare = (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).removesuffix("\n")
    if re.search(f" (?:(?![^{re.escape(separator)}\n])|(?<![^{re.escape(separator)}\n] ))", bare):
        return _rows(text, separator, cut_short=False)
    check_cells(bare.count(separator) + bare.count("\n") + 1)
    return enumerate(map(str.split, bare.split("\n"), repeat(separator)), 1)


def _rows(text: str, separator: str, cut_short: bool) -> Iterator[tuple[int, list[str]]]:
    """One at a time, so that a file with too many cells is refused early."""
    lines = io.StringIO(text, newline="")
    has_guards, cells_read = '="' in text, 0
    reader, start, offset = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0, 0
    for row in reader:
        check_cells(cells_read := cells_read + (len(row) or 1))
        if reader.line_num > start + 1 and not cut_short:
            _check_quotes(text[offset : lines.tell()], separator, start + 1)
        if has_guards:
            row = list(map(unguarded, row))
        yield start + 1, list(map(str.strip, row))
        start, offset = reader.line_num, lines.tell()


def _check_quotes(row: str, separator: str, number: int) -> None:
    """A stray quote would swallow the rows after it into one cell."""
    try:
        lines = io.StringIO(row, newline="")
        list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise ToolError(f"Line {number} opens a quote that is not closed. Correct it in the file.") from None


def _separator(start: str) -> str:
    """Of those that split most lines, the one that leaves the fewest other separators inside cells."""
    leftovers = {}
    for separator in SEPARATORS:
        lines = filled_lines(_rows(start, separator, cut_short=True), SAMPLE_LINES)
        split = [len(line.cells) > 1 for line in lines]
        if any(2 * sum(part) >= len(part) for part in (split, split[len(split) // 2 :])):
            leftovers[separator] = sum(map(_has_leftovers, lines))
    if list(leftovers) == [","] and _is_one_column_with_commas(start):
        return ONE_COLUMN
    return min(leftovers, key=leftovers.__getitem__, default=ONE_COLUMN)


def _has_leftovers(line: Line) -> bool:
    return any(_LEFT_UNSPLIT.search(cell) and not is_value(cell) for cell in line.cells)


def _is_one_column_with_commas(start: str) -> bool:
    header, *rest = [line for line in start.splitlines()[:SAMPLE_LINES] if line.strip()]
    return "," not in header and all(is_value(line.strip()) for line in rest)
