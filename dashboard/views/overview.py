from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from codeact_app.errors import Invalid
from codeact_app.history import costs
from codeact_app.history.overview import summarize
from codeact_app.models import Tally
from dashboard.rendering import charts

PERIODS = {
    "7-days": (7, Tally.Span.DAY),
    "30-days": (30, Tally.Span.DAY),
    "13-weeks": (13, Tally.Span.WEEK),
    "52-weeks": (52, Tally.Span.WEEK),
}
TOP_TOOLS = 10


@require_safe
def overview(request: Any) -> HttpResponse:
    period = request.GET.get("period", "30-days")
    if period not in PERIODS:
        raise Invalid(f"The overview covers one of these periods: {', '.join(PERIODS)}.")
    count, span = PERIODS[period]
    totals = summarize(request.user, count, span)
    spent = costs.by_person_and_group(request.user, totals.steps[0].since, span)
    top, columns = charts.columns(totals.steps)
    context = {
        "periods": {name: name.replace("-", " ") for name in PERIODS},
        "period": period,
        "since": totals.steps[0].since,
        "weekly": span == Tally.Span.WEEK,
        "totals": totals,
        "failure_rate": _rate(totals.total.failed, totals.total.runs),
        "rejection_rate": _rate(totals.rejected, totals.decisions),
        "axis": [top, top // 2, 0],
        "columns": columns,
        "waits": charts.bars(totals.waits),
        "tools": charts.bars(totals.tools[:TOP_TOOLS]),
        "people": charts.bars(spent.people),
        "groups": charts.bars(spent.groups),
        "budgets": costs.budgets(request.user),
        "agents": zip(
            charts.bars([(agent, agent.tokens) for agent in totals.agents]),
            charts.bars([(agent, agent.cost) for agent in totals.agents]),
            strict=True,
        ),
    }
    return render(request, "history/overview.html", context)


def _rate(part: int, whole: int) -> str | None:
    if not whole:
        return None
    return "<0.1%" if 0 < part / whole < 0.001 else f"{part / whole:.1%}"
