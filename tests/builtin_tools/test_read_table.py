import contextlib
import io
import zipfile
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codeact_app.builtin_tools import read_table
from codeact_app.builtin_tools.tables import delimited, first_lines, grid
from codeact_app.builtin_tools.tables.workbook import _value
from codeact_app.monty import ToolError
from tests.builtin_tools.files import lent, workbook

HEADER = ["day", "shop", "zip", "revenue"]
ROWS = [[date(2026, 1, 5), "Café Nord", "01234", 1960.5], [date(2026, 2, 21), "Süd", "20095", -387.0]]
CLEAN = "day,shop,zip,revenue\n2026-01-05,Café Nord,01234,1960.50\n2026-02-21,Süd,20095,-387\n"
SAVED = {
    "clean": CLEAN.encode(),
    "German Excel": (
        "Sales, Q1;;;\r\n;;;\r\nday;shop;zip;revenue\r\n05.01.2026;Café Nord;01234;1.960,50 €\r\n;;;\r\n"
        "21.02.2026;Süd;20095;-387,00 €\r\nSumme;;;1.573,50 €\r\n"
    ).encode("cp1252"),
    "American Excel": (
        'day,shop,zip,revenue,\n1/5/26,Café\u00a0Nord,="01234","$1,960.50",\n2/21/26, Süd ,20095,($387.00),'
    ).encode("utf-8-sig"),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "separator hint": ("sep=|\r" + CLEAN.replace(",", "|").replace("\n", "\r")).encode(),
    "preamble and footnote": f"Printed,2026-03-01\nBy,Finance\n\n{CLEAN}\nSource: tills".encode(),
    "units row": CLEAN.replace("revenue\n", "revenue\n,,-,EUR\n").encode(),
    "repeated header": CLEAN.replace("50\n", "50\nday,shop,zip,revenue\n").encode(),
    "JSON": (
        '{"sales": [{"day": "2026-01-05", "shop": "Café Nord", "zip": "01234", "revenue": 1960.50},'
        '{"day": "2026-02-21", "shop": "Süd", "zip": "20095", "revenue": -387}]}'
    ).encode(),
    **{kind: Path(__file__).with_name(f"sales.{kind}").read_bytes() for kind in ("xls", "ods")},
    "workbook": workbook(
        Cover=[["Read me"]],
        Sales=[
            ["Sales"],
            [],
            *([None, *row] for row in (HEADER, *ROWS)),
            [None, "Total", None, None, "=SUM(E:E)"],
        ],
    ),
}


def column(*cells, name="a", separator=";", **options):
    text = "".join(f"x{separator}{cell}\n" for cell in cells)
    return [row[name] for row in read_table(f"label{separator}{name}\n{text}".encode(), **options)["rows"]]


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(form):
    table = read_table(SAVED[form])
    assert (table["columns"], [list(row.values()) for row in table["rows"]]) == (HEADER, ROWS)
    assert list(table["types"].values()) == ["date", "text", "text", "number"]


def test_what_was_left_out_is_noted():
    table = read_table(SAVED["German Excel"])
    assert table["units"] == {"revenue": "€"}
    assert table["notes"] == [
        "Left out line 1, not part of the table: Sales, Q1",
        "Left out line 7, a total: Summe, 1.573,50 €",
    ]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234", "5,5"], [1234, 5.5]),
        (["1.234", "0.5"], [1.234, 0.5]),
        (["1 234,5", "1'000", "12,-", "−3", "4-"], [1234.5, 1000, 12, -3, -4]),
        (["₹1,23,456.50", "1.5E+3"], [123456.5, 1500]),
        (["12,5 %", "n/a", ""], [0.125, None, None]),
        (["007", "12"], ["007", "12"]),
        (["1234567890123456789", "1"], ["1234567890123456789", "1"]),
        (["+4917012345678", "5", "12E3"], ["+4917012345678", "5", "12E3"]),
        (["NT$1,200.5", "△300", "１２"], [1200.5, -300, 12]),
        (
            ["2026年2月17日", "民國115年2月17日", "115/02/17", "令和8年2月17日(火)", "R8.2.17"],
            [date(2026, 2, 17)] * 5,
        ),
        (["２０２６年２月１７日 星期二", "2026년 2월 17일", "2026. 2. 17."], [date(2026, 2, 17)] * 3),
        (
            ["2026年2月17日 下午3:05", "2026/2/17 午後 03:05:00", "2026年2月17日15時5分"],
            [datetime(2026, 2, 17, 15, 5)] * 3,
        ),
        (["TRUE", "false"], [True, False]),
        (["01/02/2026", "13/02/2026"], [date(2026, 2, 1), date(2026, 2, 13)]),
        (["5-Jan-26", "Monday, January 5th, 2026", "5. Januar 2026", "2026/1/5"], [date(2026, 1, 5)] * 4),
        (["2026-01-05T13:30", "1/25/2026 1:30 PM"], [datetime(2026, 1, day, 13, 30) for day in (5, 25)]),
    ],
)
def test_cells_take_the_type_of_their_column(cells, values):
    assert column(*cells) == values


def test_the_first_iso_date_does_not_vouch_for_a_wrong_one():
    assert column("2026-01-05", "2026-02-30") == ["2026-01-05", "2026-02-30"]
    assert column("2026-01-05", "2026-01-06 00:00", "") == [date(2026, 1, 5), date(2026, 1, 6), None]
    assert column("2026-01-05", "2026-01-06T08:30") == [datetime(2026, 1, 5), datetime(2026, 1, 6, 8, 30)]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.floats(allow_nan=False) | st.decimals(-2e9, 2e9, places=7).map(float))
def test_a_workbooks_number_has_the_15_digits_that_it_shows(number):
    assert _value(number) == float(f"{number:.15g}")


def test_day_counts_are_dates_only_in_a_column_named_so():
    assert column(46027, 20260105, name="Order date") == [date(2026, 1, 5)] * 2
    assert column(1150105, name="交易日期") == [date(2026, 1, 5)]
    assert column(46027) == [46027]


def test_three_decimals_between_commas_are_decimals():
    assert column("1.234", separator=",") == [1.234]


@pytest.mark.parametrize(
    ("cell", "option", "choice", "value"),
    [("1.234", "decimal_mark", ",", 1234), ("01/02/2026", "date_order", "MDY", date(2026, 1, 2))],
)
def test_an_ambiguous_cell_is_refused_with_its_line_and_the_option_that_settles_it(
    cell, option, choice, value
):
    with pytest.raises(ToolError) as refusal:
        column(cell)
    assert f"'{cell}' on line 2" in str(refusal.value) and f'{option}="{choice}"' in str(refusal.value)
    assert column(cell, **{option: choice}) == [value]
    assert column(cell, text_columns=["a"]) == [cell]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("firm,value\nA,1\nB,2\nTotal,3", [["A", 1], ["B", 2]]),
        ("firm,value\nA,1\nTotal,7\nB,2", [["A", 1], ["Total", 7], ["B", 2]]),
        ("firm,value\nA,1\nB,2\nC,3", [["A", 1], ["B", 2], ["C", 3]]),
        ("firm,city,value\nA,Oslo,5\nTotal,Paris,5", [["A", "Oslo", 5], ["Total", "Paris", 5]]),
        ("firm,value\nA,1\nA Total,1\nB,2\nB Total,2\nGrand Total,3", [["A", 1], ["B", 2]]),
        ("firm,value\nA,5\nTotal Wine,5\nB,2", [["A", 5], ["Total Wine", 5], ["B", 2]]),
        ("area,shop,value\nN,A,1\nN,B,2\nN,Total,3", [["N", "A", 1], ["N", "B", 2]]),
        ("firm,unit,value\nA,kg,1\nB,kg,2\nTotal,kg,3", [["A", "kg", 1], ["B", "kg", 2]]),
        ("Firma;Wert\nA;1\nA Ergebnis;1\nB;2\nB Ergebnis;2\nGesamtergebnis;3", [["A", 1], ["B", 2]]),
        ("firm,value\nTotal,3\nA,1\nB,2", [["A", 1], ["B", 2]]),
        ("firm,value\nTotal,7\nA,1\nB,2", [["Total", 7], ["A", 1], ["B", 2]]),
        ("firm,value\nA,1\nB,1\nC,2\nTotal,4\nAverage,1.33", [["A", 1], ["B", 1], ["C", 2]]),
        ("rating,votes\nGood,1\nPoor,2\nAverage,7", [["Good", 1], ["Poor", 2], ["Average", 7]]),
        ("rating,votes\nA,1\nB,3\nAverage,2\nC,5", [["A", 1], ["B", 3], ["Average", 2], ["C", 5]]),
        ("客戶,金額\n甲,1\n乙,2\n本月合計,3", [["甲", 1], ["乙", 2]]),
        ('```json\n{"a": 1}\n{"a": 2}\n```', [[1], [2]]),
        (",2025,2026\nA,1,2\nB,3,4", [["A", 1, 2], ["B", 3, 4]]),
        ("amount\n1,5\n2,25", [[1.5], [2.25]]),
        ("id,tags\n1,a;b\n2,c;d", [[1, "a;b"], [2, "c;d"]]),
        ("Report,Sales\n\nfirm,value\nA,1\nB,2", [["A", 1], ["B", 2]]),
        ("firm,value\nA,open\nB,1\nC,2\nD,3", [["A", "open"], ["B", "1"], ["C", "2"], ["D", "3"]]),
        ("Staff\nname,city\nA,Oslo\nB,", [["A", "Oslo"], ["B", None]]),
        ("a,a\n1,2", [[1, 2]]),
        ("firm,value", []),
        ("size\nS\nM\nL\n38\n40\n42\n44", [["S"], ["M"], ["L"], ["38"], ["40"], ["42"], ["44"]]),
        ("Shop sales\n\namount\n1\n2\n3", [[1], [2], [3]]),
        ("Report,Sales\nYear,2026\n\nfirm,value\nA,1\nB,2\nC,5", [["A", 1], ["B", 2], ["C", 5]]),
        ("firm,value\nA,1\nB,2\n\nfirm,value\nC,4\nD,5", [["A", 1], ["B", 2], ["C", 4], ["D", 5]]),
    ],
)
def test_data_rows_are_told_from_titles_headers_and_totals(text, rows):
    assert [list(row.values()) for row in read_table(text.encode())["rows"]] == rows


def test_a_row_that_may_be_a_total_under_another_name_is_kept_with_a_warning():
    table = read_table(b"region,value\nN,10\nS,20\nE,4\nAll regions,34")
    assert len(table["rows"]) == 4
    assert table["notes"] == [
        "Kept line 5, but it is the sum of the other rows and may be a total: All regions, 34"
    ]


def test_a_workbook_is_read_as_it_looks():
    def adjust(sheet):
        sheet.merge_cells("A2:A3")
        sheet["B2"].number_format = "00000"

    data = workbook(adjust, Sales=[["region", "zip", "units"], ["North", 123, 1], [None, 20095, 2]])
    assert [list(row.values()) for row in read_table(data)["rows"]] == [
        ["North", "00123", 1],
        ["North", "20095", 2],
    ]


@pytest.mark.parametrize("lengths", [(2, 9), (9, 2)])
def test_one_of_two_tables_on_a_sheet_must_be_chosen_and_is_then_read_alone(lengths):
    first, second = ([[f"name {n}", 10**n] for n in range(length)] for length in lengths)
    data = workbook(Sales=[["region", "total"], *first, [], ["Stock"], ["product", "units"], *second])
    below = len(first) + 4
    with pytest.raises(ToolError, match=rf"several tables, on line 1 .* and line {below} \(product, units"):
        read_table(data)
    for header_row, rows in ((1, first), (below, second)):
        table = read_table(data, header_row=header_row)
        assert [list(row.values()) for row in table["rows"]] == rows
        assert "not part of the table" in table["notes"][0]


def bomb():
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(101 * 1024**2))
    return data.getvalue()


TWO_SHEETS = workbook(Jan=[["a", "b"], ["x", 1]], Feb=[["a", "b"], ["x", 2]])
REFUSED = {
    "is empty": lambda: b"\n,,\n",
    "header_row=1 or header_row=2": lambda: b"size\nS\n38\n40\n42",
    "header_row=0": lambda: b"A,1\nB,2\nC,3",
    "Line 2 .* more cells": lambda: b"a,b\nx,1,234.50",
    "Line 2 opens a quote": lambda: b'a,b\n"x,1\ny,2\n',
    'totals="drop"': lambda: b"a,b\nx,1\ny,2\nTotal,9",
    "sheet='Jan'": lambda: TWO_SHEETS,
    "Line 2 has a formula": lambda: workbook(Sales=[["a", "b"], ["x", "=1+1"], ["y", 3]]),
    "damaged": lambda: TWO_SHEETS[:200],
    "not its path": lambda: b"/input/sales.csv",
    "unpacks to more than": bomb,
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(words):
    with pytest.raises(ToolError, match=words):
        read_table(REFUSED[words]())


def test_options_settle_what_the_file_does_not():
    assert read_table(TWO_SHEETS, sheet="feb")["rows"] == [{"a": "x", "b": 2}]
    assert read_table(b"A,1\nB,2", header_row=0)["rows"][0] == {"column_1": "A", "column_2": 1}
    assert len(read_table(b"a,b\nx,1\ny,2\nTotal,9", totals="drop")["rows"]) == 2


def test_money_is_exact_on_request():
    exact = [Decimal("0.10"), Decimal("1234567890123.4567"), Decimal(-3)]
    assert column("0.10", "1,234,567,890,123.4567", "(3)", decimals=True) == exact
    assert read_table(workbook(S=[["a"], [0.1], [2]]), decimals=True)["rows"][0]["a"] == Decimal("0.1")


def test_the_notes_come_first_and_a_path_is_read_like_data():
    table = read_table(path=lent("報表\n\n客戶,金額\n台北商行,1\n高雄貿易,2\n".encode("big5")))
    assert next(iter(table.items())) == ("notes", ["Left out line 1, not part of the table: 報表"])
    assert table["columns"] == ["客戶", "金額"]


def test_an_error_in_a_cell_is_not_taken_for_an_empty_one():
    table = read_table(workbook(S=[["a", "b"], ["x", 1], ["y", "#DIV/0!"], ["z", 2]]))
    assert table["notes"] == ["b is kept as text: '#DIV/0!' on line 3 is not a number."]


AMOUNTS = st.decimals(-(10**9), 10**9, places=2)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(AMOUNTS, min_size=1, max_size=20), st.sampled_from([".,", ",.", ", "]), st.booleans())
def test_a_column_of_amounts_comes_back_exactly(amounts, marks, in_brackets):
    spelled = [f"{amount:,} €".translate(str.maketrans(".,", marks)) for amount in amounts]
    cells = [f"({text[1:]})" if in_brackets and text[0] == "-" else text for text in spelled]
    assert column(*cells, decimals=True, totals="keep") == amounts


def test_too_many_cells_are_refused(monkeypatch):
    monkeypatch.setattr(grid, "MAX_CELLS", 5)
    with pytest.raises(ToolError, match="more than 5 cells"):
        read_table(CLEAN.encode())


def test_a_preview_shows_cells_as_written_from_a_file_cut_anywhere():
    lines = first_lines(b'Title\na;b\nx;1.234\ny;"cut\noff', 3).lines
    assert [line.cells for line in lines] == [["Title"], ["a", "b"], ["x", "1.234"]]


PIECES = [
    *',;\n\n"-.(%€ ',
    "1",
    "234",
    "a",
    "Total",
    "01/02/26",
    "2026-01-05",
    " 25:00",
    "e+9",
    "²",
    "٣",
    "date",
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gives_a_table_or_a_message(text):
    with contextlib.suppress(ToolError):
        table = read_table(text.encode())
        assert all(list(row) == table["columns"] for row in table["rows"])


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("a1,;\t \r\n\x0b\x1f\u3000", max_size=12), st.sampled_from([*",;\t ", delimited.ONE_COLUMN]))
def test_the_quick_way_splits_text_as_the_careful_one_does(text, separator):
    careful = grid.filled_lines(delimited._rows(text, separator, cut_short=False))
    assert grid.filled_lines(delimited._all_rows(text, separator)) == careful
