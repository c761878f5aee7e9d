"""The offline connection and the example agent, through the engine."""

import io
import json
import shutil
from pathlib import Path

import openpyxl
import pytest
from django.core.files.base import ContentFile

from codeact_app.actions import runs
from codeact_app.builtin_tools import read_document, read_table
from codeact_app.connections.offline.examples import SCRIPTS
from codeact_app.errors import SetupError
from codeact_app.examples import installation
from codeact_app.models import Agent, Connection, Tool, Toolset
from codeact_app.runtime.database import db
from codeact_app.storage import blobs
from tests.builtin_tools.files import workbook
from tests.support.desk import fenced, pending, printed

pytestmark = pytest.mark.slow

REFUNDS, USERS, REPORT, REMINDERS, CHART, MONTH_END = SCRIPTS


@pytest.fixture(autouse=True)
def first_start(settings, transactional_db):
    shutil.rmtree(settings.CODEACT_DATA_DIR / "examples", ignore_errors=True)
    (settings.CODEACT_DATA_DIR / "outbox.jsonl").unlink(missing_ok=True)


@pytest.fixture
def ask(desk):
    async def ask(prompt, **files):
        await db(installation.install)
        uploads = [
            ContentFile(data, name=name if "." in name else f"{name} (1).csv") for name, data in files.items()
        ]
        return await desk.settle(await db(runs.start_run, desk.operator, "example", prompt, uploads))

    return ask


def output_of(run, name):
    with blobs.open_blob(run.artifacts.get(path=f"/output/{name}").sha256) as file:
        return file.read()


def report_of(run):
    return output_of(run, "report.md").decode()


async def test_any_other_prompt_is_told_how_to_connect_a_model(ask):
    run = await ask("What is the capital of France?")
    assert "not a model" in run.answer and "Connections" in run.answer
    assert not run.executions.exists()


async def test_each_block_is_a_call_and_the_real_results_are_reported(ask, desk):
    run = await ask(fenced("open('/output/a.txt', 'w').write('hi')\nprint(6 * 7)", "print('never')", "1 / 0"))
    first, second, third = pending(run)
    await desk.decide(third)
    await desk.decide(second, False, reason="Too loud")
    await desk.decide(first)
    answer = (await desk.settle(run)).answer
    assert all(
        words in answer for words in ("not a model", "42", "/output/a.txt", "Too loud", "ZeroDivision")
    )
    assert "never" not in printed(run)


async def test_the_users_example_prints_users_admins_and_the_product(ask, desk):
    run = await desk.approve(await ask(f" {USERS.lower()}.\n"))
    assert printed(run).splitlines()[1:] == ["Admins: owner, operator", "7 * (3 * 2) = 42"]


async def test_the_email_example_asks_about_its_calls(ask, desk, settings):
    run = await desk.approve(await ask(REMINDERS))
    first, _ = pending(run)[0].subject.calls
    assert first.arguments["to"] == "owner@example.com"
    await desk.approve(run, exclude=[first.index], reason="On leave")
    assert run.status == "completed" and "On leave" in run.answer
    outbox = (settings.CODEACT_DATA_DIR / "outbox.jsonl").read_text().splitlines()
    assert [json.loads(line)["to"] for line in outbox] == ["operator@example.com"]


async def test_the_refunds_example_is_one_complete_plan_from_which_rows_can_be_left_out(ask, desk):
    run = await desk.approve(await ask(REFUNDS))
    plan = pending(run)[0].subject
    assert (len(plan.calls), plan.complete, [*plan.totals["sample_refund"]]) == (120, True, ["amount"])
    await desk.approve(run, exclude=[plan.calls[0].index])
    assert printed(run).endswith("Refunded 119 of 120 returns.\n")


async def test_the_report_example_totals_the_sample(ask, desk):
    run = await desk.approve(await ask(REPORT))
    assert run.answer.endswith("Files: `/output/report.md`")
    assert "| East | 2,511.00 |" in report_of(run) and "**7,519.50**" in report_of(run)


SAVED = {
    "clean": b"region,revenue\nNorth,1200.5\nSouth,-20\nNorth,34",
    "German Excel": "Q1\r\n\r\nRegion;Revenue (€)\r\nNorth;1.200,50 €\r\nSouth;-20\r\n;\r\nNorth;34".encode(
        "cp1252"
    ),
    "Unicode text": "REGION \tAmount\nNorth\t1 200,5\nSouth\t20-\nnorth \t34\n".encode("utf-16"),
    "accounting": b'\xef\xbb\xbfregion,sales\nNorth,"$1,200.50"\nSouth,($20.00)\nNorth,34\nTotal,"1,214.50"',
    "subtotals": b"region,revenue\nNorth,1200.5\nNorth,34\nNorth Total,1234.5\nSouth,-20\n,1214.5",
    "workbook": workbook(
        Sales=[["Sales, Q1"], [], ["Region", "Revenue"], ["North", 1200.5], ["South", -20], ["North", 34]]
    ),
}


@pytest.mark.parametrize("form", SAVED)
async def test_the_report_example_totals_an_upload_however_it_was_saved(ask, desk, form):
    report = report_of(await desk.approve(await ask(REPORT, sales=SAVED[form])))
    assert "| North | 1,234.50 |\n| South | -20.00 |\n| **Total** | **1,214.50** |" in report


@pytest.mark.parametrize("form", ["German Excel", "workbook"])
async def test_the_chart_example_gives_totals_a_chart_and_a_workbook(ask, desk, form):
    run = await desk.approve(await ask(CHART, sales=SAVED[form]))
    assert "Total: 1,214.50" in printed(run)
    assert b">North<" in output_of(run, "chart.svg")
    sheet = openpyxl.load_workbook(io.BytesIO(output_of(run, "totals.xlsx"))).active
    assert list(sheet.values)[1:] == [("North", 1234.5), ("South", -20), ("Total", 1214.5)]


async def test_the_report_example_adds_up_several_uploads(ask, desk):
    run = await desk.approve(await ask(REPORT, first=SAVED["clean"], second=SAVED["German Excel"]))
    assert "**2,429.00**" in report_of(run)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"region;revenue\nNorth;1.234", 'may be 1.234 (decimal_mark=".") or 1234'),
        (b"region,revenue\nNorth,5\nSouth,open", "'open' on line 3 is not a number"),
        (b"region,revenue\nNorth,1,234.50", "has more cells than the header"),
        (b"region,revenue\nNorth,$5\nSouth,5 EUR", "mixes $ and €"),
        (b"name,age,height\nNorth,5,9", "Name one column region and one revenue"),
    ],
)
async def test_the_report_example_says_why_it_cannot_total_a_file(ask, desk, data, words):
    run = await desk.approve(await ask(REPORT, sales=data))
    assert words in run.answer
    assert not run.artifacts.filter(path="/output/report.md").exists()


MONTH = {
    path.name: path.read_bytes()
    for path in (Path(installation.__file__).parent / "sales/month-end").iterdir()
}


@pytest.mark.parametrize("uploaded", [False, True], ids=["samples", "another spelling"])
async def test_the_month_end_example_finds_the_exceptions(ask, desk, uploaded):
    bank = MONTH["bank.csv"].decode("big5").replace("115/02/", "2026-02-").encode("utf-16")
    run = await ask(MONTH_END, **(MONTH | {"bank.csv": bank} if uploaded else {}))
    summary, folder = pending(run)[0].subject.summary, "/input" if uploaded else "/sales/month-end"
    assert {use["path"] for use in summary["reads"]} == {f"{folder}/{name}" for name in MONTH}
    assert not summary["unknowns"]
    run = await desk.approve(run)
    rows = read_table(output_of(run, "exceptions.xlsx"), sheet="Exceptions")["rows"]
    assert [(row["Invoice"], row["Problem"], row["Gap"]) for row in rows] == [
        ("INV-2602", "Paid short", -30),
        ("INV-2603", "Not paid", -86400),
        ("INV-2604", "Invoice differs from the ledger", 0),
        ("INV-2605", "Paid too much", 12600),
        ("INV-2606", "No readable invoice", 0),
        ("INV-2699", "Not in the ledger", 5000),
    ]
    report = read_document(data=output_of(run, "report.pdf"))["text"]
    assert all(words in report for words in ("高雄貿易", "322,020.50", "253,190.50", "a scan"))


def test_deleted_examples_stay_deleted():
    installation.install()
    Agent.objects.get(name="example").delete()
    Toolset.objects.get(name="built-in").delete()
    installation.install()
    assert not Agent.objects.exists() and not Tool.objects.filter(name="query_tables").exists()


def test_the_example_agent_is_not_given_a_tool_that_only_shares_a_name():
    Tool.objects.create(name="send_email", kind="python", config={"function": "company.mail:send"})
    installation.install()
    assert "send_email" not in Agent.objects.get(name="example").tools.values_list("name", flat=True)


def test_the_foundry_variables_provide_a_connection_and_keep_it_current(monkeypatch):
    monkeypatch.setenv("FOUNDRY_PROJECT_ENDPOINT", "https://models.invalid/api/projects/ops")
    for model in ("first", "second"):
        monkeypatch.setenv("FOUNDRY_MODEL", model)
        installation.install()
        connection = Agent.objects.get(name="example").connection
        assert (connection.kind, connection.credential, connection.model) == ("foundry", "azure-cli", model)
    monkeypatch.setenv("FOUNDRY_PROJECT_ENDPOINT", "models.invalid")
    with pytest.raises(SetupError, match="FOUNDRY_PROJECT_ENDPOINT cannot be used"):
        installation.install()
    assert Connection.objects.get(name="foundry").endpoint.startswith("https://")
