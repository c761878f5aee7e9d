from datetime import timedelta
from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from codeact_app.errors import Invalid
from codeact_app.history.overview import summarize
from dashboard import charts

PERIODS = {"7": "7 days", "30": "30 days", "90": "90 days", "364": "52 weeks"}
TOP_TOOLS = 10


@require_safe
def overview(request: Any) -> HttpResponse:
    days = request.GET.get("days", "30")
    if days not in PERIODS:
        raise Invalid(f"The overview covers one of these numbers of days: {', '.join(PERIODS)}.")
    until = timezone.localdate()
    since = until - timedelta(int(days) - 1)
    weekly = int(days) > 90
    totals = summarize(request.user, since, until, step_days=7 if weekly else 1)
    top, columns = charts.columns(totals.steps)
    context = {
        "periods": PERIODS,
        "days": days,
        "since": since,
        "until": until,
        "weekly": weekly,
        "totals": totals,
        "failure_rate": _rate(totals.total.failed, totals.total.runs),
        "rejection_rate": _rate(totals.rejected, totals.decisions),
        "axis": [top, top // 2, 0],
        "columns": columns,
        "waits": charts.bars(totals.waits),
        "tools": charts.bars(totals.tools[:TOP_TOOLS]),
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
