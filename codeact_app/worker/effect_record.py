"""A run's effects, from the ledger, for a model that is no longer sent the turns that made them."""

import json

from django.db.models import Case, Count, When

from codeact_app.connections.usage import estimate
from codeact_app.models import Effect
from codeact_app.models.fields import storable
from codeact_app.runs import reports

_ARGUMENT_CHARS = 400


def describe_effects(run_id: str, tokens: int) -> str:
    """Each one if they fit. Otherwise all are counted, and those of unknown outcome are listed first."""
    effects = Effect.objects.filter(run_id=run_id)
    totals = effects.values_list("tool", "outcome").annotate(calls=Count("id")).order_by("tool", "outcome")
    if not totals:
        return ""
    by_need = effects.order_by(Case(When(outcome=Effect.Outcome.UNKNOWN, then=0), default=1), "-id")
    lines = {}
    for pk, script, tool, arguments, outcome in by_need.values_list(
        "id", "execution__number", "tool", reports.ARGUMENTS_START, "outcome"
    )[: tokens // 10]:
        brief = reports.brief(arguments)
        shown = storable(brief if isinstance(brief, str) else json.dumps(brief, ensure_ascii=False))
        line = f"- script {script}: {tool} {shown[:_ARGUMENT_CHARS]}: {outcome}"
        if (tokens := tokens - estimate(line)) < 0:
            break
        lines[pk] = line
    unlisted = sum(calls for _, _, calls in totals) - len(lines)
    return "\n".join(
        [
            "These calls, which can change things, were already made. Repeat none that is done or unknown.",
            "In all: " + "; ".join(f"{tool}, {calls:,} {outcome}" for tool, outcome, calls in totals) + ".",
            *(lines[pk] for pk in sorted(lines)),
            *([f"{unlisted:,} are not listed here."] if unlisted else []),
            "In a script, `await past_effects()` gives every one, with its whole arguments and its result.",
        ]
    )
