"""A person's decision on a request. The run's row lock makes sure that exactly one wins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.utils import timezone

from codeact_app.access import permissions
from codeact_app.actions import edits
from codeact_app.agents.setup import AgentSetup
from codeact_app.approvals import made_elsewhere, requests, upkeep, voting
from codeact_app.effects import repeats
from codeact_app.errors import Conflict, Invalid, NotPermitted, TooLarge
from codeact_app.models import Approval, Execution, User
from codeact_app.models.subjects import CallsSubject, CodeSubject, PlanSubject, Subject, Vote
from codeact_app.runs.change import Change, changing
from codeact_app.runtime.database import db

MAX_REASON_CHARS = 10_000
MAX_ALLOW_NEXT = 100_000


@dataclass(frozen=True)
class Decision:
    approve: bool
    digest: str
    reason: str = ""
    code: str | None = None
    arguments: dict[str, Any] | None = None
    allow_next: int = 0  # Later calls of the same tool, in this execution, that need not ask.
    grant: bool = False  # Also approve scripts with the same effects until the prompt is answered.
    recheck: bool = False  # Ask again instead, if another run has made some of the calls meanwhile.
    # The rest are about single calls, by index.
    edits: Mapping[int, dict[str, Any]] = field(default_factory=dict)
    exclude: Sequence[int] = ()
    repeat: Sequence[int] = ()
    happened: Sequence[int] = ()


async def decide_approval(user: User, approval_id: str, decision: Decision) -> Approval:
    arguments: dict[int | None, dict[str, Any]] = {**decision.edits}  # type: ignore[dict-item]
    if decision.arguments is not None:
        arguments[None] = decision.arguments
    edited = None
    if decision.approve and (decision.code is not None or arguments):
        edited = await edits.edited_subject(user, approval_id, decision.digest, decision.code, arguments)
    return await db(_record, user, approval_id, decision, edited)


def withdraw_grant(user: User, run_id: str, grant_id: str) -> None:
    """Withdrawing one that has ended already does nothing."""
    run = permissions.get_run(user, run_id)
    permissions.require(permissions.can_decide(user), "withdraw grants")
    with changing(run.pk) as change:
        for grant in change.run.grants:
            if grant.id == grant_id:
                change.end_grant(grant, "It was withdrawn.", user.username)


def _record(user: User, approval_id: str, decision: Decision, edited: Subject | None) -> Approval:
    seen = permissions.get_approval(user, approval_id)
    edits.require_a_say(user, seen)
    with changing(seen.run_id) as change:
        setup = upkeep.refresh(change)
        for execution in change.executions:
            for approval in change.pending(execution):
                if approval.pk == approval_id and _apply(
                    change, execution, approval, setup, user, decision, edited
                ):
                    return approval
    # Raised after the commit, which keeps an expiry or a new card.
    raise edits.too_late(permissions.get_approval(user, approval_id))


def _apply(
    change: Change,
    execution: Execution,
    approval: Approval,
    setup: AgentSetup | None,
    user: User,
    decision: Decision,
    edited: Subject | None,
) -> bool:
    """False if the request had to be issued again instead."""
    edits.require_unchanged(approval, decision.digest)
    _validate(approval.subject, decision)
    reason = decision.reason.strip()
    if not decision.approve:
        approval.decider_id = user.pk
        status, via = Approval.Status.REJECTED, Approval.Via.PERSON
        requests.settle(change, execution, approval, status, via, user.username, reason)
        return True
    if why_not := permissions.why_not_vote(user, approval, change.run, setup.agent if setup else None):
        raise NotPermitted(why_not)
    # A script reads the ledger when it goes on, so it would not see what the other attempt does after that.
    if _has_repeats(approval.subject) and repeats.another_attempt_is_active(change.run):
        raise Conflict("Another attempt at this work is running. Approve this when it has stopped.")
    if (
        decision.recheck
        and setup
        and made_elsewhere.ask_again_if_overtaken(change, execution, setup, approval)
    ):
        return False
    if edited:
        _replace_subject(execution, approval, edited)
    if any(vote.id == user.pk for vote in approval.votes):
        raise Conflict(permissions.ALREADY_VOTED)
    vote = Vote(
        id=user.pk,
        by=user.username,
        at=timezone.now(),
        access_version=user.access_version,
        allow_next=decision.allow_next,
        grant=decision.grant,
        exclude=tuple(decision.exclude),
        repeat=tuple(decision.repeat),
        happened=tuple(decision.happened),
    )
    approval.votes = (*approval.votes, vote)
    voting.count(change, execution, approval, setup, reason)
    return True


def _has_repeats(subject: Subject) -> bool:
    return isinstance(subject, CallsSubject) and any(call.earlier for call in subject.calls)


def _validate(subject: Subject, decision: Decision) -> None:
    if len(decision.reason) > MAX_REASON_CHARS:
        raise TooLarge(f"A reason can have at most {MAX_REASON_CHARS:,} characters.")
    if decision.grant and not isinstance(subject, CodeSubject):
        raise Invalid("A grant can be made only on a script's request.")
    if decision.allow_next:
        _validate_allowance(subject, decision.allow_next)
    earlier = (
        {call.index: call.earlier for call in subject.calls} if isinstance(subject, CallsSubject) else {}
    )
    chosen = [*{*decision.exclude}, *{*decision.repeat}, *{*decision.happened}]
    if missing := [index for index in chosen if index not in earlier]:
        raise Invalid(f"This request has no call with the index {missing[0]}.")
    if len(chosen) != len(set(chosen)):
        raise Invalid("A call can be in only one of exclude, repeat and happened.")
    if new := [index for index in decision.repeat if earlier[index] is None]:
        raise Invalid(f"Call {new[0]} is not a repeat.")
    if known := [index for index in decision.happened if earlier[index] != "unknown"]:
        raise Invalid(f"Call {known[0]} does not repeat an effect whose outcome is unknown.")


def _validate_allowance(subject: Subject, count: int) -> None:
    if not 0 <= count <= MAX_ALLOW_NEXT:
        raise Invalid(f"The number of further calls must be between 0 and {MAX_ALLOW_NEXT:,}.")
    if not isinstance(subject, CallsSubject) or len({call.tool for call in subject.calls}) > 1:
        raise Invalid("Further calls can be allowed only on a request about the calls of one tool.")
    if isinstance(subject, PlanSubject) and subject.complete:
        raise Invalid("This plan shows every call that is to come, so there are no further ones to allow.")


def _replace_subject(execution: Execution, approval: Approval, edited: Subject) -> None:
    approval.subject = edited
    approval.votes = ()  # They were for something else.
    requests.stamp(approval)
    if isinstance(edited, CodeSubject):
        execution.proposed_code = edited.proposed_code
        execution.code = edited.code
        execution.summary = edited.summary
