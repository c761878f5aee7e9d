"""An approval as one person sees it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from codeact_app.access import permissions
from codeact_app.models import Approval, Policy, Run, User
from codeact_app.monty import FileAccess
from dashboard.rendering.policies import of_policy
from dashboard.timeline.blocks import Data, Script
from dashboard.timeline.effects import with_policies
from dashboard.timeline.plan_table import PlanTable
from dashboard.timeline.plans import Plan
from dashboard.timeline.values import as_json


@dataclass
class Card:
    approval: Data
    script: Script
    agent_id: int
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

    @cached_property
    def capabilities(self) -> Data:
        shown = self.approval["capabilities"]
        return with_policies(shown, self.agent_id) if self.pending else shown

    @property
    def allowing(self) -> list[tuple[str, Policy]]:
        """Each policy that lets calls of the script's asking tools pass unasked, after its sentence."""
        tools = self.capabilities["tools"]
        named = (use["name"] for use in self.approval["summary"]["tools"])
        return [
            (of_policy(policy, function=name), policy)
            for name in named
            for policy in tools.get(name, {}).get("allowed_by", ())
        ]

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.approval)

    @cached_property
    def plan_table(self) -> PlanTable:
        return PlanTable(self.plan)

    @property
    def file_effect(self) -> str:
        return FileAccess(*(self.approval[key] for key in ("path", "mount_path", "operation"))).effect

    @property
    def offers_allowance(self) -> bool:
        """Only where calls of one tool may follow that no card can show. It passes no policy or repeat."""
        if self.approval["kind"] not in ("call", "plan") or self.approval.get("complete"):
            return False
        calls = self.approval.get("calls", [self.approval])
        one_tool = len({call["tool"] for call in calls}) == 1
        return one_tool and any(call["why"] in ("always_require", "not_in_summary") for call in calls)

    @property
    def successor(self) -> Data | None:
        """The card that was issued in this one's place."""
        later = (a for a in self.script.approvals.values() if a["id"] > self.approval["id"])
        return next((a for a in later if _request(a) == _request(self.approval)), None)


def _request(approval: Data) -> tuple[Any, ...]:
    first_call = approval.get("calls", [approval])[0]
    return approval["kind"], first_call.get("index"), approval.get("path")


def new_tools(summary: Data, previous: Script | None) -> list[str]:
    if previous is None or previous.summary is None:
        return []
    known = {use["name"] for use in previous.summary["tools"]}
    return [use["name"] for use in summary["tools"] if use["name"] not in known]


def cards_for(user: User, run: Run, script: Script, approvals: list[Data]) -> list[Card]:
    cards = [Card(approval, script, run.agent_id) for approval in approvals]
    waiting = {card.approval["id"]: card for card in cards if card.pending}
    for row in run.approvals.filter(pk__in=waiting).defer("subject"):  # A plan's can be megabytes.
        card = waiting[row.pk]
        card.why_not = permissions.why_not_decide(user, row)
        card.can_decide = card.why_not is None
        card.can_reject = permissions.why_not_reject(user, row) is None
    return cards


def edits_made(approval: Data) -> list[Data]:
    """Each reviewer's edit, beside the text that it replaced and who had written that."""
    calls = approval.get("calls", [approval] if approval["kind"] == "call" else [])
    # By the call's index, or under None for a script: the latest text and its author.
    latest = {
        call["index"]: (as_json(call.get("proposed_arguments")), None)
        for call in calls
        if "proposed_arguments" in call
    }
    latest[None] = (approval.get("proposed_code", ""), None)
    # Release 0.1.0 kept only the last author.
    last = [approval | {"by": approval["edited_by"]}] if "edited_by" in approval else []
    made = []
    for edit in approval.get("edits", last):
        index = edit.get("index")
        before, follows = latest[index]
        after = edit["code"] if index is None else as_json(edit.get("arguments", {}))
        row = index if approval["kind"] == "plan" else None
        made.append({"by": edit["by"], "row": row, "follows": follows, "before": before, "after": after})
        latest[index] = after, edit["by"]
    return made
