"""A docx file's text and tables. It has no fixed pages: they are where its program last broke them."""

import zipfile
from collections.abc import Iterator
from typing import Any, BinaryIO

from codeact_app.builtin_tools import sources
from codeact_app.builtin_tools.documents.pages import Page
from codeact_app.monty.errors import ToolError

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_PAGE_BREAK = "\f"
_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-", "lastRenderedPageBreak": _PAGE_BREAK}
_NOT_SHOWN = {_FALLBACK, *(_W + name for name in ("del", "moveFrom", "pPr", "rPr"))}


def read(file: BinaryIO, first: int, last: int) -> tuple[int, list[Page]]:
    """How many pages it has, and those from `first` to `last`."""
    document = opened(file)
    pages = [Page(1)]
    lines: list[list[str]] = [_margins(document, "header")]

    def add(text: str) -> None:
        for place, part in enumerate(text.split(_PAGE_BREAK)):
            if place and lines[-1]:  # Word notes a typed break a second time, as a rendered one.
                pages.append(Page(len(pages) + 1))
                lines.append([])
            if part.strip():
                lines[-1].append(part.strip())

    for block in blocks(document.element.body):
        if is_table(block):
            rows = table_rows(block)
            pages[-1].tables.append([[cell.replace(_PAGE_BREAK, "") for cell in row] for row in rows])
            for row in rows:
                add(_PAGE_BREAK * (_PAGE_BREAK in "".join(row)) + "\t".join(row).replace(_PAGE_BREAK, ""))
        else:
            add(text_of(block))
    lines[-1] += _margins(document, "footer")
    for page, texts in zip(pages, lines, strict=True):
        page.text = "\n".join(texts)
    if not any(lines) and next(document.element.body.iter(f"{_W}drawing"), None) is not None:
        pages[0].scanned = True
    return len(pages), pages[first - 1 : last]


def opened(file: BinaryIO) -> Any:
    import docx  # Only helper processes need it.

    try:
        sources.check_unpacked_size(zipfile.ZipFile(file), "document")
        return docx.Document(file)
    except (ToolError, MemoryError):
        raise
    except Exception:  # python-docx has no one error for a damaged file.
        raise ToolError(
            "The file is damaged, or is not a docx. For a workbook use read_table, and for a zip read_zip."
        ) from None


def blocks(parent: Any, names: tuple[str, ...] = ("p", "tbl")) -> Iterator[Any]:
    """Also those inside form fields and tracked insertions, which python-docx passes over."""
    for child in parent:
        if child.tag in [_W + name for name in names]:
            yield child
        elif child.tag not in _NOT_SHOWN:
            yield from blocks(child, names)


def is_table(block: Any) -> bool:
    return bool(block.tag == f"{_W}tbl")


def table_rows(table: Any) -> list[list[str]]:
    """A merged cell's text stands once, so that an amount is not counted twice."""
    return [
        [
            text
            for cell in blocks(row, ("tc",))
            for text in (text_of(cell).strip(" \n"), *[""] * _spanned(cell))
        ]
        for row in blocks(table, ("tr",))
    ]


def text_of(element: Any) -> str:
    if element.tag in _NOT_SHOWN:
        return ""
    name = str(element.tag).removeprefix(_W)
    if name == "t":
        return element.text or ""
    if name == "br" and element.get(f"{_W}type") == "page":
        return _PAGE_BREAK
    return _MARKS.get(name) or "".join(map(text_of, element)) + "\n" * (name == "p")


def _spanned(cell: Any) -> int:
    return min(int(cell.grid_span), 64) - 1


def _margins(document: Any, kind: str) -> list[str]:
    """A letterhead often holds the invoice's number."""
    links = (link for link in document.part.rels.values() if link.reltype.endswith(f"/{kind}"))
    texts = (text_of(link.target_part.element).replace(_PAGE_BREAK, "").strip() for link in links)
    return list(dict.fromkeys(filter(None, texts)))
