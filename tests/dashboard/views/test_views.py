"""The pages' HTML, for what a browser test would be too slow or too polite to try."""

import re

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from codeact_app.actions.runs import start_run
from codeact_app.models import Approval
from codeact_app.models.fields import new_id
from codeact_app.runs.change import changing
from codeact_app.runs.events import Draft
from codeact_app.runtime import dispatch
from tests.dashboard.admin.helpers import in_thread
from tests.support.desk import pending, printed


@pytest.fixture
def browser(operator):
    client = Client()
    client.force_login(operator)
    return client


@pytest.fixture
def post(browser):
    async def post(approval, **fields):
        fields = {"decision": "approve", "digest": approval.digest, **fields}
        return await in_thread(browser.post, f"/approvals/{approval.pk}/decide/", fields)

    return post


async def test_the_newlines_of_a_form_are_no_edit(desk, post):
    run = await desk.propose("print(1)\nprint(2)")
    (approval,) = pending(run)
    await post(approval, code=approval.subject.code.replace("\n", "\r\n"))
    approval.refresh_from_db()
    assert (approval.status, bool(approval.subject.edits)) == ("approved", False)


@pytest.mark.parametrize(
    "fields",
    [
        {"decision": ""},
        {"allow_next": "-1"},
        {"allow_next": "²"},
        {"argument-1": "two"},
        {"argument-1": "NaN"},
    ],
)
async def test_a_malformed_decision_is_refused_and_decides_nothing(desk, post, fields):
    run = await desk.run('await send(to="a", copies=2)')
    response = await post(pending(run)[0], **fields)
    assert response.status_code == 422
    assert len(pending(run)) == 1


async def test_an_argument_that_is_not_text_is_edited_as_json(desk, post):
    run = await desk.run('print(await send(to="7", copies=2))')
    await post(pending(run)[0], **{"argument-0": "8", "argument-1": "3"})
    assert printed(await desk.settle(run)) == "sent 3 to 8\n"


async def test_a_live_page_is_sent_only_the_blocks_that_changed(desk, browser):
    run = await desk.run('print("early")')
    seen = run.last_seq
    await desk.follow_up(run, 'print("late")')
    changes = browser.get(f"/runs/{run.pk}/changes/", {"after": seen}).text.partition('id="timeline"')[2]
    assert re.findall(r'<section id="([\w-]+)"', changes) == ["script-2"]


async def test_ten_thousand_calls_make_a_short_page_that_keeps_the_failed_one(desk, browser):
    run = await desk.run("print(1)")
    execution = run.executions.get().pk
    with changing(run.pk) as change:
        for index in range(1, 10_001):
            call = {"execution": execution, "index": index, "tool": "lookup"}
            change.drafts.append(Draft("call.started", call | {"arguments": {"key": f"k{index}"}, "line": 1}))
            error = "It broke" if index == 5_000 else None
            change.drafts.append(
                Draft("call.finished", call | {"result": "1", "error": error, "seconds": 0.001})
            )

    page = browser.get(f"/runs/{run.pk}/").text
    assert "10,000 tool calls" in page
    assert "It broke" in page
    assert (
        page.count('class="call"')
        + sum(int(count.replace(",", "")) for count in re.findall(r"([\d,]+) more in the receipt", page))
        == 10_000
    )
    assert len(page) < 100_000
    assert "k5000" in browser.get(f"/runs/{run.pk}/receipt/", {"page": 25}).text


async def test_a_long_conversation_opens_at_its_end_and_goes_back_to_its_start(desk, browser):
    run = await desk.run("print(1)")
    with changing(run.pk) as change:
        for number in range(1_000):
            change.drafts.append(
                Draft("prompt", {"text": f"Question {number}.", "by": "operator", "files": []})
            )

    page = browser.get(f"/runs/{run.pk}/").text
    assert "Question 999." in page
    assert "Question 0." not in page
    while earlier := re.search(r'href="(\?from=\d+)"', page):
        page = browser.get(f"/runs/{run.pk}/{earlier[1]}").text
    assert len(re.findall(r"Question \d+\.", page)) == 1_000


async def test_long_output_shows_its_end_and_links_to_all_of_it(desk, browser):
    run = await desk.run("for n in range(20_000):\n    print(n)")
    page = browser.get(f"/runs/{run.pk}/").text
    shown = re.search(r'data-stream="output[^>]*>([^<]*)', page)[1]
    whole = browser.get(re.search(r'data-cut>.*?href="([^"]+)"', page)[1])
    assert whole["Content-Type"].startswith("text/plain")
    assert whole.text == "".join(f"{n}\n" for n in range(20_000))
    assert whole.text.endswith(shown)
    assert len(shown) < len(whole.text)


async def test_an_inbox_of_five_thousand_takes_no_more_queries_than_one_of_one(desk, browser):
    (first,) = pending(await desk.propose("print(1)"))
    with CaptureQueriesContext(connection) as few:
        browser.get("/inbox/")
    few = len(few)
    columns = Approval.objects.values().get()
    Approval.objects.bulk_create(Approval(**columns | {"id": new_id(), "key": str(n)}) for n in range(4_999))
    with CaptureQueriesContext(connection) as many:
        page = browser.get("/inbox/").text

    assert len(many) == few
    assert "5,000 waiting" in page
    listed = re.findall(r'id="row-(\w+)"', page)
    assert (len(listed), listed[0]) == (50, first.pk)


async def test_a_receipt_names_the_approver_the_digest_and_each_files_hash(desk, browser):
    run = await desk.run('open("/output/a.txt", "w").write("a")\nawait note(text="x")\nprint([][0])')
    page = browser.get(f"/runs/{run.pk}/receipt/").text
    for fact in ("by <b>operator</b>", run.approvals.get().digest, run.artifacts.get().sha256, "IndexError"):
        assert fact in page
    assert browser.get(f"/runs/{run.pk}/receipt.json").json()["executions"][0]["actual"]["tools"] == ["note"]


def test_a_queued_run_says_so_when_no_worker_is_there_to_take_it(make_agent, operator, browser):
    run = start_run(operator, make_agent().name, "Hello")
    expected = "No worker is running" if dispatch.current().separate_workers else "Queued."
    assert expected in browser.get(f"/runs/{run.pk}/").text


async def test_a_preview_gives_sizes_and_folds_the_source_of_a_picture(desk, browser):
    run = await desk.propose(
        'open("/output/a.svg", "w").write("<svg/>")\nopen("/output/b.txt", "w").write("b")'
    )
    page = (await in_thread(browser.post, f"/approvals/{pending(run)[0].pk}/preview/")).text
    folds = re.findall(r'(?s)<details class="fold"( open)?>.*?<code>(.*?)</code>.*?>(\d+)\sbyte', page)
    assert folds == [("", "/output/a.svg", "6"), (" open", "/output/b.txt", "1")]


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("Total it\n```python\nx = 1\nprint(x)\n```\nplease", "Total it please"),
        ("```python\n# Pay the batch\nx = 1\n```", "Script: # Pay the batch"),
        ("Count\n```python\n" + "x = 1\n" * 1_000 + "```", "Count"),
    ],
)
def test_a_title_is_not_flattened_code(make_agent, operator, prompt, title):
    assert start_run(operator, make_agent().name, prompt).title == title


async def test_a_deleted_agents_run_offers_nothing_that_would_be_refused(desk, browser):
    run = await desk.run("print(1)")
    assert "Run again" in browser.get(f"/runs/{run.pk}/").text
    run.agent.delete()
    page = browser.get(f"/runs/{run.pk}/").text
    assert "agent was deleted" in page
    assert "Run again" not in page
    assert "follow-up" not in page
