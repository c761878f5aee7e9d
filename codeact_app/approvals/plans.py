"""Turns the calls that need a person into requests: one for each set of approvers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from codeact_app.agents.setup import AgentSetup
from codeact_app.approvals.requests import Request
from codeact_app.effects import amounts
from codeact_app.models import Policy
from codeact_app.models.fields import new_id
from codeact_app.models.subjects import CallSubject, PlannedCall, PlannedFile, PlanSubject, Totals


@dataclass
class Forecast:
    """What a paused script still wants to do, as far as a look-ahead got."""

    calls: list[tuple[PlannedCall, Policy | None]] = field(default_factory=list)  # Each needs a new request.
    others: int = 0  # Changing calls that do not.
    files: dict[PlannedFile, None] = field(default_factory=dict)
    unmatched: Counter[str] = field(default_factory=Counter)  # By tool.
    stopped: str | None = None  # Why more may follow.


def requests_for(forecast: Forecast, setup: AgentSetup) -> list[Request]:
    groups: dict[tuple[int | None, str | None, int], list[PlannedCall]] = defaultdict(list)
    for call, policy in forecast.calls:
        group = policy.approvers if policy else None
        least = policy.required_approvals if policy else 1
        groups[(group.pk, group.name, least) if group else (None, None, least)].append(call)
    made = []
    for (group_id, name, least), calls in groups.items():
        common = {
            "complete": forecast.stopped is None,
            "stopped": forecast.stopped,
            "files": tuple(forecast.files),
            "others": forecast.others + len(forecast.calls) - len(calls),
            "unmatched": sum(forecast.unmatched[tool] for tool in {c.tool for c in calls if not c.earlier}),
            "approvers": name,
            "least_approvals": least,
        }
        subject = (
            CallSubject.model_validate(vars(calls[0]) | common)
            if len(calls) == 1
            else PlanSubject.model_validate({"calls": calls} | totals(calls, setup) | common)
        )
        made.append(Request(f"calls:{new_id()}", subject, group_id))
    return made


def totals(calls: Sequence[PlannedCall], setup: AgentSetup) -> dict[str, Any]:
    """A plan's fields that add up the calls that a plain approval would make."""
    columns: dict[tuple[str, str], dict[str, list[object]]] = defaultdict(lambda: defaultdict(list))
    for call in calls:
        if call.earlier is None:
            for name, value in amounts.exact(call.arguments, setup.functions[call.tool].parameters()).items():
                if value is not None:
                    columns[call.tool, name][amounts.currency_of(call.arguments)].append(value)
    names_a_currency = any(map(any, columns.values()))
    whole: Totals = defaultdict(dict)
    apart: dict[str, Totals] = defaultdict(lambda: defaultdict(dict))
    for (tool, name), by_currency in columns.items():
        if (total := amounts.total([*chain(*by_currency.values())])) is not None:
            whole[tool][name] = f"{total:f}"
            for currency, values in by_currency.items() if names_a_currency else ():
                # Alone, a currency's amounts such as "500" would be taken for codes.
                numbers = [each if type(each) is int else amounts.number(each) for each in values]
                apart[currency][tool][name] = f"{amounts.total(numbers):f}"
    by_currencies = {currency: dict(each) for currency, each in apart.items()} if any(apart) else None
    return {"totals": dict(whole), "totals_by_currency": by_currencies}
