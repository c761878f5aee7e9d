import io

import docx
import pdfplumber
import pytest
import typst
from PIL import Image

from codeact_app.builtin_tools import documents, draw_chart, read_document, write_document, write_xlsx
from codeact_app.monty import ToolError
from tests.builtin_tools.files import lent

TABLE = [["發票", "Problem", "Amount"], ["INV-1", "Paid short", "1,200.50"], ["INV-2", "", "-5.00"]]
REPORT = """# 對帳報告

**注意：**本月 #read("x") $y$ <b>Łódź</b>

| 發票 | Problem | Amount |
|---|---|---|
| INV-1 | Paid short | 1,200.50 |
| INV-2 | | -5.00 |

1. first
   - nested
"""
FORMATS = ["pdf", "docx"]


@pytest.mark.parametrize("format", FORMATS)
def test_a_report_reads_back_with_its_text_as_text_and_its_table(format):
    found = read_document(lent(write_document(REPORT, format)))
    assert found["text"].splitlines()[:2] == ["對帳報告", '注意：本月 #read("x") $y$ <b>Łódź</b>']
    assert (found["tables"], found["notes"]) == ([{"page": 1, "rows": TABLE}], [])


def test_a_pdf_holds_its_chinese_font_and_sets_amounts_to_the_right():
    data = write_document(REPORT, "pdf")
    page = pdfplumber.open(io.BytesIO(data)).pages[0]
    assert "+NotoSansCJKtc" in page.chars[0]["fontname"] and b"/FontFile3" in data
    ends = {word["text"]: word["x1"] for word in page.extract_words()}
    assert ends["1,200.50"] == pytest.approx(ends["-5.00"], abs=0.1)


def test_a_chart_goes_into_both_formats():
    images = {"/output/圖 1.svg": lent(draw_chart("bar", ["台北"], {"s": [7]}, title="金額"))}
    markdown = "Before ![Figure 1](</output/圖 1.svg>) after"
    text = read_document(data=write_document(markdown, "pdf", images))["text"]
    assert all(words in text for words in ("Before", "台北", "Figure 1", "after"))
    images["/output/圖 1.svg"].file.seek(0)
    assert len(docx.Document(io.BytesIO(write_document(markdown, "docx", images))).inline_shapes) == 1


def test_a_long_pdf_repeats_its_header_and_is_read_in_parts(monkeypatch):
    data = write_document("| No | Name |\n|-|-|\n" + "".join(f"| {n} | x |\n" for n in range(100)), "pdf")
    monkeypatch.setattr(documents, "MAX_PAGES", 1)
    second = read_document(data=data, first_page=2)
    assert second["notes"] == ["Stopped after page 2. Go on with first_page=3."]
    assert second["tables"][0]["page"] == 2 and second["tables"][0]["rows"][0] == ["No", "Name"]


def test_letters_that_are_printed_twice_to_look_bold_are_read_once():
    twice = "#place[Bill 1100]#place(dx: 0.4pt, dy: 0.3pt)[Bill 1100]"
    assert read_document(data=typst.compile(twice.encode()))["text"] == "Bill 1100"


def test_a_scan_is_named_as_one():
    Image.new("L", (600, 800), 200).save(scan := io.BytesIO(), "PDF")
    found = read_document(data=scan.getvalue())
    assert found["pages"] == [{"number": 1, "text": "", "scanned": True}] and "a scan" in found["notes"][0]


def test_a_docx_gives_its_letterhead_its_pages_and_a_merged_amount_once():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Invoice 7"
    document.add_paragraph("One")
    document.add_page_break()
    cells = document.add_table(1, 3).rows[0].cells
    cells[0].merge(cells[1]).text, cells[2].text = "500", "due"
    document.save(saved := io.BytesIO())
    found = read_document(data=saved.getvalue())
    assert found["pages"][0]["text"] == "Invoice 7\nOne"
    assert found["tables"] == [{"page": 2, "rows": [["500", "", "due"]]}]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"%PDF-1.7\nnothing more", "damaged"),
        (b"a,b\n1,2", "neither a PDF nor a docx"),
        (write_xlsx({"S": [["a"]]}), "read_table"),
        (b"\xd0\xcf\x11\xe0", "old .doc"),
    ],
    ids=["cut", "text", "workbook", "old"],
)
def test_what_is_no_document_is_refused_with_the_cause(data, words):
    with pytest.raises(ToolError, match=words):
        read_document(data=data)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("images", "words"),
    [({}, "Pass it too"), ({"a": b"text"}, "not SVG"), ({"a": b"\x89PNG cut"}, "damaged|cannot be set")],
)
def test_an_image_that_cannot_be_shown_is_refused(format, images, words):
    with pytest.raises(ToolError, match=words):
        write_document("![](a)", format, images)


def test_an_amount_with_spaces_gets_room_to_stay_whole():
    def widths(amount):
        markdown = f"| Why | And | Sum |\n|---|---|---|\n| {'word ' * 20} | {'word ' * 20} | {amount} |"
        (table,) = docx.Document(io.BytesIO(write_document(markdown=markdown, format="docx"))).tables
        return [column.width for column in table.columns]

    assert widths("1 234 567,50 €") == widths("1.234.567,50€.")
