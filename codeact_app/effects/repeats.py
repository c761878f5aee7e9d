"""The effects that a later script would repeat: those left by scripts that did not finish their work."""

from typing import NamedTuple

from django.db.models import QuerySet

from codeact_app.effects.ledger import MAY_HAVE_HAPPENED, exact_value
from codeact_app.models import Effect, Execution, Run, rows

Outcome = Effect.Outcome


class Earlier(NamedTuple):
    """An effect that one later call can match. A failed one is no repeat, and only lends its key."""

    id: int
    outcome: str
    idempotency_key: str
    fingerprints: tuple[str, ...]  # Of what was sent and, after an edit, of what the script asked for.


@rows.prepared
def _effects_of(run_id: str) -> QuerySet[Effect, tuple[int, str, str, str, str, str, str, int | None]]:
    return (
        Effect.objects.filter(run_id=run_id)
        .order_by("id")
        .values_list(
            "id",
            "execution_id",
            "execution__status",
            "outcome",
            "idempotency_key",
            "fingerprint",
            "proposed_fingerprint",
            "repeats_id",
        )
    )


def left_behind(run: Run, execution: Execution) -> list[Earlier]:
    """From this run's other scripts, and from the runs that it was started again from."""
    runs = [*run.again_of, *([run.pk] if run.execution_count > 1 else [])]
    effects = [row for run_id in runs for row in _effects_of(run_id) if row[1] != execution.pk]
    # A script that catches each item's error succeeds, though it has done only part of its batch.
    unfinished = {
        script
        for _, script, status, outcome, *_ in effects
        if status != Execution.Status.SUCCEEDED or outcome not in (Outcome.DONE, Outcome.SKIPPED)
    }
    left: dict[int | None, Earlier] = {}
    for pk, script, _, outcome, key, sent, proposed, repeats in effects:
        this = Earlier(pk, outcome, key, (sent, proposed) if proposed else (sent,))
        matched = left.get(repeats)
        if script not in unfinished:
            left.pop(repeats, None)
        elif matched and matched.outcome in MAY_HAVE_HAPPENED and outcome != Outcome.DONE:
            if outcome == Outcome.SKIPPED:  # If it was unknown, a person has said that it happened.
                left[repeats] = matched._replace(outcome=Outcome.DONE)
        elif outcome in (*MAY_HAVE_HAPPENED, Outcome.FAILED):
            left.pop(repeats, None)
            left[pk] = this
    return sorted(left.values(), key=lambda each: each.outcome == Outcome.FAILED)


@rows.prepared
def _results(effect_id: int) -> QuerySet[Effect, tuple[str, str, str, object, str]]:
    return Effect.objects.filter(pk=effect_id).values_list(
        "run_id", "tool", "outcome", "result", "exact_result"
    )


def result_of(earlier: Earlier) -> object:
    """What the earlier script got.

    If its answer was lost: the keys of the tool's last answer in that run, with None for each value.
    A bare None would stop `result["id"]` at this call each time that the script is sent again.
    """
    for run_id, tool, outcome, result, exact_result in _results(earlier.id):
        if outcome == Outcome.DONE:
            return exact_value(result, exact_result)
        answered = Effect.objects.filter(run_id=run_id, tool=tool, outcome=Outcome.DONE).order_by("id")
        return _blank(answered.values_list("result", flat=True).last())
    return None


def _blank(result: object) -> object:
    return {key: _blank(value) for key, value in result.items()} if isinstance(result, dict) else None
