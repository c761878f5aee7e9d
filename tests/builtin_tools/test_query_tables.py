import json
from datetime import date
from decimal import Decimal

import pytest

from codeact_app.builtin_tools import query_tables, read_table
from codeact_app.builtin_tools.queries import large_csv, results
from codeact_app.monty import FileMount, MontyExecuteCodeTool, ToolError
from tests.builtin_tools.files import blank, lent
from tests.builtin_tools.test_read_table import ROWS, SAVED


def values(sql, **tables):
    return [list(row.values()) for row in query_tables(sql, tables)["rows"]]


@pytest.mark.parametrize("form", SAVED)
def test_a_file_is_read_as_read_table_reads_it(form):
    assert values("FROM t", t=lent(SAVED[form])) == ROWS


def test_money_is_exact_in_files_and_in_rows():
    bank, fees = lent("id,amount\n1,0.10\n2,0.20"), [{"id": 1, "fee": 0.1}, {"id": 2, "fee": 0.2}]
    sql = "SELECT sum(amount), sum(fee) FROM bank JOIN fees USING (id)"
    assert repr(values(sql, bank=bank, fees=fees)) == "[[Decimal('0.30'), Decimal('0.3')]]"


def test_a_scripts_rows_come_back_as_they_were():
    rows = [["a b", 'q"', "n"], ["", date(2026, 1, 5), True], [None, None, None], ['x,"\r\ny', None, False]]
    assert values("FROM t", t=rows) == rows[1:]
    assert values("SELECT count(*) FROM t", t=[["a"], [None], [None]]) == [[2]]


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("FROM read_text('{secret}')", "only the tables that you name"),
        ("FROM glob('{secret}*')", "only the tables that you name"),
        ("COPY t TO '{secret}'", "one SELECT"),
        ("LOAD httpfs", "one SELECT"),
        ("SET enable_external_access = true; FROM t", "one SELECT"),
        ("FROM sqlite_scan('{secret}', 't')", "extension"),
        ("SELECT b FROM t", r'The tables are t\("a" BIGINT\)'),
        ("SELEC 1", "syntax error"),
    ],
)
def test_sql_reaches_only_its_tables(tmp_path, sql, words):
    (secret := tmp_path / "secret").write_text("private")
    with pytest.raises(ToolError, match=words):
        values(sql.format(secret=secret), t=[{"a": 1}])
    assert secret.read_text() == "private"


def test_describe_and_repeated_names_work():
    assert values("DESCRIBE t", t=[{"a": 1}])[0][:2] == ["a", "BIGINT"]
    assert values("SELECT a, a + 1 AS a FROM t; -- two", t=[{"a": 1}]) == [[1, 2]]


def test_a_long_result_says_first_that_it_is_cut_short():
    result = query_tables("FROM range(100000000)", {})
    assert (next(iter(result.values())), result["truncated"]) == ([results.CUT_SHORT], True)
    assert len(result["rows"]) == results.MAX_ROWS


@pytest.mark.parametrize("suffix", results.FORMATS)
def test_a_result_goes_to_a_file_whole_and_in_order(suffix):
    rows = [{"客戶": f"店 {n}", "amount": Decimal(n) / 4} for n in range(30)]
    result = query_tables("FROM t ORDER BY amount DESC", {"t": rows}, to := blank(f"/output/a{suffix}"))
    assert (result["row_count"], len(result["rows"]), result["truncated"]) == (30, 20, True)
    assert query_tables("FROM t", {"t": lent(to.file.getvalue())})["rows"] == rows[::-1]


def test_text_in_a_saved_csv_is_no_formula():
    query_tables("FROM t", {"t": [["=a", "n"], ["=1+1", -1], ["-5", 2]]}, to := blank("/output/a.csv"))
    assert to.file.getvalue().decode("utf-8-sig").split() == ["'=a,n", "'=1+1,-1", "-5,2"]


def test_a_doubt_names_the_file_and_where_its_option_goes():
    with pytest.raises(ToolError, match=r'/input/file: .*decimal_mark.*\{"t": \{"path": "/input/file"'):
        values("FROM t", t=lent("a;b\nx;1.234"))
    assert values("SELECT b FROM t", t={"path": lent("a;b\nx;1.234"), "decimal_mark": ","}) == [[1234]]


BODY = "".join(f"2026-01-{n % 28 + 1:02},Shop {n % 7},{n},{n}.25\n" for n in range(1, 300))
HEADER = "day,shop,units,amount\n"
LARGE = {
    "clean": HEADER + BODY,
    "a title, and a total": f"Sales\n\n{HEADER}{BODY}Total,,44850,44924.75\n\nSource: tills\n",
    "odd lines midway": f"{HEADER}{BODY},,,\n\n{HEADER}February\n{BODY}",
    "other spellings": f'{HEADER}{BODY}5 Feb 2026, Shop 1 ,"1,200",$3.125\n2026-02-06,="007",n/a,(4.00)\n',
    "a word among numbers": f"{HEADER}{BODY}2026-02-06,Total Wine,many,1.00\n",
    "a code among numbers": f"{HEADER}{BODY}2026-02-06,Shop,007,1.00\n",
    "a time among dates": f"{HEADER}{BODY}2026-02-06 13:30,Shop,7,1.5\n",
    "a line break in a cell": f'{HEADER}{BODY}2026-02-06,"Shop\n1",7,1.00\n2026-02-07,Shop\n',
    "German": f"{HEADER}{BODY}".replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    + "06.02.2026;Süd;1.200;1.234,50\r\n",
    "Big5": f"{HEADER}{BODY}115/02/06,台北商行高雄貿易,1,1.00\n合計,,44851,44925.75\n".encode("big5"),
    "both kinds of line end": HEADER + BODY + BODY.replace("\n", "\r\n"),
    "UTF-16": f"{HEADER}{BODY}".replace(",", "\t").encode("utf-16"),
}


@pytest.fixture
def all_files_are_large(monkeypatch):
    monkeypatch.setattr(large_csv, "is_large", large_csv.is_delimited)
    monkeypatch.setattr(large_csv, "SAMPLE_BYTES", 2000)


@pytest.mark.parametrize("form", LARGE)
def test_a_large_file_gives_what_a_small_one_would(all_files_are_large, form):
    expected = read_table(path=lent(LARGE[form]), decimals=True)
    result = query_tables("FROM t", {"t": lent(LARGE[form])})
    assert result["rows"] == expected["rows"] and len(result["notes"]) == len(expected["notes"])
    assert values("SELECT count(*) FROM t", t=lent(LARGE[form])) == [[len(expected["rows"])]]


@pytest.mark.parametrize("last", [",,44850,44924.75", "2026-02-06,Total,44850,44924.75"])
def test_a_large_files_doubtful_total_is_asked_about(all_files_are_large, last):
    sql, text = "SELECT sum(units) FROM t", f"{HEADER}{BODY}{last}\n"
    with pytest.raises(ToolError, match='totals="drop"'):
        values(sql, t=lent(text))
    assert values(sql, t={"path": lent(text), "totals": "drop"}) == [[44850]]
    assert values(sql, t={"path": lent(text), "totals": "keep"}) == [[2 * 44850]]


def test_a_large_files_broken_line_is_named(all_files_are_large):
    with pytest.raises(ToolError, match=r"more cells than its header.*Shop,1,1,234\.50"):
        values("SELECT sum(amount) FROM t", t=lent(f"{HEADER}{BODY}2026-02-06,Shop,1,1,234.50\n{BODY}"))


async def test_a_script_queries_its_mounts_through_a_helper(tmp_path):
    (tmp_path / "bank.csv").write_text(HEADER + BODY)
    tool = MontyExecuteCodeTool(tools=query_tables, file_mounts=FileMount(tmp_path, "/m", "read-write"))
    code = """
tables = {"bank": {"path": "/m/bank.csv", "totals": "keep"}, "wanted": [{"shop": "Shop 1"}]}
sql = "SELECT sum(amount) AS total FROM bank JOIN wanted USING (shop)"
print((await query_tables(sql=sql, tables=tables, to="/m/out.json"))["rows"][0]["total"])
"""
    assert (await tool.check(code)).ok and (await tool.execute(code)).text == "6374.75\n"
    assert json.loads((tmp_path / "out.json").read_text()) == [{"total": 6374.75}]
    summary = tool.summarise(code)
    assert [use.path for use in (*summary.reads, *summary.writes)] == ["/m/bank.csv", "/m/out.json"]
    assert not summary.unknowns


def test_a_total_is_found_among_a_few_categories(all_files_are_large):
    body = "North,Ann's,1\nTotal Energies,Bob,2\n" * 2000
    text = f"shop,seller,units\n{body}North Total,,6000\n{body}Total Energies,,6000\nNorth,Bob,5\n"
    assert values("SELECT sum(units) FROM t", t={"path": lent(text), "totals": "keep"}) == [[24005]]
    with pytest.raises(ToolError, match=r"North Total.*may be a total"):
        values("SELECT sum(units) FROM t", t=lent(text))
    with pytest.raises(ToolError, match=r"Total Energies, 6000.*may be a total"):
        values("SELECT sum(units) FROM t", t=lent(text.replace("North Total,,6000\n", "")))


LABELS = "Total,Grand total,SUB-TOTAL,Zwischensumme,insgesamt,Ergebnis,eindtotaal,Overall, Somme,合計"


def test_a_total_is_found_among_many_names(all_files_are_large):
    body = "".join(f"{n},Name {n},1\n" for n in range(300))
    totals = "".join(f"{n},{label},300\n" for n, label in enumerate(LABELS.split(",")))
    table = {"path": lent(f"id,name,units\n{body}{totals}{body}"), "totals": "drop"}
    assert values("SELECT sum(units) FROM t", t=table) == [[600]]
