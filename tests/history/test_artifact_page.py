import io
from datetime import datetime
from html import unescape

import openpyxl
import pytest
from django.utils.html import strip_tags

from codeact_app.builtin_tools import write_document
from dashboard.rendering import file_preview
from tests.support.greedy import with_many_styles

pytestmark = pytest.mark.slow


@pytest.fixture
def show(site, add_file):
    def open_page(name, content, query="", **fields):
        response = site.get(f"/artifacts/{add_file(f'/output/{name}', content, **fields).id}/?{query}")
        assert response.status_code == 200
        return response

    return open_page


def words(response):
    return unescape(strip_tags(response.text))


def cells(response):
    return [row.cells for row in response.context["table"].rows]


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        'city,total,day\nKöln,"1.234,50",01/02/2026\n'.encode(),
        "Sales 2026;;\r\n;;\r\ncity;total;day\r\nKöln;1.234,50;01/02/2026\r\n;;\r\n".encode("cp1252"),
        "sep=;\ncity;total;day\nKöln;1.234,50;01/02/2026\n".encode("utf-8-sig"),
        "city\ttotal\tday\r\nKöln\t1.234,50\t01/02/2026\r\n".encode("utf-16"),
    ],
    ids=["plain", "title row", "sep line", "unicode text"],
)
def test_a_csv_shows_its_cells_as_written_however_it_was_saved(show, content):
    rows = cells(show("sales.CSV", content))
    assert rows[-2:] == [["city", "total", "day"], ["Köln", "1.234,50", "01/02/2026"]]


def test_no_row_is_hidden_for_looking_like_a_title(show):
    sizes = ["size", "S", "M", "L", "38", "40", "42", "44"]
    assert cells(show("sizes.csv", "\n".join(sizes))) == [[size] for size in sizes]
    first, second = [["region", "total"], ["N", "1"]], [["product", "units"], *[["tea", "2"]] * 6]
    page = show("two.xlsx", workbook(Both=[*first, [], *second]))
    assert cells(page) == first + second
    assert [row.number for row in page.context["table"].rows][:3] == [1, 2, 4]


def test_a_formula_that_was_saved_without_its_result_is_not_shown_as_empty(show):
    assert "Formula with no saved result" in show("a.xlsx", workbook(Sums=[["a", "b"], [1, "=A2*2"]])).text


def test_a_workbook_shows_each_sheet(show):
    content = workbook(
        Sales=[["Sales 2026"], [], ["day", "total", "note"], [datetime(2026, 3, 1), 0.1 + 0.2, None]],
        Costs=[["item", "cost"], ["rent", 0]],
    )
    first, second = (show("book.xlsx", content, query) for query in ("", "sheet=Costs"))
    assert first.context["table"].sheets == ["Sales", "Costs"]
    assert cells(first) == [["Sales 2026", "", ""], ["day", "total", "note"], ["2026-03-01", "0.3", ""]]
    assert cells(second) == [["item", "cost"], ["rent", "0"]]
    assert "No preview" in show("book.xlsx", content, "sheet=Gone").text


def test_a_long_wide_table_is_shown_in_part_and_says_so(show):
    header = ",".join(f"c{n}" for n in range(60))
    row = '"two\nlines ' + "é" * 100 + '"' + ",1" * 59
    page = show("large.csv", "\n".join([header, *[row] * 2000]))
    assert "first 200 rows and 50 columns" in page.text
    assert [len(row) for row in cells(page)] == [50] * 200


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("lead", ["", "a", "ab", "abc"])
def test_a_large_text_is_cut_between_characters(show, monkeypatch, encoding, lead):
    monkeypatch.setattr(file_preview, "MAX_TEXT_BYTES", 1000)
    text = lead + "Grüße aus Köln 😀 " * 200
    page = show("large.txt", text.encode(encoding))
    shown = page.context["shown"].text
    assert len(shown) > 400 and text.startswith(shown) and "Showing the start" in page.text


def test_text_is_read_in_the_agents_legacy_encoding(show, agent):
    agent.legacy_encoding = "cp1251"
    agent.save()
    assert "Отчёт за март" in words(show("a.txt", "Отчёт за март".encode("cp1251")))


def test_markdown_is_formatted_and_links_to_the_runs_files(show, add_file):
    chart = add_file("/output/chart.png", "png")
    page = show("report.md", "# Totals\n\nSee /output/chart.png")
    assert "<h1>Totals</h1>" in page.text and f'href="/artifacts/{chart.id}/"' in page.text
    assert "# Totals" in show("report.md", "# Totals", "view=text").text


@pytest.mark.parametrize("link", ["![a](my%20chart.png)", "[a](<./my chart.png>)", "[a](../input/a.csv)"])
def test_a_relative_link_in_markdown_leads_to_the_file(show, add_file, link):
    chart, upload = add_file("/output/my chart.png", "png"), add_file("/input/a.csv", "a")
    assert f'href="/artifacts/{(chart if "chart" in link else upload).id}/"' in show("report.md", link).text


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        ('{"a":[1,"é"]}', '{\n  "a": [\n    1,\n    "é"\n  ]\n}'),
        ('{"a": 1, "a": 2}', '{"a": 1, "a": 2}'),
        ("[0.10000000000000000001]", "[0.10000000000000000001]"),
        ('["\\ud800"]', '[\n  "\ud800"\n]'),
        ('{"broken', '{"broken'),
        ("[" * 5000, "[" * 5000),
    ],
    ids=range(6),
)
def test_json_is_indented_only_where_that_changes_nothing(show, content, shown):
    assert show("a.json", content).context["shown"].text == shown


@pytest.mark.parametrize("name", ["a.html", "a.md", "a.csv", "a.json", "<img src=x onerror=y>.txt"])
def test_markup_in_a_file_or_its_name_stays_text(show, name):
    page = show(name, "<img src=x onerror=y>,b\n<img src=x onerror=y>,2")
    assert "<img src=x" not in page.text and "<img src=x" in words(page)


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.bin", bytes(range(256)) * 4, "not text"),
        ("a.csv", b"a,b\nsome\0text,2\n", "NUL bytes"),
        ("a.csv", b"", "empty"),
        ("a.xlsx", b"PK\x03\x04 cut off", "No preview"),
    ],
    ids=["binary", "nul", "empty", "damaged"],
)
def test_a_file_without_a_preview_says_why_and_can_be_downloaded(show, name, content, reason):
    page = show(name, content)
    assert reason in page.text and "/download/" in page.text


def test_any_two_versions_of_a_path_can_be_compared(show, add_file, past_run):
    foreign = add_file("/output/a.txt", "another run's", run=past_run())
    first = add_file("/output/a.txt", "same\none\n")
    add_file("/output/a.txt", "same\ntwo\n")

    assert "−two+three" in words(show("a.txt", "same\nthree\n", "view=changes"))
    page = words(show("a.txt", "same\nfour\n", f"view=changes&against={first.id}"))
    assert "From version 1 to version 4" in page and "−one+four" in page
    assert "another run" not in words(show("a.txt", "same\nfive\n", f"view=changes&against={foreign.id}"))
    deleted = show("a.txt", None, kind="deleted")
    assert "−same−five" in words(deleted) and "/download/" not in deleted.text


def test_versions_that_differ_are_never_said_to_have_no_changes(show, add_file):
    add_file("/output/a.txt", "é")
    assert "another encoding" in show("a.txt", "é".encode("utf-16"), "view=changes").text
    add_file("/output/b.txt", "")
    assert "the file was deleted" in show("b.txt", None, kind="deleted").text


@pytest.mark.parametrize(("limit", "value"), [("MAX_DIFF_BYTES", 10), ("MAX_DIFF_LINES", 0)])
def test_versions_too_large_to_compare_whole_are_not_compared_in_part(
    show, add_file, monkeypatch, limit, value
):
    monkeypatch.setattr(file_preview, limit, value)
    add_file("/output/a.txt", "the same start, then one end")
    assert "not compared here" in show("a.txt", "the same start, then another", "view=changes").text


def test_a_small_workbook_that_is_slow_to_read_costs_the_server_nothing(show, monkeypatch):
    monkeypatch.setattr(file_preview, "CPU_SECS", 0.02)
    page = show("styles.xlsx", with_many_styles(workbook(Sales=[["a"], [1]])))
    assert "takes too much time or memory to show here" in words(page)


LETTER = "# 對帳報告\n\n<script>x</script>\n\n| Who | Sum |\n|-|-|\n" + "| A | 1 |\n" * 60


def test_a_pdf_is_shown_a_page_at_a_time_as_a_picture_with_its_text(site, show):
    data = write_document(LETTER, "pdf")
    first = show("a.pdf", data)
    assert "Page 1 of 2" in words(first) and "對帳報告" in first.text and "<script>x" not in first.text
    assert "Page 2 of 2" in words(show("a.pdf", data, "page=9"))
    address = f"/artifacts/{first.context['artifact'].id}/pages"
    assert site.get(f"{address}/2/").content.startswith(b"\x89PNG")
    assert site.get(f"{address}/3/").status_code == site.get(f"{address}/0/").status_code == 404


def test_a_docx_shows_its_headings_text_and_tables(show):
    page = show("a.docx", write_document(LETTER, "docx")).text
    assert "<h2>對帳報告</h2>" in page and "&lt;script&gt;x" in page and page.count("<td>A</td>") == 60


@pytest.mark.parametrize("name", ["a.pdf", "a.docx"])
def test_a_damaged_document_says_so(show, name):
    assert "damaged" in words(show(name, b"not what its name says"))
