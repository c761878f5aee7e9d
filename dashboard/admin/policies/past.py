"""What a policy that is not saved yet would have done to its tool's latest calls."""

import json
from collections import defaultdict
from typing import Any

from asgiref.sync import async_to_sync

from codeact_app.agents.setup import load_setup
from codeact_app.approvals.decision import Ask, Deny, Permit, Ruled
from codeact_app.approvals.trial import would_have
from codeact_app.configuration.tools import function_names
from codeact_app.errors import SetupError
from codeact_app.models import Effect, Policy
from codeact_app.models.fields import storable

MAX_CALLS = 500
MAX_SHOWN = 20

# In the order of showing, each with its tone.
_VERDICTS = {
    "allowed": ("ok", "made without asking"),
    "denied": ("danger", "refused"),
    "asked": ("warn", "put to a person"),
    "capped": ("warn", "put to a person, past the cap"),
    "unclear": ("warn", "put to a person, since the condition or the cap fails on them"),
    "unmatched": ("", "not matched, and so left as they were"),
}


def review(policy: Policy) -> dict[str, Any]:
    names = [policy.function] if policy.function else function_names(policy.tool)
    past = Effect.objects.filter(tool__in=names).exclude(outcome=Effect.Outcome.SKIPPED).defer("result")
    holders = policy.tool.agents.all()
    if policy.agent:
        past, holders = past.filter(run__agent_id=policy.agent.pk), holders.filter(pk=policy.agent.pk)
    if policy.tool.read_only:
        return {"untold": "A read-only tool's calls are not recorded, so there is nothing to check against."}
    if not (effects := list(past.order_by("-id")[:MAX_CALLS])[::-1]):
        return {"untold": "There are no past calls to check against."}
    if not (holder := holders.first()):
        return {"untold": f"Past calls can be checked only while the agent has {policy.tool}."}
    try:
        decided = async_to_sync(would_have)(load_setup(holder.pk), [policy], effects)
    except SetupError as error:
        return {"untold": f"Past calls could not be checked. {error}"}
    by_verdict = defaultdict(list)
    for effect, ruled in zip(effects[::-1], decided[::-1], strict=True):
        by_verdict[_verdict(policy, ruled)].append(effect)
    return {
        "total": len(effects),
        "overruled": sum(map(_refused_by_a_person, by_verdict["allowed"])),
        "groups": [
            {"tone": tone, "label": label, "count": len(found), "shown": _shown(found)}
            for verdict, (tone, label) in _VERDICTS.items()
            if (found := by_verdict[verdict])
        ],
    }


def _verdict(policy: Policy, ruled: Ruled) -> str:
    match ruled:
        case Permit(basis) if basis.via == Effect.Via.POLICY:
            return "allowed"
        case Deny(basis) if basis.via == Effect.Via.POLICY:
            return "denied"
        case Ask("cap"):
            return "capped"
        case Ask("policy"):
            return "asked" if policy.then == Policy.Then.ASK else "unclear"
    return "unmatched"


def _refused_by_a_person(effect: Effect) -> bool:
    return (effect.outcome, effect.authorised_via) == (Effect.Outcome.REFUSED, Effect.Via.PERSON)


def _shown(effects: list[Effect]) -> list[tuple[Effect, str]]:
    first = sorted(effects, key=_refused_by_a_person, reverse=True)[:MAX_SHOWN]
    return [(effect, storable(json.dumps(effect.arguments, ensure_ascii=False))) for effect in first]
