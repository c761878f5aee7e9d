"""A policy as a plain sentence, the same on a card as in the admin panel."""

from codeact_app.models import Agent, Policy
from dashboard.rendering.clauses import in_words


def people(count: int) -> str:
    return "a person" if count == 1 else f"{count} people"


def of_policy(policy: Policy, agent: Agent | None = None, function: str = "") -> str:
    name = function or policy.function or policy.tool.name
    calls = f"A call of {name} where {in_words(policy.when)}" if policy.when else f"Every call of {name}"
    if policy.then == Policy.Then.DENY:
        return f"{calls} is refused."
    if policy.then == Policy.Then.ASK:
        agent = agent or policy.agent
        whom = people(max(policy.required_approvals, agent.required_approvals if agent else 1))
        return f"{calls} waits for {whom}" + (f" from {policy.approvers}." if policy.approvers else ".")
    if not (cap := policy.cap):
        return f"{calls} is made without asking."
    counted = f"a total {cap['sum']} of {cap['max']:,}" if "sum" in cap else f"{cap['max']:,} calls"
    each = f" for each {cap['by']}" if "by" in cap else ""
    return f"{calls} is made without asking, up to {counted} a {cap['per']}{each}. Past that, it waits."
