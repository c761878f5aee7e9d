import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from codeact_app.monty import FileMount, MontyExecuteCodeTool
from codeact_app.monty.fs.text import decode_text


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.text(st.sampled_from("ab1,; \n✓✗€£😀→•éüß中文Иванλ\u00a0")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
@example("a,✓\nb,✗\n", "utf-8")
def test_unicode_is_always_read_as_written(text, encoding):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "text",
    [
        "é",
        "Date,Shop,Amount\n05/01/2026,Tesco,£12.50\n06/01/2026,Boots,-£3.00\n",
        "item,price\ntea,£1.20\n",
        "Région;Ventes\nCôte d’Azur;980,00 €\n",
        "Größe;Maß\nÄÖÜ;ß\n",
        "“quoted” – dash…",
    ],
)
def test_western_text_is_read_as_written(text):
    assert decode_text(text.encode("cp1252")) == text


ASCII_ROWS = "".join(f"2026-01-05,Acme {number},{number}.50\n" for number in range(200))
CODE_PAGES = [
    ("日期,客戶,金額\n2026-01-05,恒春商行,100\n2026-01-06,高雄貿易,200\n", "cp950"),
    ("日期,客户,金额\n2026-01-05,华东贸易,100\n2026-01-06,北京商行,200\n", "gbk"),
    (f"{ASCII_ROWS}2026-01-05,华东贸易,1\n", "gbk"),
    ("日付,顧客,金額\n2026-01-05,東京商事,100\n2026-01-06,大阪物産①,200\n", "cp932"),
    ("이름,금액\n서울,1\n", "cp949"),
    ("Data,Klient,Kwota\n2026-01-05,Łódź Spółka,100\n2026-01-06,Żabka,5\n", "cp1250"),
    ("город,сумма\nМосква,200\n", "cp1251"),
    ("Tarih,Müşteri\n1,Çağrı Şahin\n", "cp1254"),
    ("วันที่,ลูกค้า\n1,กรุงเทพ\n", "cp874"),
]


@pytest.mark.parametrize(("text", "encoding"), CODE_PAGES, ids=[encoding for _, encoding in CODE_PAGES])
def test_a_common_code_page_is_read_with_no_setting(text, encoding):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp950"])
def test_the_start_of_a_file_may_end_inside_a_character(encoding):
    text = CODE_PAGES[0][0] + "台北"
    assert decode_text(text.encode(encoding)[:-1], whole=False) == text[:-1]


def test_a_named_code_page_is_obeyed_or_refused_by_name():
    assert decode_text("Ł5".encode("cp1250"), "cp1250") == "Ł5"
    with pytest.raises(ValueError, match="cp950"):
        decode_text("é".encode("cp1252"), "cp950")


def test_utf_8_with_a_foreign_line_is_refused_with_the_line():
    with pytest.raises(ValueError, match="line 2 is not UTF-8"):
        decode_text("Köln\n".encode() + "Besançon\n".encode("cp1252"))


async def test_a_script_writes_in_the_encoding_that_it_names_and_reads_it_with_none(tmp_path):
    text = CODE_PAGES[0][0]
    code = f"""
from pathlib import Path
with open("/m/a.csv", "w", encoding="cp950") as file:
    file.write({text!r})
Path("/m/b.csv").write_text("客戶", encoding="utf-8-sig")
print(open("/m/a.csv").read() == {text!r}, Path("/m/a.csv").read_text(encoding="latin-1")[:2])
"""
    outcome = await MontyExecuteCodeTool(file_mounts=FileMount(tmp_path, "/m", "read-write")).execute(code)
    assert outcome.text == "True ¤é\n"
    assert (tmp_path / "a.csv").read_bytes() == text.encode("cp950")
    assert (tmp_path / "b.csv").read_bytes() == "客戶".encode("utf-8-sig")


@pytest.mark.parametrize("mode", ["read-only", "overlay"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("name", ["a.csv", "near", "far"])
async def test_a_large_file_is_read_as_a_small_one_is(tmp_path, mode, encoding, name):
    (tmp_path / "near").symlink_to("a.csv")
    (tmp_path / "far").symlink_to(tmp_path / "a.csv")
    tool = MontyExecuteCodeTool(file_mounts=FileMount(tmp_path, "/data", mode))
    code = f"from pathlib import Path\ntext = Path({name!r}).read_text()\n"
    results = []
    for lines in (100, 200_000):
        (tmp_path / "a.csv").write_bytes(("客户名称,这是金额\r\n" * lines + "完").encode(encoding))
        results.append(
            (await tool.execute(f"{code}print([text[:12], text[-3:], len(text) // {lines}])")).text
        )
    assert results[0] == results[1]
    assert "客户名称" in results[0] or (mode == "overlay" and name != "a.csv")


async def test_a_file_of_up_to_100_mb_is_read_unless_its_text_would_be_larger(tmp_path):
    tool = MontyExecuteCodeTool(workspace_root=tmp_path)
    (tmp_path / "a").write_text("😀" + "x" * 60_000_000, "utf-8-sig")
    assert "Read its bytes" in (await tool.execute("open('a').read()")).error.message
    assert (await tool.execute("len(open('a', 'rb').read().decode())")).value == "60000002"
