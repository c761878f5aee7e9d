"""A CSV file with too many cells for Python to hold.

`read_table`'s code finds the header and the columns' types in its first lines, and DuckDB reads the rest.
A query first assumes that every line is like those. If one is not, the query fails, the odd lines and cells
go through `read_table`'s code too, and it runs again.
"""

import codecs
import os
import re
import shutil
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any, BinaryIO

from codeact_app.builtin_tools import sources
from codeact_app.builtin_tools.queries import spellings
from codeact_app.builtin_tools.queries.database import (
    CLOSER_LOOK,
    Database,
    NeedsCloserLook,
    identifier,
    quoted,
    sql_type,
)
from codeact_app.builtin_tools.tables import column_types, delimited, layout, reading, records, totals
from codeact_app.builtin_tools.tables.column_types import Column
from codeact_app.builtin_tools.tables.grid import MAX_CELLS, Line, one_spelling
from codeact_app.builtin_tools.tables.options import Options
from codeact_app.monty.errors import ToolError
from codeact_app.monty.fs.text import encoding_of

MAX_BYTES = 1000 * 1024 * 1024
MAX_ODD_LINES = 200_000
MAX_ODD_CELLS = 1_000_000
SAMPLE_BYTES = 32 * 1024
_CHUNK_BYTES = 1024 * 1024
_LINE_END = re.compile(rb"\r\n|\n|\r")
_IS_LABEL = f"^ *(?:{totals.WORDS})[:： ]*$"
_HAS_LABEL = f"^ *(?:{totals.WORDS})|(?:{totals.WORDS})[:： ]*$"
_FEW_CATEGORIES = 8
_LABELLED = 3  # A total's label stands in one of the first columns.


def is_delimited(file: BinaryIO) -> bool:
    start = sources.start_of(file, 100)
    text = start.replace(b"\0", b"").decode("ascii", "ignore")
    return not start.startswith(reading.WORKBOOK_STARTS) and not records.looks_like_json(text)


def is_large(file: BinaryIO) -> bool:
    """Whether it is plainly more than `read_table` takes."""
    size, start = sources.size_of(file), sources.start_of(file, SAMPLE_BYTES)
    cells = start.count(b"\n") + max(start.count(each.encode()) for each in delimited.SEPARATORS)
    return is_delimited(file) and (size > reading.MAX_BYTES or cells * size > 1.2 * MAX_CELLS * len(start))


class LargeCsv:
    def __init__(self, database: Database, name: str, file: BinaryIO, options: Options) -> None:
        if sources.size_of(file) > MAX_BYTES:
            raise ToolError(f"The file is larger than {MAX_BYTES >> 20:,} MB. Split it.")
        self._database, self._name, self._options = database, name, options
        chunks = _in_utf_8(file, options.encoding)
        start = next(chunks, b"")
        sample = start[:SAMPLE_BYTES].decode(errors="ignore")
        grid = delimited.read(sample, options.separator, limit=SAMPLE_BYTES)
        grid.lines[:] = grid.lines[:-1] or grid.lines  # The last one is cut.
        self._separator = grid.separator
        self._layout = layout.find(grid, options.header_row)
        self._width = max(len(line.cells) for line in grid.lines if line.number >= self._layout.header.number)
        self._cells = [f"c{position}" for position in self._layout.positions]
        rows = self._layout.rows
        doubtful = set(totals.may_be_labelled(column_types.columns_of(self._layout.names, rows)))
        self._sample = [row for at, row in enumerate(rows) if not (at in doubtful and self._is_total(row))]
        if not self._sample:
            raise ToolError("No row of data is near the file's start. Set header_row.")
        first = rows[0].number
        self._titles = [line for line in self._layout.left_out if line.number < first]
        self._path = database.new_path()
        with open(self._path, "w+b") as copy:
            copy.write(_LINE_END.split(start, first - 1)[-1] if first > 1 else start)
            copy.writelines(chunks)
            self._bare_total = self._cut_bare_total(copy)
        columns = self._typed({})
        self.notes = self._notes([], [], columns)
        checked = [self._or_fail(cell, column) for cell, column in zip(self._cells, columns, strict=True)]
        is_usual = f"if({self._may_be_odd(columns)}, error('{CLOSER_LOOK}'), true)"
        database.view(name, f"SELECT {self._named(checked)} FROM {self._scan()} WHERE {is_usual}")

    def read_closely(self) -> None:
        raw = identifier(f"lines of {self._name}")
        self._unify_line_ends()
        try:
            self._database.rows(f"CREATE TEMP TABLE {raw} AS FROM {self._scan(closely=True)}")
        except NeedsCloserLook as error:
            line = re.search(r"Original Line: *(.{,200})", str(error))
            raise ToolError(
                f"{self._name} has a line with more cells than its header, or a quote left open"
                + (f": {line[1]}" if line else ".")
            ) from None
        columns = self._typed({})
        others, summed = self._remove_odd_lines(raw, columns)
        odd = {
            column.name: self._odd_cells(raw, cell, column)
            for cell, column in zip(self._cells, columns, strict=True)
            if column.notation
        }
        settled = self._typed(odd)
        values, joins = [], ""
        for cell, before, column in zip(self._cells, columns, settled, strict=True):
            kind = _type_of(column)
            if not column.notation or not odd.get(column.name):
                values.append(spellings.value_of(cell, column, kind))
                continue
            read = {"text": odd[column.name], "value": column.values[len(self._sample) :]}
            joins += f" LEFT JOIN {self._database.store(read)} AS of_{cell} ON of_{cell}.text = {cell}"
            usual = spellings.value_of(cell, before, _type_of(before))
            values.append(f"coalesce(({usual})::{kind}, of_{cell}.value::{kind})")
        self._database.view(
            self._name, f"SELECT {self._named(values)} FROM {raw}{joins} ORDER BY {raw}.rowid"
        )
        self.notes = self._notes(others, summed, settled)

    def _unify_line_ends(self) -> None:
        """Files that were joined together can have both kinds, and DuckDB takes only one."""
        before, self._path = self._path, self._database.new_path()
        with open(before, encoding="latin-1") as mixed, open(self._path, "w", encoding="latin-1") as alike:
            shutil.copyfileobj(mixed, alike, _CHUNK_BYTES)

    def _typed(self, odd: dict[str, list[str]]) -> list[Column]:
        columns = column_types.columns_of(self._layout.names, self._sample)
        for column in columns:
            column.cells = (
                *column.cells,
                *(delimited.unguarded(text).strip() for text in odd.get(column.name, ())),
            )
        column_types.settle(columns, self._options, self._separator in (",", delimited.ONE_COLUMN))
        return columns

    def _scan(self, closely: bool = False) -> str:
        fields = {f"c{position}": "VARCHAR" for position in range(self._width)}
        return (
            f"read_csv({quoted(self._path)}, columns={fields}, delim={quoted(self._separator)}, quote='\"', "
            f"escape='\"', header=false, auto_detect=false, null_padding={closely}, parallel={not closely}, "
            "buffer_size=4194304)"
        )

    def _named(self, values: list[str]) -> str:
        pairs = zip(values, self._layout.names, strict=True)
        return ", ".join(f"{value} AS {identifier(name)}" for value, name in pairs)

    def _or_fail(self, cell: str, column: Column) -> str:
        value = spellings.value_of(cell, column, _type_of(column))
        if not column.notation:
            return value
        return f"coalesce({value}, CASE WHEN {cell} IS NOT NULL THEN error('{CLOSER_LOOK}') END)"

    def _may_be_odd(self, columns: list[Column]) -> str:
        """True of every empty line, heading, repeated header and labelled total, and of few others."""
        first = self._cells[:_LABELLED]
        tests = [f"{one} IS NULL AND {next_one} IS NULL" for one, next_one in pairwise(first)]
        tests += [f"{first[-1]} IS NULL"] if len(first) < _LABELLED else []
        tests += [f"{first[0]} = {quoted(str(name))}" for name in self._layout.header.cells[:1] if name]
        for cell, column in zip(first if self._options.totals != "keep" else (), columns, strict=False):
            if column.notation:
                tests.append(f"{cell} >= 'A' AND regexp_matches({cell}, '{'|'.join(totals.STEMS)}', 'i')")
            else:
                tests.append(_is_labelled(cell, column, _HAS_LABEL if cell == first[0] else _IS_LABEL))
        return " OR ".join(f"({test})" for test in tests)

    def _remove_odd_lines(self, raw: str, columns: list[Column]) -> tuple[list[Line], list[Line]]:
        """Returns the lines that are no part of the table, and the totals."""
        cells, header = ", ".join(self._cells), self._layout.header.cells
        names = [header[position] for position in self._layout.positions if position < len(header)]
        found = self._database.rows(
            f"SELECT rowid, {cells} FROM {raw} WHERE {self._may_be_odd(columns)} LIMIT {MAX_ODD_LINES + 1}"
        )
        if len(found) > MAX_ODD_LINES:
            raise ToolError(f'Too many lines of {self._name} may be totals. If none is, pass totals="keep".')
        removed, others, summed = [], [], []
        for rowid, *texts in found:
            line = Line(0, [delimited.unguarded(text or "").strip() for text in texts], False)
            if any(line.cells) and line.cells != names:
                if self._is_total(line):
                    summed.append(line)
                elif _is_remark(line, columns):
                    others.append(line)
                else:
                    continue
            removed.append(rowid)
        if removed:
            self._database.rows(
                f"DELETE FROM {raw} WHERE rowid IN (FROM {self._database.store({'n': removed})})"
            )
        return others, summed

    def _odd_cells(self, raw: str, cell: str, column: Column) -> list[str]:
        unread = f"{cell} IS NOT NULL AND ({spellings.value_of(cell, column, _type_of(column))}) IS NULL"
        found = self._database.rows(
            f"SELECT DISTINCT {cell} FROM {raw} WHERE {unread} ORDER BY 1 LIMIT {MAX_ODD_CELLS + 1}"
        )
        if len(found) > MAX_ODD_CELLS:
            raise ToolError(
                f"The column {column.name} has over {MAX_ODD_CELLS:,} values spelled like {found[0][0]!r}. "
                "Name it in text_columns, and convert it in SQL."
            )
        return [text for (text,) in found]

    def _is_total(self, line: Line) -> bool:
        if self._options.totals == "keep":
            return False
        return totals.is_total_at_a_glance(line, self._layout.rows[0], self._options.totals == "drop")

    def _cut_bare_total(self, copy: BinaryIO) -> list[Line]:
        """A total with no label shows only by being last, so SQL cannot find it."""
        start = copy.seek(max(0, copy.seek(0, os.SEEK_END) - SAMPLE_BYTES))
        above, _, text = copy.read().rstrip(f"\r\n\x1a {self._separator}".encode()).rpartition(b"\n")
        for line in delimited.read(text.decode(errors="ignore"), self._separator, limit=1).lines:
            cells = line.cells + [""] * self._width
            last = Line(0, [cells[position] for position in self._layout.positions], False)
            if above and self._options.totals != "keep" and totals.has_only_amounts(last, self._sample[0]):
                if self._options.totals is None:
                    raise totals.may_be_a_total(last)
                copy.truncate(start + len(above) + 1)
                return [last]
        return []

    def _notes(self, others: list[Line], summed: list[Line], columns: list[Column]) -> list[str]:
        return [
            *reading.left_out([*self._titles, *others], "not part of the table"),
            *reading.left_out([*summed, *self._bare_total], "a total"),
            *(column.note for column in columns if column.note),
        ]


def _type_of(column: Column) -> str:
    return sql_type(column.values) if column.notation else "VARCHAR"


def _is_labelled(cell: str, column: Column, pattern: str) -> str:
    """A pattern is slow, so most cells are first ruled out: as a known category, or by their first letter."""
    usual = sorted(text for text in column.written if not re.search("|".join(totals.STEMS), text, re.I))
    if 0 < len(usual) <= _FEW_CATEGORIES:
        is_doubtful = f"{cell} NOT IN ({', '.join(map(quoted, usual))})"
    elif pattern == _IS_LABEL:
        is_doubtful = f"{cell} GLOB '[ {totals.INITIALS}{totals.INITIALS.upper()}]*' OR {cell} > '~'"
    else:
        is_doubtful = "true"
    return f"CASE WHEN {is_doubtful} THEN regexp_matches({cell}, '{pattern}', 'i') END"


def _is_remark(line: Line, columns: list[Column]) -> bool:
    """Text alone on its line: where a number or a date belongs, or starting as footnotes do."""
    first, *rest = line.cells
    is_alone = bool(rest) and not any(rest) and not layout.is_value(first)
    return is_alone and bool(columns[0].notation or layout.REMARK.match(first))


def _in_utf_8(file: BinaryIO, encoding: str | None) -> Iterator[bytes]:
    """ASCII is the same in every code page, so the first chunk that is not ASCII tells the encoding."""
    decoder: Any = None
    file.seek(0)
    for chunk in iter(partial(file.read, _CHUNK_BYTES), b""):
        if decoder is None and chunk.isascii() and b"\0" not in chunk:
            yield chunk
            continue
        if decoder is None:
            reading.text_of(chunk, encoding, whole=False)  # For its errors.
            encoding = encoding_of(chunk, encoding, whole=False)
            decoder = codecs.getincrementaldecoder(encoding)()
        try:
            yield one_spelling(decoder.decode(chunk)).encode()
        except UnicodeError:
            raise ToolError(
                f"The file starts as {encoding} text, but not all of it is. Set encoding."
            ) from None
