"""What the ledger knows of a script's calls. It also learns how a call ended after its run was cancelled."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, Q

from codeact_app.models import Effect
from dashboard.timeline.blocks import Data, Script

_STATUS = {"done": "succeeded"}
_WORDS = {"unknown": "with an unknown outcome", "skipped": "skipped as already done"}


def with_effects(execution_id: str, calls: list[Data]) -> list[Data]:
    """Calls that can change things gain their `effect`, and its outcome once it has one."""
    effects = Effect.objects.filter(execution_id=execution_id, index__in=[call["index"] for call in calls])
    columns = ("index", "outcome", "ended_at", "authorised_via", "authorised_by")
    by_index = {effect["index"]: effect for effect in effects.values(*columns)}
    return [_with_effect(call, by_index.get(call["index"])) for call in calls]


def _with_effect(call: Data, effect: Data | None) -> Data:
    if effect and effect["ended_at"]:
        call = call | {"status": _STATUS.get(effect["outcome"], effect["outcome"])}
    return call | {"effect": effect}


def shown_calls(script: Script) -> list[Data]:
    """The events of a script that succeeded tell all, which saves a long run's page a query for each."""
    return script.shown_calls if script.folded else with_effects(script.id, script.shown_calls)


@dataclass
class Progress:
    rows: int
    outcomes: Counter[str]
    others: int  # Changing calls that were made, and were in no plan.

    @property
    def reached(self) -> int:
        return self.outcomes.total()

    @property
    def counts(self) -> list[tuple[str, str, int]]:
        others = (
            outcome for outcome in Effect.Outcome.values if outcome != "done" and self.outcomes[outcome]
        )
        return [(outcome, _WORDS.get(outcome, outcome), self.outcomes[outcome]) for outcome in others]

    @property
    def left(self) -> int:
        return self.rows - self.reached


def progress_of(script: Script) -> Progress | None:
    """How far a script has got through the rows of its approved plans that can change things."""
    plans = [
        each for each in script.approvals.values() if (each["kind"], each["status"]) == ("plan", "approved")
    ]
    tools = script.capabilities.get("tools", {})
    rows = sum(not tools.get(call["tool"], {}).get("read_only") for plan in plans for call in plan["calls"])
    if not rows:
        return None
    effects = Effect.objects.filter(execution_id=script.id)
    planned = Q(approval_id__in=[plan["id"] for plan in plans], authorised_via=Effect.Via.PERSON)
    ended = Q() if script.outcome else Q(ended_at__isnull=False)  # One that is under way is not unknown yet.
    outcomes = effects.filter(planned, ended).values_list("outcome").annotate(Count("id"))
    others = effects.filter(outcome=Effect.Outcome.DONE).exclude(planned).count()
    return Progress(rows, Counter(dict(outcomes)), others)
