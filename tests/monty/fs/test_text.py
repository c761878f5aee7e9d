import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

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
        "item,price\ntea,£1.20\n",
        "Région;Ventes\nCôte d’Azur;980,00 €\n",
        "Größe;Maß\nÄÖÜ;ß\n",
        "“quoted” – dash…",
    ],
)
def test_the_legacy_code_page_is_read_as_written(text):
    assert decode_text(text.encode("cp1252")) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("姓名,金額\n台北,100\n高雄,200\n", "big5"),
        ("город,сумма\nМосква,200\n", "cp1251"),
        ("이름,금액\n서울,1\n", "euc_kr"),
    ],
)
def test_another_code_page_is_refused(text, encoding):
    with pytest.raises(ValueError, match="cp1252"):
        decode_text(text.encode(encoding))
