import random
import string
from importlib import import_module

import pytest
from django.apps import apps

from codeact_app.errors import Invalid
from codeact_app.history import index, search
from codeact_app.history.listing import filter_runs
from codeact_app.models import RunDigest
from codeact_app.runs.change import changing
from codeact_app.runs.events import Draft

pytestmark = pytest.mark.slow


@pytest.fixture(params=["rare", "common"])
def find(request, operator, monkeypatch):
    """Rare and common words take different queries."""
    if request.param == "common":
        for name, value in {"COMMON_MATCHES": 0, "COMMON_SHARE": 0, "SAMPLE_PERCENT": 100}.items():
            monkeypatch.setattr(search, name, value)
    return lambda q, **filters: list(filter_runs(operator, q=q, **filters))


def test_prompts_code_and_answers_are_searched_and_words_may_come_from_different_ones(past_run, find):
    run = past_run("Sum the invoices", code="rows = fetch_data('ledger')", answer="The total is 4711.")
    other = past_run("Sum the orders", status="failed")

    for query in ("invoices", "ledger", "4711", "INVOICE", "invoices ledger total", "fetch_data", "data"):
        assert find(query) == [run], query
    assert find("sum") == [other, run]
    assert find("sum", status="completed") == [run]
    assert find("orders ledger") == find("voices") == find("fetch_orders") == []


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Umsätze für München", "umsatze munchen"),
        ("Straße", "STRASSE"),
        ("Łódź, Tromsø and Đà Nẵng", "Lodz tromso da nang"),
        ("Lodz", "ŁÓDŹ"),
        ("q3_sales_summary.xlsx", "sales_summary"),
        ("Отчёт за МАРТ", "март"),
        ("東京の売上を集計して", "売上"),
        ("東京の売上を集計して", "京"),
        ("월별 매출을 요약", "월별"),
        ("बिक्री की रिपोर्ट", "रिपोर्ट"),
        ("ＦＵＬＬ width", "full"),
        ("open('/output/q3-report.xlsx')", "q3-report.xlsx"),
        ("before\0after \ud800 half", "after half"),
        (r"'tea\ncoffee in C:\temp'", "coffee temp"),
        ("x" * 5000, "x" * 200),
    ],
    ids=range(15),
)
def test_text_is_found_however_it_is_written(past_run, find, text, query):
    past_run("Something else")
    run = past_run(code=text)
    assert find(query) == [run]


@pytest.mark.parametrize(
    "query",
    ['"', "'", "*", "a OR b", "NOT x", "NEAR(a b)", "words:hello", "!hello | x", "%", "\\", "\0", "_"],
)
def test_query_syntax_is_only_text(past_run, find, query):
    past_run("Hello a")
    assert find(query) == []


def test_operators_of_the_query_languages_are_found_as_words(past_run, find):
    run = past_run("this AND NOT that")
    assert find('"AND" NOT:*') == [run]


def test_a_follow_up_and_a_reviewers_edit_become_searchable(past_run, find):
    run = past_run("first")
    assert find("second") == []
    with changing(run.id) as change:
        change.drafts.append(Draft("prompt", {"text": "second"}))
        change.drafts.append(Draft("approval.decided", {"code": "edited = 1"}))
    assert find("first second edited") == [run]


def test_a_run_with_more_words_than_the_index_holds_is_found_by_its_first_ones(past_run, operator):
    draw = random.Random(0)
    words = ["".join(draw.choices(string.ascii_lowercase, k=30)) for _ in range(50_000)]
    run = past_run("enormous", answer=" ".join(words))
    assert list(filter_runs(operator, q=f"enormous {words[20_000]}")) == [run]


def test_runs_indexed_before_strokes_were_dropped_are_found_after_the_upgrade(past_run, operator):
    run = past_run("Łódź")
    index.catch_up()
    RunDigest.objects.update(words="łodz")
    import_module("codeact_app.migrations.0013_index_letters_with_strokes").index_again(apps, None)
    assert list(filter_runs(operator, q="Łódź")) == [run]


def test_an_overlong_query_is_refused(operator):
    with pytest.raises(Invalid, match="at most 300"):
        filter_runs(operator, q="word " * 100)


def test_a_backlog_is_indexed_in_batches_and_an_idle_index_only_reads(
    past_run, operator, monkeypatch, django_assert_num_queries
):
    monkeypatch.setattr(index, "BATCH_RUNS", 2)
    runs = [past_run("needle") for _ in range(5)]
    assert [index.catch_up(1) for _ in range(3)] == [True, True, False]
    with django_assert_num_queries(1):
        index.catch_up()
    assert list(filter_runs(operator, q="needle")) == runs[::-1]


async def test_the_background_pass_ends_even_while_every_run_keeps_changing(
    orm_in_async, past_run, monkeypatch
):
    runs, write = [past_run("needle") for _ in range(3)], index._write

    def write_and_change(batch):
        write(batch)
        for run in runs:
            with changing(run.id) as change:
                change.drafts.append(Draft("message.delta", {"text": "more"}))

    monkeypatch.setattr(index, "BATCH_RUNS", 2)
    monkeypatch.setattr(index, "_write", write_and_change)
    await index.follow()
    assert list(RunDigest.objects.values_list("words", flat=True)) == ["needle"] * 3
