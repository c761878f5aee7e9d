"""Asking for approval, and settling a request."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from django.utils import timezone

from codeact_app.agents.capabilities import describe_changes
from codeact_app.agents.setup import AgentSetup
from codeact_app.approvals import grants, routines, rules
from codeact_app.digests import digest
from codeact_app.models import Approval, Execution, Run
from codeact_app.models.capabilities import Capabilities, Scope
from codeact_app.models.subjects import CallsSubject, CodeSubject, Subject, kind_of
from codeact_app.runs import states, variables, wire
from codeact_app.runs.change import Change
from codeact_app.runs.endings import close_approval, end_execution
from codeact_app.runs.event_types import ApprovalRequested

CODE_KEY = "code"


class Request(NamedTuple):
    key: str  # Stays the same if the request is issued again.
    subject: Subject
    approvers_id: int | None = None


def file_key(effect: str, mount_path: str) -> str:
    return f"{effect}:{mount_path}"


def stamp(approval: Approval) -> None:
    approval.digest = digest([approval.subject.model_dump(), approval.capabilities.model_dump()])


def required_for(subject: Subject, setup: AgentSetup) -> int:
    by_policy = subject.least_approvals if isinstance(subject, CallsSubject) else 1
    return max(by_policy, setup.agent.required_approvals)


def _draft(change: Change, execution: Execution, setup: AgentSetup, request: Request) -> Approval:
    earlier = (
        each.capabilities for each in change.approvals(execution) if each.votes or each.key == request.key
    )
    before = execution.capabilities or next(earlier, None)
    changes = describe_changes(before, setup.capabilities) if before else []
    approval = Approval(
        id=change.run.next_id(),
        run_id=change.run.pk,
        execution_id=execution.pk,
        kind=kind_of(request.subject),
        key=request.key,
        subject=request.subject.model_copy(update={"changes": tuple(changes)}),
        capabilities=setup.capabilities,
        approvers_id=request.approvers_id,
        required=required_for(request.subject, setup),
        expires_at=timezone.now() + timedelta(seconds=setup.agent.approval_expiry_seconds),
    )
    stamp(approval)
    change.approvals(execution).append(change.track(approval))
    return approval


def ask(change: Change, execution: Execution, setup: AgentSetup, request: Request) -> None:
    change.emit(ApprovalRequested(wire.approval(_draft(change, execution, setup, request))))


def ask_for_code(change: Change, execution: Execution, setup: AgentSetup) -> None:
    """Put a script before a person, unless a rule, a grant or its routine's approval passes it."""
    subject = CodeSubject(code=execution.code, summary=execution.summary)
    request = Request(CODE_KEY, routines.described(subject, change.run))
    if standing := standing_approval(change, execution, setup):
        pass_code(change, execution, _draft(change, execution, setup, request), standing)
    else:
        states.move(execution, Execution.Status.WAITING)
        ask(change, execution, setup, request)


class Standing(NamedTuple):
    via: str
    name: str
    scope: Scope | None  # None holds the script to its summary, as a person's approval does.


def standing_approval(change: Change, execution: Execution, setup: AgentSetup) -> Standing | None:
    """The first rule or grant that passes a script now. Only its own approval passes a routine's."""
    if change.run.driver == Run.Driver.ROUTINE:
        approval = routines.in_force(change.run, execution, setup)
        return Standing(Approval.Via.ROUTINE, approval.by, None) if approval else None
    candidates = [
        *(
            Standing(Approval.Via.RULE, *rule)
            for rule in (rules.rules_of(setup.agent) if setup.has_rules else ())
        ),
        *(Standing(Approval.Via.GRANT, grant.by, grant) for grant in grants.in_force(change, setup)),
    ]
    return next(
        (
            each
            for each in candidates
            if each.scope and rules.passes(each.scope, execution.summary or {}, setup.capabilities)
        ),
        None,
    )


def pass_code(change: Change, execution: Execution, approval: Approval, standing: Standing) -> None:
    settle(change, execution, approval, Approval.Status.APPROVED, standing.via, standing.name)
    execution.scope = standing.scope


def is_outdated(approval: Approval, execution: Execution) -> bool:
    """Whether a script that has yet to start would take other variables or functions than were shown."""
    if not isinstance(approval.subject, CodeSubject) or execution.started_at is not None:
        return False
    shown, now = approval.subject.summary, execution.summary or {}
    return ("earlier" in shown or "earlier" in now) and shown != now


def ask_again(
    change: Change, execution: Execution, setup: AgentSetup, approval: Approval, *, restored: bool = False
) -> None:
    cause = "The agent's tools or mounts changed"
    if restored:
        cause = "The database was restored from a backup"
    elif is_outdated(approval, execution):
        cause = "Another script changed what this one takes from earlier scripts"
    subject = approval.subject.model_copy(update={"restored": restored or approval.subject.restored})
    if approval.kind == Approval.Kind.CODE:
        variables.summarise_again(execution, setup, variables.described(change.run))
        execution.scope = None
        subject = subject.model_copy(update={"summary": execution.summary})
        subject = routines.described(subject, change.run)
    replace(change, execution, setup, approval, subject, cause)


def replace(
    change: Change, execution: Execution, setup: AgentSetup, approval: Approval, subject: Subject, cause: str
) -> None:
    if approval.status == Approval.Status.PENDING:
        reason = f"{cause}, so the request was issued again."
        close_approval(change, approval, Approval.Status.SUPERSEDED, Approval.Via.SYSTEM, reason=reason)
    ask(change, execution, setup, Request(approval.key, subject, approval.approvers_id))


def in_force(approvals: Sequence[Approval], capabilities: Capabilities) -> dict[str, Approval]:
    """The request that stands for each key. An approval lapses when the capabilities change."""
    return {
        key: approval
        for key, approval in {each.key: each for each in approvals}.items()
        if approval.status in (Approval.Status.PENDING, Approval.Status.REJECTED)
        or (approval.status == Approval.Status.APPROVED and approval.capabilities == capabilities)
    }


def settle(
    change: Change,
    execution: Execution,
    approval: Approval,
    status: str,
    via: str,
    by: str = "",
    reason: str = "",
) -> None:
    """Approve or reject a request, and let its run go on."""
    close_approval(change, approval, status, via, by, reason)
    if status == Approval.Status.APPROVED:
        execution.capabilities = approval.capabilities
    if approval.kind == Approval.Kind.CODE and status == Approval.Status.REJECTED:
        end_execution(
            change, execution, Execution.Status.REJECTED, f"This code did not run. {refusal(approval)}"
        )
    elif execution.status not in (Execution.Status.APPROVED, Execution.Status.EXECUTING):
        states.move(execution, Execution.Status.APPROVED)
    if change.run.status == Run.Status.WAITING:
        change.set_status(Run.Status.QUEUED)


def refusal(approval: Approval) -> str:
    if approval.decided_via == Approval.Via.EXPIRY:
        return approval.reason
    return f"Rejected by a reviewer: {approval.reason}" if approval.reason else "Rejected by a reviewer."
