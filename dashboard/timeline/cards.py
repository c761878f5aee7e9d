"""An approval as one person sees it."""

from dataclasses import dataclass
from typing import Any

from codeact_app.access import permissions
from codeact_app.models import Approval, Run, User
from dashboard.timeline.blocks import Data, Script


@dataclass
class Card:
    approval: Data
    script: Script
    can_decide: bool = False
    can_reject: bool = False
    why_not: str | None = None

    @property
    def pending(self) -> bool:
        return self.approval["status"] == Approval.Status.PENDING

    @property
    def anchor(self) -> str:
        return f"approval-{self.approval['id']}"

    @property
    def votes_missing(self) -> int:
        return self.approval["required"] - len(self.approval["votes"])

    @property
    def new_tools(self) -> list[str]:
        return new_tools(self.approval["summary"], self.script.previous)

    @property
    def successor(self) -> Data | None:
        """The card that was issued in this one's place."""
        later = (a for a in self.script.approvals.values() if a["id"] > self.approval["id"])
        return next((a for a in later if _request(a) == _request(self.approval)), None)


def _request(approval: Data) -> tuple[Any, ...]:
    return approval["kind"], approval.get("index"), approval.get("path")


def new_tools(summary: Data, previous: Script | None) -> list[str]:
    if previous is None or previous.summary is None:
        return []
    known = {use["name"] for use in previous.summary["tools"]}
    return [use["name"] for use in summary["tools"] if use["name"] not in known]


def cards_for(user: User, run: Run, script: Script, approvals: list[Data]) -> list[Card]:
    cards = [Card(approval, script) for approval in approvals]
    waiting = {card.approval["id"]: card for card in cards if card.pending}
    for row in run.approvals.filter(pk__in=waiting):
        card = waiting[row.pk]
        card.why_not = permissions.why_not_decide(user, row)
        card.can_decide = card.why_not is None
        card.can_reject = permissions.can_decide(user)
    return cards
