"""What a tool's policies say about one call. The strictest match wins, and a condition that fails asks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.utils import timezone

from codeact_app.agents.setup import AgentSetup
from codeact_app.digests import digest
from codeact_app.effects import amounts
from codeact_app.effects.caps import Charge
from codeact_app.models import Policy
from codeact_app.monty.execution import conditions
from codeact_app.monty.schema.sizes import off_the_loop_if_large

Then = Policy.Then

_MOST_MILLIONTHS = 2**62 - 1  # Two of them still fit a column.


@dataclass(frozen=True, slots=True)
class Ruling:
    then: str
    policy: Policy
    charges: tuple[Charge, ...] = ()  # To take before an allowed call is made.


async def ruling(
    setup: AgentSetup, tool: str, arguments: Mapping[str, Any], run_id: str, at: datetime | None = None
) -> Ruling | None:
    """None if no policy matches. `at` is when the call was made, if not now."""
    if not (policies := setup.policies.get(tool)):
        return None
    schema = setup.functions[tool].parameters()
    left_out = {
        name: declared.get("default") if isinstance(declared, dict) else None
        for name, declared in schema.get("properties", {}).items()
    }
    values = await off_the_loop_if_large(arguments, amounts.exact, left_out | dict(arguments), schema)
    held = await conditions.evaluate([policy.when.strip() or "True" for policy in policies], values)
    matches = [
        _match(policy, values, run_id, at or timezone.now()) if holds else Ruling(Then.ASK, policy)
        for policy, holds in zip(policies, held, strict=True)
        if holds is not False
    ]
    strictest = max(matches, key=_strictness, default=None)
    if strictest is None or strictest.then != Then.ALLOW:
        return strictest
    return Ruling(Then.ALLOW, strictest.policy, tuple(each for match in matches for each in match.charges))


def _strictness(match: Ruling) -> tuple[int, int, bool]:
    order = [Then.ALLOW, Then.ASK, Then.DENY].index(Then(match.then))
    return order, match.policy.required_approvals, match.policy.approvers_id is not None


def _match(policy: Policy, values: Mapping[str, Any], run_id: str, at: datetime) -> Ruling:
    cap = policy.cap
    if not cap:
        return Ruling(policy.then, policy)
    amount = amounts.number(values.get(cap["sum"]) if cap.get("sum") else 1)
    by = values.get(cap["by"]) if cap.get("by") else ""
    if amount is None or by is None:
        return Ruling(Then.ASK, policy)
    day = timezone.localdate(at, timezone.get_default_timezone())
    period = {"run": run_id, "day": f"{day}", "month": f"{day:%Y-%m}"}[cap["per"]]
    # "Acme " and "acme" are one customer, and so are 7 and "7".
    group = str(amounts.one_spelling(by)).strip().casefold()
    bucket = digest([policy.pk, cap.get("sum"), cap.get("by"), period, group])
    # By its size, so that a negative amount cannot make room for more.
    share = math.ceil(amount.copy_abs().scaleb(6, amounts.EXACT))
    most = min(int((amounts.number(cap["max"]) or 0) * 10**6), _MOST_MILLIONTHS)
    return Ruling(Then.ALLOW, policy, (Charge(policy.name, bucket, share, most),))
