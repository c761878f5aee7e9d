import csv
import io
import json
import re
from datetime import UTC, datetime, timedelta
from html import unescape

import pytest
from django.contrib.auth.models import Group
from django.db import transaction
from django.utils import timezone

from codeact_app.effects import ledger
from codeact_app.history import effect_index, effect_search
from codeact_app.history.listing import filter_runs
from codeact_app.maintenance import retention
from codeact_app.models import AgentGroup, Effect, EffectWords, Execution, Run
from dashboard.views import effects as views


def listed(client, query=""):
    response = client.get(f"/effects/?{query}")
    assert response.status_code == 200
    return [row["id"] for row in response.context["effects"]]


def ids(*effects):
    return [effect.pk for effect in effects]


@pytest.fixture
def exported(chunks):
    def read(client, query=""):
        text = b"".join(chunks(client.get(f"/effects/export.csv?{query}"))).decode("utf-8-sig")
        return list(csv.DictReader(io.StringIO(text, newline="")))

    return read


def test_arguments_results_and_errors_are_searched_however_they_are_nested_or_spelt(site, add_effect):
    paid = add_effect({"to": {"names": ["Zoë Łukasz", "山田太郎"]}, "amount": 498.33}, result={"id": "re_81"})
    failed = add_effect({"to": "cus_1234"}, outcome="failed", error="The card has expired.")
    for query in ("zoe lukasz", "山田", "498.33", "re_81", "refund+zoe"):
        assert listed(site, f"q={query}") == ids(paid), query
    assert listed(site, "q=CUS_1234") == listed(site, "q=expired") == ids(failed)
    for query in ("cus_123", "zoe expired", "_all", '"', "a' | !b", "NOT zoe"):
        assert listed(site, f"q={query}") == [], query


def test_the_start_of_a_very_long_value_is_searched(site, add_effect):
    long = add_effect({"rows": ["first", *["😀"] * 100_000, "last"]}, result="given " + "😀" * 100_000)
    assert listed(site, "q=first") == listed(site, "q=given") == ids(long)
    assert listed(site, "q=last") == []


def test_each_filter_narrows_the_list_and_they_combine(site, add_effect, past_run, teammate, settings):
    settings.TIME_ZONE = "Asia/Kolkata"
    before, during = (add_effect(at=datetime(2026, 3, 1, 18, minute, tzinfo=UTC)) for minute in (29, 30))
    approved = add_effect(tool="send", authorised_via="person", authorised_by="admin, teammate")
    asked = add_effect(run=past_run(by=teammate), outcome="unknown")
    by_rule = add_effect(authorised_via="rule", authorised_by="teammate")

    assert listed(site) == ids(by_rule, asked, approved, during, before)
    assert listed(site, "tool=send") == ids(approved)
    assert listed(site, "outcome=unknown") == listed(site, f"run={asked.run_id}") == ids(asked)
    assert listed(site, "person=teammate") == ids(asked, approved)
    assert listed(site, "person=teammate&tool=refund") == ids(asked)
    assert listed(site, "since=2026-03-02&until=2026-03-02") == ids(during)
    assert listed(site, "until=2026-03-01") == ids(before)
    assert listed(site, "until=2020-01-01") == listed(site, "run=none") == []
    assert site.get("/effects/?outcome=paid").status_code == 422
    assert site.get("/effects/export.csv?since=yesterday").status_code == 422


def test_people_see_the_effects_of_the_runs_that_they_see(
    signed_in, add_effect, past_run, make_agent, admin, viewer, requester, exported
):
    secret = make_agent("secret-agent")
    AgentGroup.objects.create(agent=secret, group=Group.objects.create(name="finance"))
    private, public, own = (
        add_effect(run=past_run(agent=secret)),
        add_effect(),
        add_effect(run=past_run(by=requester)),
    )

    for person, visible in ((admin, [own, public, private]), (viewer, [own, public]), (requester, [own])):
        client = signed_in(person)
        assert (
            listed(client)
            == listed(client, "q=refund")
            == listed(client, "since=2000-01-01")
            == ids(*visible)
        )
        assert [int(row["id"]) for row in exported(client)] == ids(*visible)
    Run.objects.filter(pk=public.run_id).update(agent=secret)  # The index does not know.
    assert listed(signed_in(viewer), "q=refund") == ids(own)


@pytest.mark.parametrize("query", ["", "q=refund", "since=2000-01-01"])
def test_pages_and_the_export_miss_nothing_across_gaps_in_the_ids(
    site, add_effect, exported, monkeypatch, query
):
    monkeypatch.setattr(views, "PAGE_EFFECTS", 2)
    monkeypatch.setattr(views, "EXPORT_BATCH", 2)
    first = add_effect()
    expected = [first.pk + step for step in (90_000, 40_001, 40_000, 20_000)] + [first.pk]
    Effect.objects.bulk_create(
        Effect(id=pk, index=pk, run=first.run, execution=first.execution, tool="refund", arguments={})
        for pk in expected[:-1]
    )
    seen, address = [], f"?{query}"
    while address:
        page = site.get(f"/effects/{address}")
        seen += [row["id"] for row in page.context["effects"]]
        link = re.search('rel="next" href="([^"]+)"', page.text)
        address = link and unescape(link[1])
    assert seen == [int(row["id"]) for row in exported(site, query)] == expected


def test_an_effect_is_found_by_an_outcome_that_came_while_it_was_being_indexed(site, add_effect):
    effect = add_effect(outcome="unknown", ended_at=None)
    Execution.objects.update(status="executing")
    assert "Running" in site.get("/effects/").text
    stale = effect_index._read()
    effect_index.catch_up()
    effect.outcome, effect.result, effect.ended_at = "done", "receipt", timezone.now()
    with transaction.atomic():
        ledger.save([effect])
    effect_index._write(stale)
    assert listed(site, "q=receipt&outcome=done") == ids(effect) and listed(site, "outcome=unknown") == []


def test_a_search_that_would_be_incomplete_says_so(site, add_effect, monkeypatch):
    add_effect()
    monkeypatch.setattr(effect_search.effect_index, "catch_up", lambda: True)
    for address in ("/effects/?q=refund", "/effects/export.csv?q=refund"):
        response = site.get(address)
        assert response.status_code == 409 and "still being indexed" in response.text


def test_a_run_is_found_by_a_customer_whom_only_an_effect_names(add_effect, past_run, operator):
    run = past_run("Refund the late orders", answer="All done")
    add_effect({"customer": "Wanjiru"}, run=run, result={"id": "re_81"})
    assert list(filter_runs(operator, q="wanjiru late re_81")) == [run]


def test_pruning_takes_effects_out_of_search(site, add_effect, past_run):
    add_effect({"customer": "Wanjiru"}, run=past_run(days_ago=40))
    assert listed(site, "q=wanjiru")
    retention.prune(timezone.now() - timedelta(days=30))
    assert not EffectWords.objects.exists()


def test_text_stays_text_on_the_page_and_in_the_export_which_has_all_of_it(site, add_effect, exported):
    arguments = {"note": "=HYPERLINK(1)", "=key": "<img src=x>\ud800", "amount": -5.25}
    add_effect(arguments, result="+1" + "x" * 9000, error="@SUM(1)\r\n<img src=x>")
    page = site.get("/effects/").text
    assert "<img src=x>" not in page and "Only the start is shown" in page and "x" * 5000 not in page

    (row,) = exported(site, "tool=refund")

    assert json.loads(row["arguments"])["note"] == "=HYPERLINK(1)"
    assert (row["arguments.note"], row["arguments.amount"]) == ("'=HYPERLINK(1)", "-5.25")
    assert (row["result"], row["error"]) == ("'+1" + "x" * 9000, "'@SUM(1)\r\n<img src=x>")
    assert (row["agent"], row["asked_by"], row["authorised_by"]) == ("reporter", "operator", "agent")
