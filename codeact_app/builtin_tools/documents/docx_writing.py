"""An outline as a docx file, in Word's own styles so that people can go on editing it."""

import io
from copy import deepcopy
from typing import Any

from codeact_app.builtin_tools import appearance
from codeact_app.builtin_tools.documents import pdf_writing
from codeact_app.builtin_tools.documents.outline import Block, Outline, Span
from codeact_app.monty.errors import ToolError

_POINT = 12_700  # In the units of docx.
_PAPER = {"a4": (595, 842), "letter": (612, 792)}
_MARGIN, _INDENT = 57, 18
_HEADING_SIZES = (20, 14, 12, 11, 11, 11)
# Word's own font and language for each region. A docx names its fonts, and does not hold them.
_EASTERN = {
    "SC": ("Microsoft YaHei", "zh-CN"),
    "TC": ("Microsoft JhengHei", "zh-TW"),
    "JP": ("Yu Gothic", "ja-JP"),
    "KR": ("Malgun Gothic", "ko-KR"),
}


def write(outline: Outline, paper: str) -> bytes:
    writer = _Writer(outline, paper)
    writer.blocks(outline.blocks, 0)
    writer.document.save(saved := io.BytesIO())
    return saved.getvalue()


def _element(name: str, *children: Any, **attributes: Any) -> Any:
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    element = OxmlElement(f"w:{name}", {qn(f"w:{key}"): str(value) for key, value in attributes.items()})
    element.extend(children)
    return element


def _colour(code: str) -> Any:
    from docx.shared import RGBColor

    return RGBColor.from_string(code[1:].upper())


def _line(side: str) -> Any:
    return _element(side, val="single", sz=4, color=appearance.RULE[1:])


class _Writer:
    def __init__(self, outline: Outline, paper: str) -> None:
        import docx  # Only helper processes need it.

        self.outline = outline
        self.document: Any = docx.Document()
        properties = self.document.core_properties
        properties.title, properties.author, properties.comments = outline.title[:255], "", ""
        width, height = _PAPER[paper][:: -1 if outline.is_wide else 1]
        self.room = (width - 2 * _MARGIN) * _POINT, (height - 4 * _MARGIN) * _POINT
        section: Any = self.document.sections[0]
        section.page_width, section.page_height = width * _POINT, height * _POINT
        section.orientation = int(outline.is_wide)
        for side in ("left", "right", "top", "bottom"):
            setattr(section, f"{side}_margin", _MARGIN * _POINT)
        footer = section.footer.paragraphs[0]
        footer.alignment = 1
        footer._p.append(_element("fldSimple", _element("r"), instr="PAGE"))
        self.set_styles()

    def set_styles(self) -> None:
        styles = self.document.styles
        cell = styles.add_style("Table Text", 1)
        cell.base_style = styles["Normal"]
        cell.paragraph_format.space_before = cell.paragraph_format.space_after = 3 * _POINT
        cell.paragraph_format.line_spacing = 1
        styles["Normal"].paragraph_format.space_after = 8 * _POINT
        font, language = _EASTERN[self.outline.region or "SC"]
        sizes = {f"Heading {level}": size for level, size in enumerate(_HEADING_SIZES, 1)}
        for name, size in (sizes | {"Normal": 11, "Table Text": 9, "Caption": 9}).items():
            style = styles[name]
            style.font.size = size * _POINT
            style.font.color.rgb = _colour(appearance.MUTED if name == "Caption" else appearance.INK)
            look = style.element.rPr
            look._remove_rFonts()
            look._insert_rFonts(_element("rFonts", ascii="Calibri", hAnsi="Calibri", eastAsia=font))
            if name in sizes:
                style.paragraph_format.space_after = 6 * _POINT
        styles["Caption"].font.bold = False
        styles["Normal"].element.rPr.append(_element("lang", eastAsia=language))

    def blocks(self, blocks: list[Block], depth: int, style: str | None = None) -> None:
        for block in blocks:
            match block["kind"]:
                case "heading":
                    self.spans(self.document.add_heading(level=block["level"]), block["spans"])
                case "paragraph":
                    self.spans(self.paragraph(depth, style), block["spans"])
                case "code":
                    self.spans(self.paragraph(depth), [{"text": block["text"], "code": True}])
                case "quote":
                    self.blocks(block["blocks"], depth + 1, "Quote")
                case "list":
                    self.items(block, depth)
                case "table":
                    self.table(block)
                case "image":
                    self.image(block)
                case "rule":
                    self.document.add_paragraph()._p.get_or_add_pPr().append(
                        _element("pBdr", _line("bottom"))
                    )

    def paragraph(self, depth: int, style: str | None = None) -> Any:
        paragraph = self.document.add_paragraph(style=style)
        if depth:
            paragraph.paragraph_format.left_indent = depth * _INDENT * _POINT
        return paragraph

    def spans(self, paragraph: Any, spans: list[Span], bold: bool = False) -> None:
        from docx.opc.constants import RELATIONSHIP_TYPE
        from docx.oxml.ns import qn

        for span in spans:
            run = paragraph.add_run(span["text"])
            if len(span) > 1 or bold:
                run.bold, run.italic, run.font.strike = (
                    bold or span.get("strong"),
                    span.get("em"),
                    span.get("s"),
                )
            if "code" in span:
                run.font.name, run.font.size = "Consolas", 9 * _POINT
            if "link" in span:
                run.font.color.rgb = _colour(appearance.COLOURS[0])
                paragraph._p.append(link := _element("hyperlink", run._r))
                link.set(
                    qn("r:id"), paragraph.part.relate_to(span["link"], RELATIONSHIP_TYPE.HYPERLINK, True)
                )

    def items(self, block: Block, depth: int) -> None:
        style = self.document.styles["List Bullet" if block["start"] is None else "List Number"]
        # Each list gets a numbering of its own, or it would go on from the last one's count.
        numberings = self.document.part.numbering_part.element
        numbering = numberings.add_num(
            numberings.num_having_numId(style.element.pPr.numPr.numId.val).abstractNumId.val
        )
        numbering.add_lvlOverride(0).add_startOverride(1 if block["start"] is None else block["start"])
        for item in block["items"]:
            paragraph = self.paragraph(depth + 1, style)
            paragraph._p.pPr.get_or_add_numPr().get_or_add_numId().val = numbering.numId
            has_text = bool(item) and item[0]["kind"] == "paragraph"
            self.spans(paragraph, item[0]["spans"] if has_text else [])
            self.blocks(item[has_text:], depth + 1)

    def table(self, block: Block) -> None:
        from docx.text.paragraph import Paragraph

        table = self.document.add_table(0, len(block["sides"]))
        table.autofit = False
        table._tbl.tblPr.find("{*}tblLayout").addprevious(
            _element("tblBorders", _line("bottom"), _line("insideH"))
        )
        for column, width in zip(table.columns, block["widths"], strict=True):
            column.width = self.room[0] * width // sum(block["widths"])
        header = table.add_row()
        header._tr.get_or_add_trPr().append(_element("cantSplit"))
        for cell, side in zip(header.cells, block["sides"], strict=True):
            cell.paragraphs[0].style = "Table Text"
            cell.paragraphs[0].alignment = ("left", "center", "right").index(side)
        # Copying an empty row is many times quicker than having python-docx make each.
        rows = [header._tr, *(deepcopy(header._tr) for _ in block["rows"][1:])]
        table._tbl.extend(rows[1:])
        header._tr.trPr.append(_element("tblHeader"))
        for cell in header.cells:
            cell._tc.get_or_add_tcPr().append(_element("shd", val="clear", fill=appearance.HEADER_FILL[1:]))
        for row, cells in zip(rows, block["rows"], strict=True):
            for paragraph, spans in zip(row.findall("{*}tc/{*}p"), cells, strict=True):
                self.spans(Paragraph(paragraph, table), spans, bold=row is header._tr)
        self.document.add_paragraph().paragraph_format.space_after = 0

    def image(self, block: Block) -> None:
        content = self.outline.files[block["file"]]
        content = pdf_writing.as_png(content) if block["file"].endswith(".svg") else content
        paragraph = self.document.add_paragraph()
        paragraph.alignment, paragraph.paragraph_format.keep_with_next = 1, bool(block["caption"])
        try:
            picture = paragraph.add_run().add_picture(io.BytesIO(content))
            scale = min(1, self.room[0] / picture.width, self.room[1] / picture.height)
        except Exception:  # python-docx has no one error for a damaged image.
            raise ToolError(f"The image {block['name']} is damaged.") from None
        picture.width, picture.height = int(picture.width * scale), int(picture.height * scale)
        if block["caption"]:
            picture._inline.docPr.set("descr", block["caption"])
            self.document.add_paragraph(block["caption"], "Caption").alignment = 1
