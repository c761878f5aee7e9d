"""The effects that a later script would repeat: those left by scripts that did not finish their work."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet

from codeact_app.effects.ledger import MAY_HAVE_HAPPENED, exact_value
from codeact_app.models import Effect, Execution, Run, rows
from codeact_app.storage import locks

Outcome = Effect.Outcome
FINISHED = frozenset({Outcome.DONE, Outcome.SKIPPED})
MAX_ATTEMPTS = 50  # How many runs back a run that is started again looks for repeats.
LOST = object()  # As a result: no answer came.


class Earlier(NamedTuple):
    """An effect that one later call can match. A failed one is no repeat, and only lends its key."""

    id: int
    tool: str
    outcome: str
    idempotency_key: str
    fingerprints: tuple[str, ...]  # Of what was sent and, after an edit, of what the script asked for.


class _Row(NamedTuple):
    id: int
    run_id: str
    execution_id: str
    execution__status: str
    execution__ended_at: datetime | None
    tool: str
    outcome: str
    idempotency_key: str
    fingerprint: str
    proposed_fingerprint: str
    repeats_id: int | None


@rows.prepared
def _effects_of(run_id: str) -> QuerySet[Effect, tuple]:
    return Effect.objects.filter(run_id=run_id).order_by("id").values_list(*_Row._fields)


def left_behind(run: Run, execution: Execution) -> list[Earlier]:
    """From this run's other scripts, and from other attempts at the same work."""
    own = [*run.again_of, *([run.pk] if run.execution_count > 1 else [])]
    left = _still_open(run, execution, own)
    if left and (others := _other_attempts(run)):
        return _still_open(run, execution, [*own, *others])
    return left


def is_finished(run: Run) -> bool:
    """Whether its last script ran to the end, and made or skipped each of its calls."""
    last = run.executions.only("status").order_by("number").last()
    if run.status != Run.Status.COMPLETED or last is None or last.status != Execution.Status.SUCCEEDED:
        return False
    return not last.effects.exclude(outcome__in=FINISHED).exists()


def another_attempt_is_active(run: Run) -> bool:
    """Call in the transaction that would queue `run`. Of two that ask together, the second sees the first."""
    locks.take(locks.Lock.ATTEMPTS)
    family = {*run.again_of, run.pk}
    active = Run.objects.filter(status__in=(Run.Status.QUEUED, Run.Status.RUNNING)).exclude(pk=run.pk)
    return any(family & {pk, *again_of} for pk, again_of in active.values_list("pk", "again_of"))


def _other_attempts(run: Run) -> list[str]:
    """Runs that were started again from this one, or from the same one, and took up unfinished work."""
    family = {*run.again_of, run.pk}
    later = Run.objects.filter(agent_id=run.agent_id, id__gt=min(family)).exclude(pk__in=family)
    later = later.filter(Exists(Effect.objects.filter(run=OuterRef("pk"), repeats__isnull=False)))
    return [pk for pk, again_of in later.values_list("pk", "again_of") if family.intersection(again_of)]


def _still_open(run: Run, execution: Execution, run_ids: list[str]) -> list[Earlier]:
    effects = sorted(_Row(*row) for run_id in run_ids for row in _effects_of(run_id))
    effects = [each for each in effects if each.execution_id != execution.pk]
    unfinished = {each.execution_id for each in effects if not _is_settled(each, run)}
    left: dict[int | None, Earlier] = {}
    for effect in effects:
        outcome, repeats = effect.outcome, effect.repeats_id
        matched = left.get(repeats)
        if effect.execution_id not in unfinished:
            left.pop(repeats, None)
        elif matched and matched.outcome in MAY_HAVE_HAPPENED and outcome != Outcome.DONE:
            if outcome == Outcome.SKIPPED:  # If it was unknown, a person has said that it happened.
                left[repeats] = matched._replace(outcome=Outcome.DONE)
        elif outcome in (*MAY_HAVE_HAPPENED, Outcome.FAILED):
            left.pop(repeats, None)
            fingerprints = (*filter(None, (effect.fingerprint, effect.proposed_fingerprint)),)
            left[effect.id] = Earlier(effect.id, effect.tool, outcome, effect.idempotency_key, fingerprints)
    return sorted(left.values(), key=lambda each: each.outcome == Outcome.FAILED)


def _is_settled(effect: _Row, run: Run) -> bool:
    """Whether it is part of finished work, so that asking for it again in this run means wanting it again."""
    if effect.execution__status != Execution.Status.SUCCEEDED:
        return False
    # A script that catches each item's error succeeds, though it has done only part of its batch.
    if effect.outcome not in FINISHED:
        return False
    # Whoever started this run could not know of work that another attempt finished behind their back.
    ended = effect.execution__ended_at
    return effect.run_id == run.pk or (
        effect.run_id in run.again_of and bool(ended and ended < run.created_at)
    )


@rows.prepared
def _result(effect_id: int) -> QuerySet[Effect, tuple[str, object, str]]:
    return Effect.objects.filter(pk=effect_id).values_list("outcome", "result", "exact_result")


def result_of(earlier: Earlier) -> object:
    """What the earlier script got, or LOST."""
    for outcome, result, exact_result in _result(earlier.id):
        if outcome == Outcome.DONE:
            return exact_value(result, exact_result)
    return LOST
