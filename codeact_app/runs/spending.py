"""What model turns cost, and the monthly budgets of agents and groups."""

from datetime import date
from typing import NamedTuple

from django.db.models import Sum
from django.utils import timezone

from codeact_app.connections import Usage
from codeact_app.models import Agent, Connection, GroupBudget, Run, Spending, User, rows

WARN_FROM = 0.8


class Budget(NamedTuple):
    holder: str  # "agent" or "group"
    name: str
    limit: float
    spent: float

    @property
    def used_up(self) -> bool:
        return self.spent >= self.limit

    @property
    def running_low(self) -> bool:
        return self.spent >= self.limit * WARN_FROM

    @property
    def percent(self) -> int:
        return 100 if self.used_up else int(100 * self.spent / self.limit)

    def describe(self) -> str:
        whose = f"The {self.holder} {self.name}"
        if self.used_up:
            return (
                f"{whose} has used up its monthly budget of {self.limit:,.2f}, so the model was not asked. "
                "Retry the run next month, or once an admin has raised that budget."
            )
        return f"{whose} has used {self.percent}% of its monthly budget of {self.limit:,.2f}."


def this_month() -> date:
    return timezone.localdate(timezone=timezone.get_default_timezone()).replace(day=1)


def charge(run: Run, connection: Connection, usage: Usage) -> None:
    """For a run that a `Change` has locked."""
    run.input_tokens += usage.input
    run.output_tokens += usage.output
    run.cached_tokens += usage.cached
    run.reasoning_tokens += usage.reasoning
    if cost := usage.cost(connection):
        run.cost += cost
        table, key = Spending._meta.db_table, "month, agent_id, requester_id"
        rows.execute(
            f"INSERT INTO {table} ({key}, cost) VALUES (%s, %s, %s, %s) "
            f"ON CONFLICT ({key}) DO UPDATE SET cost = {table}.cost + excluded.cost",
            [this_month().isoformat(), run.agent_id, run.requester_id, cost],
        )


def budgets_for(run: Run, agent: Agent) -> list[Budget]:
    """Those that the run's next turn would count against. A model with no prices counts against none."""
    if not (agent.connection and agent.connection.priced):
        return []
    own = [] if agent.monthly_budget is None else [of_agent(agent)]
    groups = GroupBudget.objects.filter(group__members=run.requester_id).select_related("group")
    return [*own, *map(of_group, groups)]


def of_agent(agent: Agent) -> Budget:
    return Budget("agent", agent.name, agent.monthly_budget or 0, _spent(agent_id=agent.pk))


def of_group(budget: GroupBudget) -> Budget:
    members = User.objects.filter(groups=budget.group).values("pk")
    return Budget("group", budget.group.name, budget.monthly_budget, _spent(requester_id__in=members))


def _spent(**whose: object) -> float:
    return Spending.objects.filter(month=this_month(), **whose).aggregate(total=Sum("cost"))["total"] or 0
