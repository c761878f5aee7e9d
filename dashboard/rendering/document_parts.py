"""What a preview shows of a PDF or a docx file. This runs in a helper process, so it returns plain values."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any, BinaryIO

from codeact_app.monty.errors import ToolError

LONGEST_SIDE_PIXELS = 2000
MAX_PAGE_CHARS = 20_000
MAX_DOCX_CHARS = 200_000
MAX_DOCX_PARTS = 5000  # Paragraphs and cells.


def pdf_page(file: BinaryIO, wanted: int) -> dict[str, Any]:
    """The page nearest to the wanted one. Its text is for those who cannot see the picture."""
    with _opened(file) as pdf:
        number = max(1, min(wanted, len(pdf)))
        page = pdf[number - 1]
        width, height = (round(side * _scale(page)) for side in page.get_size())
        text = page.get_textpage().get_text_bounded()[:MAX_PAGE_CHARS]
        return {"number": number, "count": len(pdf), "width": width, "height": height, "text": text}


def pdf_image(file: BinaryIO, number: int) -> bytes:
    with _opened(file) as pdf:
        if not 1 <= number <= len(pdf):
            raise ToolError(f"There is no page {number}.")
        page = pdf[number - 1]
        page.render(scale=_scale(page)).to_pil().save(image := io.BytesIO(), "PNG", compress_level=3)
    return image.getvalue()


def docx_start(file: BinaryIO) -> dict[str, Any]:
    from codeact_app.builtin_tools.documents import docx_reading  # Slow to import.

    document = docx_reading.opened(file)
    headings = {
        style.style_id for style in document.styles if str(style.name).startswith(("Heading", "Title"))
    }
    blocks: list[dict[str, Any]] = []
    chars = parts = 0
    for element in docx_reading.blocks(document.element.body):
        if chars > MAX_DOCX_CHARS or parts > MAX_DOCX_PARTS:
            break
        if docx_reading.is_table(element):
            blocks.append({"rows": (rows := [])})
            for row in docx_reading.table_rows(element):
                chars, parts = chars + sum(map(len, row)), parts + len(row)
                if chars <= MAX_DOCX_CHARS and parts <= MAX_DOCX_PARTS:
                    rows.append(row)
        else:
            text = docx_reading.text_of(element).strip()
            chars, parts = chars + len(text), parts + 1
            blocks.append(
                {
                    "text": text[:MAX_DOCX_CHARS],
                    "is_heading": element.style in headings,
                    "is_item": element.find("{*}pPr/{*}numPr") is not None,
                    "has_picture": element.find(".//{*}drawing") is not None,
                }
            )
    return {"blocks": blocks, "partial": chars > MAX_DOCX_CHARS or parts > MAX_DOCX_PARTS}


@contextmanager
def _opened(file: BinaryIO) -> Iterator[Any]:
    import pypdfium2  # Only helper processes need it.

    try:
        with closing(pypdfium2.PdfDocument(file)) as pdf:
            yield pdf
    except pypdfium2.PdfiumError:
        raise ToolError("This PDF is damaged, or has a password. Download it to open it.") from None


def _scale(page: Any) -> float:
    return float(LONGEST_SIDE_PIXELS / max(*page.get_size(), 1))
