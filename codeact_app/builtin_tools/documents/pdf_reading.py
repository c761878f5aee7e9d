"""A PDF's text and tables, by pdfplumber."""

import re
import unicodedata
from collections import defaultdict
from operator import itemgetter
from typing import Any, BinaryIO

from codeact_app.builtin_tools.documents.pages import Page
from codeact_app.monty.errors import ToolError

_MOST_STAMPED_CHARS = 80  # A scanner may add a date or a page number as text.
_UNKNOWN_LETTER = re.compile(r"\(cid:\d+\)|\x00")
# Ligatures, and the radicals that some PDF writers give for the Chinese characters that look like them.
_LOOKALIKES = re.compile("[\ufb00-\ufb06\u2f00-\u2fd5\uf900-\ufaff]")
_LOOK = itemgetter("fontname", "size", "upright")


def read(file: BinaryIO, first: int, last: int) -> tuple[int, list[Page]]:
    """How many pages it has, and those from `first` to `last`."""
    import pdfplumber  # Slow to import, and only helper processes need it.
    from pdfminer.pdfdocument import PDFPasswordIncorrect

    try:
        with pdfplumber.open(file) as pdf:  # type: ignore[arg-type]
            return len(pdf.pages), list(map(_page, pdf.pages[first - 1 : last]))
    except MemoryError:
        raise
    except Exception as error:  # pdfminer has no one error for a damaged file.
        if any(isinstance(cause, PDFPasswordIncorrect) for cause in (error, *error.args)):
            raise ToolError("The PDF has a password. Save a copy without one.") from None
        raise ToolError("The PDF is damaged, and cannot be read.") from None


def _page(whole: Any) -> Page:
    page = _without_doubled_letters(whole)
    text = _plain(page.extract_text())
    pictured = sum(image["width"] * image["height"] for image in page.images) / (page.width * page.height)
    scanned = (pictured > 0.5 and len(text) < _MOST_STAMPED_CHARS) or (pictured > 0 and not text)
    tables, rest = [], page
    for table in page.find_tables():
        if _is_a_table(rows := table.extract()):
            tables.append(rows)
            rest = rest.outside_bbox(table.bbox, strict=False)
    tables += _without_upright_lines(rest)
    whole.close()  # Frees its objects.
    cleaned = ([[_plain(cell or "") for cell in row] for row in rows if any(row)] for rows in tables)
    return Page(page.page_number, text, [rows for rows in cleaned if len(rows) > 1], scanned)


def _without_doubled_letters(page: Any) -> Any:
    """Some programs make bold by printing each letter twice. pdfplumber's own remedy is quadratic."""
    placed: dict[tuple[str, int], list[Any]] = defaultdict(list)
    doubled = set()
    for letter in page.chars:
        text, top, left = letter["text"], letter["top"], letter["x0"]
        near = (each for row in (-1, 0, 1) for each in placed.get((text, round(top) + row), ()))
        if any(
            abs(each["x0"] - left) <= 1 and abs(each["top"] - top) <= 1 and _LOOK(each) == _LOOK(letter)
            for each in near
        ):
            doubled.add(id(letter))
        placed[text, round(top)].append(letter)
    return page.filter(lambda each: id(each) not in doubled)


def _is_a_table(rows: list[list[str | None]]) -> bool:
    """A frame around text, and the grid of a chart, are ruled too."""
    filled = [sum(map(bool, row)) for row in rows if any(row)]
    return len(filled) > 1 and max(filled) > 1 and 2 * max(filled) > len(rows[0])


def _without_upright_lines(page: Any) -> list[list[list[str]]]:
    """Most invoices rule only between rows, or not at all. Their cells show as wide gaps that line up."""
    tables: list[list[list[Any]]] = [[]]
    for line in page.extract_text_lines():
        cells = _runs(line["chars"])
        above = tables[-1][-1] if tables[-1] else []
        if len(cells) < 2 or not _lines_up(cells, above):
            tables.append([])
        if len(cells) > 1:
            tables[-1].append(cells)
    return [_in_columns(rows) for rows in tables if len(rows) > 1]


def _runs(letters: list[Any]) -> list[list[Any]]:
    """A line's letters, split wherever a gap is wider than a space could be."""
    runs: list[list[Any]] = []
    for letter in letters:
        if not runs or letter["x0"] - runs[-1][-1]["x1"] > 0.9 * letter["size"]:
            runs.append([])
        runs[-1].append(letter)
    return runs


def _overlap(one: list[Any], other: list[Any]) -> bool:
    return bool(one[0]["x0"] < other[-1]["x1"] and other[0]["x0"] < one[-1]["x1"])


def _lines_up(cells: list[list[Any]], above: list[list[Any]]) -> bool:
    """Whether each cell lies under at most one of the line above, and some do."""
    under = [sum(_overlap(cell, other) for other in above) for cell in cells]
    return max(under) == 1


def _in_columns(rows: list[list[list[Any]]]) -> list[list[str]]:
    from pdfplumber.utils import extract_text

    ends: list[float] = []  # Of each column: a stretch that some cell covers, between gaps in every row.
    for cell in sorted((cell for row in rows for cell in row), key=lambda cell: cell[0]["x0"]):
        if not ends or cell[0]["x0"] > ends[-1]:
            ends.append(0)
        ends[-1] = max(ends[-1], cell[-1]["x1"])
    table = []
    for row in rows:
        columns: list[list[Any]] = [[] for _ in ends]
        for cell in row:
            columns[sum(end < cell[0]["x0"] for end in ends)] += cell
        table.append([extract_text(letters, x_tolerance_ratio=0.15) for letters in columns])
    return table


def _plain(text: str) -> str:
    text = _LOOKALIKES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return _UNKNOWN_LETTER.sub("\ufffd", text).strip()
