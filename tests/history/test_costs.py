from django.contrib.auth.models import Group

from codeact_app.actions import routines
from codeact_app.history import costs, index
from codeact_app.models import AgentGroup, GroupBudget, Spending, Tally
from codeact_app.runs import spending


def spent(user):
    index.catch_up()
    return costs.by_person_and_group(user, spending.this_month().replace(year=2000), Tally.Span.DAY)


def test_cost_is_totalled_by_person_and_by_group(past_run, admin, operator, requester):
    Group.objects.create(name="finance").members.add(operator, requester)
    past_run(cost=1.5)
    past_run(cost=0.25, by=requester)
    past_run(cost=4, by=admin)
    assert spent(admin) == ([("admin", 4), ("operator", 1.5), ("requester", 0.25)], [("finance", 1.75)])
    assert spent(requester) == ([("requester", 0.25)], [])
    requester.delete()
    assert spent(admin) == (
        [("admin", 4), ("operator", 1.5), ("requester (deleted)", 0.25)],
        [("finance", 1.5)],
    )


def test_scheduled_runs_are_not_taken_for_a_deleted_persons(past_run, admin):
    past_run(cost=2, by=routines._SCHEDULE)
    assert spent(admin).people == [("(schedule)", 2)]


def test_nobody_sees_the_cost_or_budget_of_what_is_closed_to_them(
    past_run, make_agent, admin, operator, site
):
    payroll, group = make_agent("payroll", monthly_budget=10), Group.objects.create(name="hr")
    AgentGroup.objects.create(agent=payroll, group=group)
    GroupBudget.objects.create(group=group, monthly_budget=0)
    Spending.objects.create(month=spending.this_month(), agent_id=payroll.pk, requester_id=admin.pk, cost=9)
    past_run(cost=9, agent=payroll, by=admin)
    assert spent(operator) == ([], []) and costs.budgets(operator) == []
    assert [(budget.name, budget.percent) for budget in costs.budgets(admin)] == [
        ("hr", 100),
        ("payroll", 90),
    ]
    site.force_login(admin)
    page = site.get("/overview/").text
    assert all(words in page for words in ("Cost by person", "Used up", "Running low", "of&nbsp;10.00"))
