"""The start of a stored file, in a form that a page can show."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, BinaryIO

from codeact_app.models import Artifact
from codeact_app.monty.errors import ToolError
from codeact_app.monty.fs.text import decode_text
from codeact_app.monty.isolation import helpers
from codeact_app.storage import blobs
from dashboard.rendering.table_cells import first_cells

MAX_TEXT_BYTES = 256 * 1024
MAX_LINES = 2000
MAX_DIFF_BYTES = 2 * 1024 * 1024
MAX_DIFF_LINES = 20_000
MAX_WORKBOOK_BYTES = 20 * 1024 * 1024
CPU_SECS = 10
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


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
    if suffix(artifact) not in WORKBOOKS:
        start = _start(artifact, legacy_encoding, MAX_TEXT_BYTES)
        return _table(start.text.encode("utf-8-sig"), start.partial, sheet)
    if artifact.size > MAX_WORKBOOK_BYTES:
        raise NoPreview(f"Workbooks over {MAX_WORKBOOK_BYTES >> 20} MB are not shown here. Download it.")
    with blobs.open_blob(artifact.sha256) as file:
        return _table(file, False, sheet)


def from_helper(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return helpers.call(function, *arguments, seconds=CPU_SECS)
    except helpers.PastLimit:
        raise NoPreview("This file takes too much time or memory to show here. Download it.") from None
    except ToolError as error:
        raise NoPreview(str(error)) from None


def _table(source: bytes | BinaryIO, cut: bool, sheet: str | None) -> Table:
    fields = from_helper(first_cells, source, cut, sheet)
    return Table(rows=[Row(*row) for row in fields.pop("rows")], **fields)


def _start(artifact: Artifact, legacy_encoding: str, limit: int) -> Text:
    with blobs.open_blob(artifact.sha256) as file:
        data = file.read(limit)
    partial = artifact.size > limit
    try:
        text = decode_text(data, legacy_encoding, whole=not partial)
    except ValueError as error:
        raise NoPreview(f"This is {error}. Download it to open it.") from None
    if "\0" in text:
        raise NoPreview("This is not text: it holds NUL bytes. Download it to open it.")
    return Text(text[: text.rfind("\n") + 1 or None] if partial else text, partial)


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
