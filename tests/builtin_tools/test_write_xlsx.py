import io
from datetime import UTC, date, datetime
from decimal import Decimal

import openpyxl
import pytest

from codeact_app.builtin_tools import read_table, write_xlsx
from codeact_app.monty import ToolError


def cells(*values):
    return openpyxl.load_workbook(io.BytesIO(write_xlsx({"S": [list(values)] * 2})))["S"][2]


def test_text_stays_text():
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "#N/A", "007", "2026-01-05"]
    assert [(cell.value, cell.data_type) for cell in cells(*texts)] == [(text, "s") for text in texts]


def test_what_excel_would_round_shift_or_refuse_becomes_text():
    written = cells(10**17 + 1, float("inf"), datetime(2026, 1, 5, tzinfo=UTC), "a\x00b", [1])
    expected = ["100000000000000001", "inf", "2026-01-05T00:00:00+00:00", "a\ufffdb", "[1]"]
    assert [cell.value for cell in written] == expected


def test_typed_rows_come_back_as_they_were_written():
    first = {"day": date(2026, 1, 5), "paid": True, "sum": Decimal("1.5")}
    rows = [{**first, "note": None}, {**first, "note": "late"}]
    assert read_table(write_xlsx({"Sales": [first, rows[1]], "Empty": []}))["rows"] == rows


@pytest.mark.parametrize(
    ("sheets", "words"),
    [
        ({}, "at least one"),
        ({"a/b": []}, "sheet name"),
        ({"a": [], "A": []}, "differ"),
        ({"a": [["x" * 40_000]]}, "row 1 of a is longer"),
    ],
)
def test_what_excel_could_not_open_is_refused(sheets, words):
    with pytest.raises(ToolError, match=words):
        write_xlsx(sheets)
