"""Totals over the runs that a person sees and that started in a period."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import QuerySet, Sum
from django.utils import timezone

from codeact_app.access import permissions
from codeact_app.history import index, measures, names
from codeact_app.models import Agent, Approval, Role, Run, Tally, User

_BY_AGENT = ("runs", "failed", "input_tokens", "output_tokens", "cost")


@dataclass(frozen=True)
class Step:
    since: date
    until: date
    runs: int
    failed: int


@dataclass(frozen=True)
class AgentTotals:
    name: str
    runs: int
    failed: int
    input_tokens: int
    output_tokens: int
    cost: float

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@dataclass(frozen=True)
class Overview:
    steps: list[Step]
    agents: list[AgentTotals]  # The dearest first.
    total: AgentTotals
    tools: list[tuple[str, int]]  # The most called first.
    waits: list[tuple[str, int]]
    decisions: int  # By people, as are the waits: rules and expiry would hide how people decide.
    rejected: int
    mean_wait_seconds: float | None
    complete: bool  # False while a backlog of runs is still being counted.


def summarize(user: User, count: int, span: Tally.Span = Tally.Span.DAY) -> Overview:
    """Over the last `count` days or weeks, the present one included."""
    backlog = index.catch_up()
    present = span.first_day(timezone.localdate())
    starts = [present - timedelta(span * back) for back in reversed(range(count))]
    tallies = _tallies_for(user, span).filter(day__range=(starts[0], present))
    totals = Counter({measure: int(total) for measure, total in _sums(tallies, "measure")})
    tools = [
        (measure.removeprefix(measures.TOOL), calls)
        for measure, calls in totals.items()
        if measure.startswith(measures.TOOL) and calls
    ]
    decisions = totals[Approval.Status.APPROVED] + totals[Approval.Status.REJECTED]
    return Overview(
        steps=_steps(tallies, starts, span),
        agents=_agents(tallies),
        total=_agent_totals("All agents", totals),
        tools=sorted(tools, key=lambda tool: (-tool[1], tool[0])),
        waits=[(band, totals[measures.wait_band(number)]) for number, band in enumerate(measures.WAIT_BANDS)],
        decisions=decisions,
        rejected=totals[Approval.Status.REJECTED],
        mean_wait_seconds=totals["wait_ms"] / decisions / 1000 if decisions else None,
        complete=not backlog,
    )


def tools_used(user: User) -> list[str]:
    used = _tallies_for(user, Tally.Span.EVER).filter(measure__startswith=measures.TOOL, value__gt=0)
    names = used.values_list("measure", flat=True).distinct()
    return sorted(measure.removeprefix(measures.TOOL) for measure in names)


def _tallies_for(user: User, span: Tally.Span) -> QuerySet[Tally]:
    tallies = Tally.objects.filter(permissions.run_filter(user), span=span)
    return tallies if user.role == Role.REQUESTER else tallies.filter(requester_id=Tally.EVERYONE)


def _sums(tallies: QuerySet[Tally], *by: str) -> QuerySet:
    return tallies.values_list(*by).annotate(total=Sum("value"))


def _steps(tallies: QuerySet[Tally], starts: list[date], span: Tally.Span) -> list[Step]:
    sums = _sums(tallies.filter(measure__in=("runs", "failed")), "day", "measure")
    counts = Counter({(day, measure): int(total) for day, measure, total in sums})
    return [
        Step(day, day + timedelta(span - 1), counts[day, "runs"], counts[day, "failed"]) for day in starts
    ]


def _agents(tallies: QuerySet[Tally]) -> list[AgentTotals]:
    """One row for a name, as in the list of runs: a deleted agent counts with its namesake."""
    named = names.deleted("agent", Run.objects.all()) | dict(Agent.objects.values_list("id", "name"))
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for measure, agent_id, total in _sums(tallies.filter(measure__in=_BY_AGENT), "measure", "agent_id"):
        totals[named.get(agent_id, "")][measure] += int(total)
    agents = [_agent_totals(name, sums) for name, sums in totals.items() if sums["runs"]]
    return sorted(agents, key=lambda agent: (-agent.cost, -agent.tokens, -agent.runs, agent.name))


def _agent_totals(name: str, sums: Counter[str]) -> AgentTotals:
    cost = sums["cost"] / measures.COST_UNITS
    return AgentTotals(name, sums["runs"], sums["failed"], sums["input_tokens"], sums["output_tokens"], cost)
