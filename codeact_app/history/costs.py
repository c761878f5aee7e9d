"""Who spent what, over the runs that a person sees, and where this month's budgets stand."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

from django.db.models import Sum

from codeact_app.access import permissions
from codeact_app.history import measures
from codeact_app.models import GroupBudget, Role, Run, Tally, User
from codeact_app.runs import spending


class Costs(NamedTuple):
    """Names and amounts, the dearest first."""

    people: list[tuple[str, float]]
    groups: list[tuple[str, float]]  # Of their present members, so a person can count in several.


def by_person_and_group(user: User, since: date, span: Tally.Span) -> Costs:
    tallies = Tally.objects.filter(permissions.run_filter(user), span=span, day__gte=since, measure="cost")
    totals = (
        tallies.exclude(requester_id=Tally.EVERYONE).values_list("requester_id").annotate(total=Sum("value"))
    )
    spent = {pk: int(total) / measures.COST_UNITS for pk, total in totals if total}
    names = dict(User.objects.filter(pk__in=spent).values_list("pk", "username"))
    for pk in spent.keys() - names.keys():
        last = (
            Run.objects.filter(requester_id=pk)
            .values_list("requester_name", flat=True)
            .order_by("-id")
            .first()
        )
        names[pk] = f"{last} (deleted)" if pk > 0 else str(last)  # A schedule's id is negative.
    groups: dict[str, float] = defaultdict(float)
    if user.role != Role.REQUESTER:  # Their own runs would pass for the whole group's.
        for pk, group in User.objects.filter(pk__in=spent, groups__isnull=False).values_list(
            "pk", "groups__name"
        ):
            groups[group] += spent[pk]
    return Costs(
        _dearest_first((names[pk], cost) for pk, cost in spent.items()), _dearest_first(groups.items())
    )


def _dearest_first(costs: Iterable[tuple[str, float]]) -> list[tuple[str, float]]:
    return sorted(costs, key=lambda cost: (-cost[1], cost[0]))


def budgets(user: User) -> list[spending.Budget]:
    """Those that can stop this person's runs; for an admin, all. The nearest to its end comes first."""
    agents = permissions.agents_for(user).filter(monthly_budget__isnull=False)
    groups = GroupBudget.objects.select_related("group")
    groups = groups if user.role == Role.ADMIN else groups.filter(group__members=user)
    found = [*map(spending.of_agent, agents), *map(spending.of_group, groups)]
    return sorted(found, key=lambda budget: (-budget.percent, budget.name))
