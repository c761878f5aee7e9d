"""A routine that is due every two seconds, all through the chaos."""

from collections import Counter
from itertools import pairwise

from tests.support.rest import wait_for

JOB = "scheduled"
_ROUTINE = """
[routines.tick]
agent = "clerk"
code = "import uuid\\nawait record(job='{job}', step=str(uuid.uuid4()))"
schedule = "{schedule}"
"""
_LIST_RUNS = """
from codeact_app.models import Run
for run in Run.objects.filter(routine__isnull=False).order_by("id"):
    print(run.status, run.created_at.timestamp(), run.status_at.timestamp())
"""


def begin(site):
    site.apply(_ROUTINE.format(job=JOB, schedule=""))
    run = site.operator.call("POST", "/routines/tick/runs")["id"]
    site.operator.decide(site.operator.next_approval(run)).raise_for_status()
    site.operator.ended(run)
    site.apply(_ROUTINE.format(job=JOB, schedule="*/2 * * * * *"))


def end_and_audit(site):
    """Returns how many runs it started."""
    made = len(site.steps(JOB))
    wait_for(lambda: len(site.steps(JOB)) > made, "the schedule to go on after the last kill", 120)
    site.apply(_ROUTINE.format(job=JOB, schedule=""))

    def all_ended():
        runs = [line.split() for line in site.command("shell", "-v0", "-c", _LIST_RUNS).stdout.splitlines()]
        return all(status in ("completed", "failed") for status, _, _ in runs) and runs

    runs = wait_for(all_ended, "the routine's runs to end without a decision", 120)[1:]
    spans = [(float(start), float(end)) for _, start, end in runs]
    assert all(end <= start for (_, end), (start, _) in pairwise(spans)), "an overlap"
    # The scheduler may look just before a due time, and add the run just after it.
    assert max(Counter(int(start) // 2 for start, _ in spans).values()) <= 2
    assert len(spans) <= (spans[-1][0] - spans[0][0]) / 2 + 3, "more runs than due times"
    completed = sum(status == "completed" for status, _, _ in runs)
    assert completed <= len(site.steps(JOB)) - 1 <= len(runs), "an effect was lost or made twice"
    return len(runs)
