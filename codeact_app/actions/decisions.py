"""A person's decision on a request. The run's row lock makes sure that exactly one wins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from codeact_app.access import permissions
from codeact_app.actions import edits
from codeact_app.agents.setup import AgentSetup
from codeact_app.approvals import requests
from codeact_app.approvals.rules import Scope
from codeact_app.digests import digest
from codeact_app.errors import Conflict, Invalid, NotPermitted, TooLarge
from codeact_app.models import Approval, Execution, User
from codeact_app.runs import wire
from codeact_app.runs.change import Change, changing
from codeact_app.runtime.database import db

MAX_REASON_CHARS = 10_000
MAX_ALLOW_NEXT = 100_000

Edits = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Decision:
    approve: bool
    digest: str
    reason: str = ""
    code: str | None = None
    arguments: dict[str, Any] | None = None
    allow_next: int = 0  # Later calls of the same tool, in this execution, that need not ask.
    grant: bool = False  # Also approve scripts with the same effects for the rest of the run.


async def decide_approval(user: User, approval_id: str, decision: Decision) -> Approval:
    return (await decide_together(user, [(approval_id, decision)]))[0]


async def decide_together(user: User, decisions: Sequence[tuple[str, Decision]]) -> list[Approval]:
    """Decide requests of one run, all or nothing."""
    if not decisions:
        raise Invalid("Choose at least one request.")
    edited = {
        approval_id: await edits.edited_subject(user, approval_id, each.code, each.arguments)
        for approval_id, each in decisions
        if each.approve and (each.code is not None or each.arguments is not None)
    }
    return await db(_record, user, dict(decisions), edited)


def _record(user: User, decisions: dict[str, Decision], edited: Edits) -> list[Approval]:
    run_ids = {permissions.get_approval(user, approval_id).run_id for approval_id in decisions}
    permissions.require(permissions.can_decide(user), "decide approvals")
    if len(run_ids) > 1:
        raise Invalid("Only requests of one run can be decided together.")
    with changing(run_ids.pop()) as change:
        setup = requests.refresh(change)
        pending = {each.pk: (ex, each) for ex in change.executions for each in change.pending(ex)}
        closed = decisions.keys() - pending.keys()
        if not closed:
            # Allowances last, so that they are not spent on calls that this batch decides anyway.
            for approval_id, decision in sorted(decisions.items(), key=lambda item: item[1].allow_next):
                _apply(change, *pending[approval_id], setup, user, decision, edited.get(approval_id))
    if closed:  # Raised after the commit, which keeps an expiry or a new card that `refresh` made.
        raise edits.too_late(permissions.get_approval(user, closed.pop()))
    return [pending[approval_id][1] for approval_id in decisions]


def _apply(
    change: Change,
    execution: Execution,
    approval: Approval,
    setup: AgentSetup | None,
    user: User,
    decision: Decision,
    edit: dict[str, Any] | None,
) -> None:
    _validate(approval, decision)
    if approval.status != Approval.Status.PENDING:
        return
    if not decision.approve:
        _settle(change, execution, approval, Approval.Status.REJECTED, user, decision)
        return
    if edit:
        _apply_edit(execution, approval, user, edit)
    if why_not := permissions.why_not_approve(user, approval, change.run, setup.agent if setup else None):
        voted = any(vote["id"] == user.pk for vote in approval.votes)
        raise Conflict(why_not) if voted else NotPermitted(why_not)
    vote = {"id": user.pk, "by": user.username, "at": wire.moment(timezone.now())}
    approval.votes = [*approval.votes, vote | {"allow_next": decision.allow_next, "grant": decision.grant}]
    if setup:
        approval.required = setup.agent.required_approvals
    if len(approval.votes) < approval.required:
        change.emit("approval.updated", wire.approval_json(approval))
        return
    # What goes beyond this one request needs every approver's agreement too.
    covered = _allow_next(change, execution, approval, min(vote["allow_next"] for vote in approval.votes))
    _settle(change, execution, approval, Approval.Status.APPROVED, user, decision)
    for sibling in covered:
        via = Approval.Via.ALLOWANCE
        requests.settle(change, execution, sibling, Approval.Status.APPROVED, via, approval.decided_by)
    if all(vote["grant"] for vote in approval.votes):
        _grant(change, approval)


def _validate(approval: Approval, decision: Decision) -> None:
    if decision.digest != approval.digest:
        raise Conflict("This request has changed since you saw it. Look at it again, then decide.")
    if len(decision.reason) > MAX_REASON_CHARS:
        raise TooLarge(f"A reason can have at most {MAX_REASON_CHARS:,} characters.")
    if not 0 <= decision.allow_next <= MAX_ALLOW_NEXT:
        raise Invalid(f"The number of further calls must be between 0 and {MAX_ALLOW_NEXT:,}.")
    if decision.allow_next and approval.kind != Approval.Kind.CALL:
        raise Invalid("Further calls can be allowed only on a call's request.")
    if decision.grant and approval.kind != Approval.Kind.CODE:
        raise Invalid("A grant can be made only on a script's request.")


def _settle(
    change: Change, execution: Execution, approval: Approval, status: str, user: User, decision: Decision
) -> None:
    approval.decider_id = user.pk
    names = ", ".join(vote["by"] for vote in approval.votes) if decision.approve else user.username
    requests.settle(change, execution, approval, status, Approval.Via.PERSON, names, decision.reason.strip())


def _apply_edit(execution: Execution, approval: Approval, user: User, edit: dict[str, Any]) -> None:
    field = "code" if approval.kind == Approval.Kind.CODE else "arguments"
    if digest(edit[field]) == digest(approval.subject[field]):
        return
    proposed = {f"proposed_{field}": approval.subject[field]}
    approval.subject = proposed | approval.subject | edit | {"edited_by": user.username}
    approval.votes = []  # They were for something else.
    requests.stamp(approval)
    if approval.kind == Approval.Kind.CODE:
        execution.proposed_code = approval.subject["proposed_code"]
        execution.code = edit["code"]
        execution.summary = edit["summary"]


def _allow_next(change: Change, execution: Execution, approval: Approval, count: int) -> list[Approval]:
    """Calls of the tool that already wait are the next ones. The rest of the count is kept for later."""
    waiting = [
        each
        for each in change.pending(execution)
        if each is not approval
        and each.subject.get("tool") == approval.subject.get("tool")
        and not each.votes
    ][:count]
    approval.allowance = count - len(waiting)
    return waiting


def _grant(change: Change, approval: Approval) -> None:
    grant: dict[str, Any] = {
        "by": approval.decided_by,
        **Scope.of_script(approval.subject["summary"], approval.capabilities).to_json(),
    }
    terms = {
        "capabilities": digest(approval.capabilities),
        "voter_ids": [vote["id"] for vote in approval.votes],
    }
    change.run.grants = [*change.run.grants, grant | terms]
    change.emit("run.granted", grant)
