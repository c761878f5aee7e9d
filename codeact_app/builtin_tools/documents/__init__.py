"""Reads and writes PDF and docx documents."""

from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from codeact_app.builtin_tools import sources
from codeact_app.builtin_tools.documents import docx_reading, docx_writing, outline, pdf_reading, pdf_writing
from codeact_app.builtin_tools.documents.pages import Page
from codeact_app.monty.errors import ToolError
from codeact_app.monty.isolation.helpers import in_helper
from codeact_app.monty.schema.paths import InputPath

MAX_BYTES = 100 * 1024 * 1024
MAX_PAGES = 200
MAX_MARKDOWN_CHARS = 1_000_000
MAX_IMAGE_BYTES = 20 * 1024 * 1024


class PageText(TypedDict):
    number: int
    text: str
    scanned: bool


class FoundTable(TypedDict):
    page: int
    rows: list[list[str]]


class Document(TypedDict):
    notes: list[str]
    page_count: int
    text: str
    pages: list[PageText]
    tables: list[FoundTable]


@in_helper
def read_document(
    path: InputPath | None = None,
    data: Annotated[bytes | None, "A file's content, instead of path."] = None,
    first_page: Annotated[int, Field(ge=1)] = 1,
    last_page: Annotated[int | None, Field(ge=1)] = None,
) -> Document:
    """Read the text and tables of a PDF or docx, up to 200 pages at a time.

    `text` is all of it, tables included. Print `notes`: it names scanned pages, whose text cannot be read.
    """
    file = sources.opened(path, data)
    if sources.size_of(file) > MAX_BYTES:
        raise ToolError(f"The file is larger than {MAX_BYTES >> 20} MB. Split it.")
    last = min(last_page or MAX_PAGES + first_page, MAX_PAGES + first_page - 1)
    start = sources.start_of(file, 1024)
    if start.startswith(sources.ZIP_START):
        count, pages = docx_reading.read(file, first_page, last)
    elif b"%PDF" in start:
        count, pages = pdf_reading.read(file, first_page, last)
    elif start.startswith(sources.OLD_OFFICE_START):
        raise ToolError("This is an old .doc or .xls, or has a password. Save it as plain .docx or PDF.")
    else:
        raise ToolError(
            "The file is neither a PDF nor a docx. Read text with open(), and tables with read_table."
        )
    if not pages:
        raise ToolError(f"There is no page from {first_page} to {last}. The last page is {count}.")
    return {
        "notes": _notes(pages, min(count, last_page or count)),
        "page_count": count,
        "text": "\n\n".join(page.text for page in pages if page.text),
        "pages": [{"number": page.number, "text": page.text, "scanned": page.scanned} for page in pages],
        "tables": [{"page": page.number, "rows": rows} for page in pages for rows in page.tables],
    }


@in_helper
def write_document(
    markdown: Annotated[str, "Headings, lists, tables, and ![caption](name) for each of images."],
    format: Literal["pdf", "docx"],
    images: Annotated[
        dict[str, bytes | InputPath] | None, "By name: what draw_chart gave, or an SVG, PNG or JPEG's path."
    ] = None,
    paper: Literal["a4", "letter"] = "a4",
) -> bytes:
    """Make a report. Save it with Path("/output/name.pdf").write_bytes(...)."""
    if not markdown.strip() or len(markdown) > MAX_MARKDOWN_CHARS:
        raise ToolError(f"Give 1 to {MAX_MARKDOWN_CHARS:,} characters of Markdown.")
    pictures = {name: _image(name, given) for name, given in (images or {}).items()}
    document = outline.parse(markdown, pictures)
    return (pdf_writing if format == "pdf" else docx_writing).write(document, paper)


def _image(name: str, given: Any) -> bytes:
    content: bytes = given if isinstance(given, bytes) else given.file.read(MAX_IMAGE_BYTES + 1)
    if len(content) > MAX_IMAGE_BYTES:
        raise ToolError(f"The image {name} is larger than {MAX_IMAGE_BYTES >> 20} MB.")
    return content


def _notes(pages: list[Page], last_wanted: int) -> list[str]:
    def listed(chosen: list[Page]) -> str:
        return f"Page{'s' * (len(chosen) > 1)} {', '.join(str(page.number) for page in chosen)}"

    notes = []
    if scans := [page for page in pages if page.scanned]:
        notes.append(f"{listed(scans)}: a scan. It is a picture, so what it says was not read.")
    if garbled := [page for page in pages if "\ufffd" in page.text]:
        notes.append(f"{listed(garbled)}: a font does not say what its letters are. They show as \ufffd.")
    if (last := pages[-1].number) < last_wanted:
        notes.append(f"Stopped after page {last}. Go on with first_page={last + 1}.")
    return notes
