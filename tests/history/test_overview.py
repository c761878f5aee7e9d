from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import Group
from django.db import connection
from django.utils import timezone

from codeact_app.history import index
from codeact_app.history.overview import summarize
from codeact_app.models import AgentGroup, Tally
from codeact_app.runs.change import changing


def test_runs_tokens_cost_and_tools_are_totalled_for_the_period(past_run, make_agent, operator):
    past_run(input_tokens=100, output_tokens=10, cost=0.1, tools=["a", "b", "b"])
    past_run(input_tokens=200, output_tokens=20, cost=0.2, tools=["b"], status="failed", days_ago=6)
    past_run(agent=make_agent("auditor"), input_tokens=5, cost=1.5, status="waiting")
    past_run(input_tokens=9999, tools=["old"], days_ago=7)

    totals = summarize(operator, 7)

    assert [(step.runs, step.failed) for step in totals.steps] == [(1, 1), *[(0, 0)] * 5, (2, 0)]
    assert [(a.name, a.runs, a.failed, a.tokens, a.cost) for a in totals.agents] == [
        ("auditor", 1, 0, 5, 1.5),
        ("reporter", 2, 1, 330, 0.3),
    ]
    assert (totals.total.runs, totals.total.cost) == (3, 1.8)
    assert totals.tools == [("b", 3), ("a", 1)]


def test_weeks_run_from_monday_to_sunday(past_run, operator):
    since_monday = timezone.localdate().weekday()
    for days_before_monday in (-since_monday, 0, 1, 7, 7, 8):
        past_run(days_ago=since_monday + days_before_monday)
    totals = summarize(operator, 2, Tally.Span.WEEK)
    assert [(step.since.weekday(), step.until.weekday(), step.runs) for step in totals.steps] == [
        (0, 6, 3),
        (0, 6, 2),
    ]
    assert totals.total.runs == 5


def test_only_decisions_by_people_count_towards_waits_and_rejections(site, run, add_decision):
    for status, seconds in [("approved", 2), ("approved", 10), ("approved", 88), ("rejected", 300)]:
        add_decision(run, status, seconds)
    add_decision(run, "approved", 0, via="rule")
    add_decision(run, "rejected", 600_000, via="expiry")

    page = site.get("/overview/")

    assert [count for _, count in page.context["totals"].waits] == [1, 1, 1, 1, 0, 0]
    assert all(text in page.text for text in ("1 min 40 s", "25.0%", "1 of 4 decisions"))


def test_a_run_that_changes_is_counted_once_as_it_now_is(past_run, operator):
    run = past_run(status="failed", input_tokens=10)
    assert summarize(operator, 7).total.failed == 1
    with changing(run.id) as change:
        change.run.input_tokens = 25
        for status in ("queued", "running", "completed"):
            change.set_status(status)
    total = summarize(operator, 7).total
    assert (total.runs, total.failed, total.tokens) == (1, 0, 25)


def test_servers_that_index_at_the_same_time_count_each_run_once(past_run, operator):
    def catch_up(_):
        index.catch_up()
        connection.close()

    for _ in range(20):
        past_run()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(catch_up, range(4)))
    assert summarize(operator, 7).total.runs == 20


def test_totals_cover_only_the_runs_that_a_person_sees(past_run, make_agent, admin, viewer, requester):
    secret, finance = make_agent("secret"), Group.objects.create(name="finance")
    AgentGroup.objects.create(agent=secret, group=finance)
    past_run(agent=secret, input_tokens=100, tools=["payroll"])
    past_run(input_tokens=10)
    past_run(by=requester, input_tokens=1)

    assert [summarize(person, 7).total.tokens for person in (admin, viewer, requester)] == [111, 11, 1]
    assert summarize(viewer, 7).tools == []
    viewer.groups.add(finance)
    assert summarize(viewer, 7).total.tokens == 111


def test_an_agent_goes_by_its_present_name_or_else_its_last(past_run, agent, operator):
    past_run()
    agent.name = "renamed"
    agent.save()
    assert [each.name for each in summarize(operator, 7).agents] == ["renamed"]
    agent.delete()
    assert [each.name for each in summarize(operator, 7).agents] == ["reporter"]


@pytest.mark.parametrize(("period", "columns"), [("7-days", 7), ("52-weeks", 52)])
def test_columns_are_drawn_to_the_axis(site, past_run, period, columns):
    for status in ("completed", "completed", "failed"):
        past_run(status=status)
    page = site.get(f"/overview/?period={period}")
    today = page.context["columns"][-1]
    assert (len(page.context["columns"]), page.context["axis"]) == (columns, [4, 2, 0])
    assert (today.runs, today.failed) == (75, 25)


def test_an_empty_overview_says_so_and_an_unknown_period_is_refused(site):
    assert "No runs in this period" in site.get("/overview/").text
    assert site.get("/overview/?period=ever").status_code == 422
