"""What one run adds to the overview. All values are integers, so totals stay exact as runs change."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta

from codeact_app.models import Approval, Run, ToolUse

COST_UNITS = 10**9
TOOL = "tool:"
WAIT_BANDS = {
    "Under 10 s": timedelta(seconds=10),
    "10 s to 1 min": timedelta(minutes=1),
    "1 to 5 min": timedelta(minutes=5),
    "5 min to 1 h": timedelta(hours=1),
    "1 h to 1 day": timedelta(days=1),
    "Over a day": timedelta.max,
}


def wait_band(number: int) -> str:
    return f"wait:{number}"


def of_runs(runs: Iterable[Run]) -> dict[str, Counter[str]]:
    measures = {
        run.id: Counter(
            runs=1,
            failed=int(run.status == Run.Status.FAILED),
            input_tokens=run.input_tokens,
            output_tokens=run.output_tokens,
            cost=round(run.cost * COST_UNITS),
        )
        for run in runs
    }
    uses = ToolUse.objects.filter(run_id__in=measures)
    for run_id, tool, calls in uses.values_list("run_id", "tool", "calls"):
        measures[run_id][TOOL + tool] = calls

    limits = list(WAIT_BANDS.values())
    decided = Approval.objects.filter(run_id__in=measures, decided_via=Approval.Via.PERSON)
    for run_id, status, asked, answered in decided.values_list(
        "run_id", "status", "created_at", "decided_at"
    ):
        if answered and status in (Approval.Status.APPROVED, Approval.Status.REJECTED):
            wait = max(answered - asked, timedelta())
            measures[run_id].update([status, wait_band(bisect_right(limits, wait))])
            measures[run_id]["wait_ms"] += wait // timedelta(milliseconds=1)
    return measures
