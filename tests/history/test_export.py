"""Exports and "run again", on runs that the real engine made."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from markdown_it import MarkdownIt

from codeact_app.actions.decisions import Decision, decide_approval
from codeact_app.actions.runs import start_run
from codeact_app.history import export
from codeact_app.history.listing import filter_runs
from codeact_app.models import Run
from codeact_app.runs import events
from codeact_app.runs.change import changing
from codeact_app.runs.events import Draft
from codeact_app.runtime.database import db
from tests.support.bank import batch

EDIT = "print('edited in review')\nopen('/output/total.txt', 'w').write('42')"


@pytest.fixture
async def finished(agent, operator, settle):
    upload = SimpleUploadedFile("sales.csv", b"a,b\n1,2\n")
    run = await settle(await db(start_run, operator, agent.name, "Try\n```python\nprint(1)\n```", [upload]))
    approval = run.approvals.get()
    await decide_approval(operator, approval.id, Decision(True, approval.digest, code=EDIT))
    return await settle(run)


@pytest.fixture
def body(async_client, operator):
    async def get(url):
        await async_client.aforce_login(operator)
        response = await async_client.get(url)
        assert response["Content-Disposition"].startswith("attachment")
        return b"".join([chunk async for chunk in response.streaming_content]).decode()

    return get


async def test_json_holds_the_run_and_every_event(finished, body, monkeypatch):
    monkeypatch.setattr(export, "PAGE_EVENTS", 3)
    exported = json.loads(await body(f"/runs/{finished.id}/export.json"))
    assert (exported["run"]["id"], exported["run"]["status"]) == (finished.id, "completed")
    assert exported["events"] == events.read(finished.id)


async def test_markdown_tells_what_was_asked_decided_run_and_written_in_order(finished, body):
    rest = await body(f"/runs/{finished.id}/export.md")
    for part in (
        "(scripted, not a model)",
        "## Prompt from `operator`",
        "Uploaded `/input/sales.csv` (8 bytes",
        "## Script 1\n\n```python\nprint(1)",
        "**approved** by `operator`",
        f"As edited by `operator`:\n\n```python\n{EDIT}\n```",
        "Printed:\n\n```text\nedited in review\n```",
        "Wrote `/output/total.txt` (2 bytes",
        "**succeeded**",
        "## Answer",
    ):
        assert part in rest
        rest = rest.partition(part)[2]
    assert "Unfinished" not in rest and "Waiting" not in rest


async def test_markdown_gives_the_cost_and_what_still_waits_for_a_decision(agent, operator, settle, body):
    run = await settle(await db(start_run, operator, agent.name, "```python\nprint(1)\n```"))
    Run.objects.update(cost=0.25)
    text = await body(f"/runs/{run.id}/export.md")
    assert "- Cost: 0.2500" in text
    assert "Request to run the script: **pending**, with 0 of 1 approvals" in text


async def test_a_real_run_is_found_by_its_edited_code_and_counted(finished, operator, site):
    assert list(filter_runs(operator, q="edited review total.txt")) == [finished]
    assert site.get("/overview/").context["totals"].decisions == 1


async def test_run_again_starts_a_new_run_with_the_prompt_and_files(
    finished, site, signed_in, viewer, settle
):
    assert signed_in(viewer).post(f"/runs/{finished.id}/again/").status_code == 403
    response = site.post(f"/runs/{finished.id}/again/")
    again = await settle(Run.objects.exclude(id=finished.id).get())
    assert (response.url, again.title) == (f"/runs/{again.id}/", finished.title)
    assert [file.path for file in again.artifacts.all()] == ["/input/sales.csv"]


def test_nothing_in_a_run_becomes_markup_in_its_markdown(site, past_run, add_file, chunks):
    text = "```\n`````\n# Forged\n<b>x</b> ![i](/i.png)"
    run = past_run(text, code=text + "\ud800", answer=text)
    add_file("/output/`a`\n# Forged <b>", "x", run=run)
    with changing(run.id) as change:
        change.drafts.append(Draft("call.finished", {"index": 0, "result": None, "error": text}))
        change.drafts.append(Draft("message.delta", {"text": "discarded"}))
        change.drafts.append(Draft("message.discarded", {}))
        change.drafts.append(Draft("message.delta", {"text": f"cut off {text}"}))

    html = MarkdownIt().render(b"".join(chunks(site.get(f"/runs/{run.id}/export.md"))).decode())

    assert (html.count("<h1>"), html.count("<b>"), html.count("<img"), html.count("# Forged")) == (1, 0, 0, 6)
    assert "cut off" in html and "discarded" not in html


async def test_markdown_tells_an_unknown_outcome_from_a_failure_and_names_skipped_calls(desk, bank, body):
    bank.trouble["c2"] = "loses the answer"
    run = await desk.approve(await desk.run(batch(1, 2, 3)), exclude=(3,))
    await desk.approve(await bank.send_again(run, batch(1, 2, 3)))
    text = await body(f"/runs/{run.id}/export.md")
    for part in ("plan of 3 calls", "left out: 3", "may or may not have happened", "skipped as a repeat"):
        assert part in text
