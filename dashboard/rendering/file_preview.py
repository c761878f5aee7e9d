"""The start of a stored file, in a form that a page can show."""

import json
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from codeact_app.models import Artifact
from codeact_app.monty.errors import ToolError
from codeact_app.monty.fs.text import decode_text
from codeact_app.storage import blobs

MAX_TEXT_BYTES = 256 * 1024
MAX_LINES = 2000
MAX_DIFF_BYTES = 2 * 1024 * 1024
MAX_DIFF_LINES = 20_000
MAX_WORKBOOK_BYTES = 20 * 1024 * 1024
MAX_ROWS = 200
MAX_COLUMNS = 50
MAX_CELL_CHARS = 300
WORKBOOKS = (".xlsx", ".xlsm")


class NoPreview(Exception):
    """The message says why, to the person who opened the file."""


@dataclass(frozen=True)
class Text:
    text: str
    partial: bool


@dataclass(frozen=True)
class Row:
    number: int
    cells: list[str | None]  # None for a formula that was saved without its result.
    after_gap: bool  # Empty rows come before it.


@dataclass(frozen=True)
class Table:
    """The cells as a spreadsheet lays them out. No row is taken for a header, so none is left out."""

    columns: list[str]  # A, B, C and so on.
    rows: list[Row]
    sheet: str
    sheets: list[str]
    more_rows: bool
    more_columns: bool


def suffix(artifact: Artifact) -> str:
    return PurePosixPath(artifact.path).suffix.lower()


def first_lines(artifact: Artifact, legacy_encoding: str) -> Text:
    start = _start(artifact, legacy_encoding, MAX_TEXT_BYTES)
    text = _spread_json(start.text) if suffix(artifact) == ".json" and not start.partial else start.text
    lines = text.splitlines(keepends=True)
    return Text("".join(lines[:MAX_LINES]), start.partial or len(lines) > MAX_LINES)


def whole_text(artifact: Artifact, legacy_encoding: str) -> str:
    """For a diff, which would mislead if it left a part out."""
    if artifact.kind == Artifact.Kind.DELETED:
        return ""
    start = _start(artifact, legacy_encoding, MAX_DIFF_BYTES)
    if start.partial or len(start.text.splitlines()) > MAX_DIFF_LINES:
        limit = f"{MAX_DIFF_BYTES >> 20} MB or {MAX_DIFF_LINES:,} lines"
        raise NoPreview(f"Files over {limit} are not compared here. Download both versions.")
    return start.text


def first_rows(artifact: Artifact, legacy_encoding: str, sheet: str | None) -> Table:
    # Slow to import, and only this page needs them.
    from openpyxl.utils import get_column_letter

    from codeact_app.builtin_tools import tables

    cut = False
    if suffix(artifact) in WORKBOOKS:
        if artifact.size > MAX_WORKBOOK_BYTES:
            raise NoPreview(f"Workbooks over {MAX_WORKBOOK_BYTES >> 20} MB are not shown here. Download it.")
        with blobs.open_blob(artifact.sha256) as file:
            data = file.read()
    else:
        start = _start(artifact, legacy_encoding, MAX_TEXT_BYTES)
        data, cut = start.text.encode("utf-8-sig"), start.partial
    try:
        grid = tables.first_lines(data, MAX_ROWS + 1, sheet)
    except ToolError as error:
        raise NoPreview(str(error)) from None
    lines = (grid.lines[:-1] if cut else grid.lines)[:MAX_ROWS]
    filled = (at for line in lines for at, cell in enumerate(line.cells, 1) if cell != "")
    width = max(filled, default=0)
    shown = min(width, MAX_COLUMNS)
    rows = []
    for line in lines:
        values = (line.cells + [""] * shown)[:shown]
        cells = [None if value == tables.UNCOMPUTED else _cell(value) for value in values]
        rows.append(Row(line.number, cells, line.after_gap))
    return Table(
        columns=[get_column_letter(number + 1) for number in range(shown)],
        rows=rows,
        sheet=grid.sheet,
        sheets=grid.sheets,
        more_rows=cut or len(grid.lines) > MAX_ROWS,
        more_columns=width > shown,
    )


def _cell(value: Any) -> str:
    text = str(value)
    return text if len(text) <= MAX_CELL_CHARS else f"{text[:MAX_CELL_CHARS]}…"


def _start(artifact: Artifact, legacy_encoding: str, limit: int) -> Text:
    with blobs.open_blob(artifact.sha256) as file:
        data = file.read(limit + 2)
    partial = artifact.size > limit
    if partial:
        data = data[: next((at for at in range(limit, 0, -2) if _starts_character(data[at : at + 2])), limit)]
    try:
        text = decode_text(data, legacy_encoding)
    except ValueError as error:
        raise NoPreview(f"This is {error}. Download it to open it.") from None
    if "\0" in text:
        raise NoPreview("This is not text: it holds NUL bytes. Download it to open it.")
    return Text(text[: text.rfind("\n") + 1 or None] if partial else text, partial)


def _starts_character(pair: bytes) -> bool:
    """Neither the middle of a UTF-8 sequence nor the second half of a UTF-16 pair."""
    return not 0x80 <= pair[0] <= 0xBF and not any(0xDC <= byte <= 0xDF for byte in pair)


def _spread_json(text: str) -> str:
    """Indent one-line JSON, unless parsing it would change a number or drop a repeated key."""
    try:
        value = json.loads(text)
        styles: list[dict[str, Any]] = [
            {"ensure_ascii": escaped, "separators": separators}
            for escaped in (True, False)
            for separators in (None, (",", ":"))
        ]
        if all(json.dumps(value, **style) != text.strip() for style in styles):
            return text
        # No line takes more than eight pieces, so this is enough to fill the page and show that more follows.
        pieces = json.JSONEncoder(indent=2, ensure_ascii=False).iterencode(value)
        return "".join(islice(pieces, 8 * (MAX_LINES + 1)))
    except (ValueError, RecursionError):
        return text
