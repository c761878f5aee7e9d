import re
from datetime import UTC, date, datetime
from html import unescape

import pytest
from django.contrib.auth.models import Group
from django.db import connection
from django.test.utils import CaptureQueriesContext

from codeact_app.history import index
from codeact_app.history.listing import filter_runs
from codeact_app.models import AgentGroup, User
from dashboard.views import history


def listed(response):
    assert response.status_code == 200
    return response.context["page"].runs


def follow(site, response, rel):
    link = re.search(f'rel="{rel}" href="([^"]+)"', response.text)
    return link and site.get("/runs/" + unescape(link[1]))


def test_each_filter_narrows_the_list_and_they_combine(site, past_run, make_agent, teammate):
    plain = past_run()
    other_agent = past_run(agent=make_agent("auditor"))
    failed = past_run(status="failed", by=teammate)
    with_tool = past_run(tools=["fx_rate", "fx_rate"], by=teammate)

    assert listed(site.get("/runs/?agent=&q=+")) == [with_tool, failed, other_agent, plain]
    assert listed(site.get("/runs/?agent=auditor")) == [other_agent]
    assert listed(site.get("/runs/?status=failed")) == [failed]
    assert listed(site.get("/runs/?person=teammate")) == [with_tool, failed]
    assert listed(site.get("/runs/?tool=fx_rate")) == [with_tool]
    assert listed(site.get("/runs/?person=teammate&status=completed&q=hello")) == [with_tool]
    assert "No run matches" in site.get("/runs/?agent=auditor&status=failed").text


def test_dates_include_both_days_in_the_sites_time_zone(past_run, operator, settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    _, first, last, _ = (
        past_run(created_at=datetime(2026, 3, day, hour, minute, tzinfo=UTC))
        for day, hour, minute in [(1, 14, 59), (1, 15, 0), (3, 14, 59), (3, 15, 0)]
    )
    assert list(filter_runs(operator, since=date(2026, 3, 2), until=date(2026, 3, 3))) == [last, first]
    assert filter_runs(operator, since=date.min, until=date.max).count() == 4


def test_runs_of_a_renamed_or_deleted_agent_can_still_be_found(site, past_run, agent):
    run = past_run()
    agent.name = "renamed"
    agent.save()
    assert listed(site.get("/runs/?agent=renamed")) == [run]
    agent.delete()
    response = site.get("/runs/?agent=reporter")
    assert listed(response) == [run]
    assert '<option value="reporter" selected>' in response.text


def test_a_name_reaches_the_runs_of_a_deleted_agent_or_person_and_of_their_namesake(
    site, past_run, make_agent, teammate
):
    old = past_run(agent=(gone := make_agent("auditor")), by=teammate)
    past_run()
    gone.delete()
    teammate.delete()
    page = site.get("/runs/").text
    assert '<option value="auditor">' in page and '<option value="teammate">' in page

    new = past_run(agent=make_agent("auditor"), by=User.objects.create(username="teammate"))

    assert (
        listed(site.get("/runs/?agent=auditor")) == listed(site.get("/runs/?person=teammate")) == [new, old]
    )
    for row in site.get("/overview/").context["totals"].agents:
        assert len(listed(site.get(f"/runs/?agent={row.name}"))) == row.runs


def test_a_requester_who_follows_a_link_to_another_persons_runs_is_not_shown_their_own(
    signed_in, past_run, requester
):
    past_run(), past_run(by=requester)
    page = signed_in(requester).get("/runs/?person=operator")
    assert listed(page) == [] and '<option value="operator" selected>' in page.text


def test_pages_keep_the_filters_and_do_not_shift_when_runs_arrive(site, past_run, monkeypatch):
    monkeypatch.setattr(history, "PAGE_RUNS", 2)
    runs = [past_run(status=status) for status in ["failed", "completed"] * 5][-2::-2]

    first = site.get("/runs/?status=failed")
    newest = past_run(status="failed")
    second = follow(site, first, "next")
    third = follow(site, second, "next")

    assert [listed(first), listed(second), listed(third)] == [runs[:2], runs[2:4], runs[4:]]
    assert follow(site, first, "prev") is None and follow(site, third, "next") is None
    assert listed(follow(site, third, "prev")) == runs[2:4]
    top = follow(site, follow(site, second, "prev"), "prev")
    assert listed(top) == [newest, runs[0]] and follow(site, top, "prev") is None


def test_people_see_only_their_runs_and_no_name_from_the_others(
    signed_in, past_run, make_agent, admin, viewer, requester
):
    secret = make_agent("secret-agent")
    AgentGroup.objects.create(agent=secret, group=Group.objects.create(name="finance"))
    private = past_run(agent=secret, tools=["payroll"])
    public, own = past_run(tools=["weather"]), past_run(by=requester)

    assert listed(signed_in(admin).get("/runs/?q=hello")) == [own, public, private]
    page = signed_in(viewer).get("/runs/?q=hello")
    assert listed(page) == [own, public]
    assert "weather" in page.text and "payroll" not in page.text and "secret-agent" not in page.text
    page = signed_in(requester).get("/runs/?q=hello")
    assert listed(page) == [own]
    assert "weather" not in page.text and "viewer" not in page.text


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("since=yesterday", "Enter a valid date"),
        ("since=01/02/2026", "Enter a valid date"),
        ("since=2026-02-02&until=2026-02-01", "before the first day"),
        ("status=done", "Select a valid choice"),
        ("agent=%00", "Null characters"),
    ],
)
def test_a_bad_filter_is_named(site, query, message):
    response = site.get(f"/runs/?{query}")
    assert response.status_code == 422 and message in response.text


def test_a_prompt_and_a_filter_stay_text(site, past_run):
    past_run("<img src=x>")
    assert "<img src=x>" not in site.get("/runs/").text + site.get("/runs/?tool=<img src=x>").text


@pytest.mark.parametrize("url", ["/runs/", "/runs/?q=hello&agent=reporter&person=operator", "/overview/"])
def test_the_number_of_queries_does_not_grow_with_the_runs(site, past_run, make_agent, add_decision, url):
    def queries():
        index.catch_up()
        with CaptureQueriesContext(connection) as captured:
            assert site.get(url).status_code == 200
        return len(captured)

    past_run()
    few = queries()
    for number in range(8):
        add_decision(past_run(tools=[f"tool_{number}"], days_ago=number), "approved", 1)
        past_run(agent=make_agent(f"agent-{number}"))
    assert queries() == few <= 20
