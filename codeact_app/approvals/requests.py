"""Asking for approval, and all that settles a request without a person."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.utils import timezone

from codeact_app.agents.capabilities import Capabilities, describe_changes
from codeact_app.agents.setup import AgentSetup, load_setup
from codeact_app.approvals.rules import Scope, rules_of
from codeact_app.digests import digest
from codeact_app.errors import NotFound, SetupError
from codeact_app.models import Approval, Execution, Run
from codeact_app.monty.analysis import effects
from codeact_app.runs import wire
from codeact_app.runs.change import Change, changing
from codeact_app.runs.endings import close_approval, end_execution

CODE_KEY = "code"
# The parts of a subject that say what would happen, as opposed to why it is asked.
_DIGESTED = ("code", "tool", "arguments", "path", "operation")


def stamp(approval: Approval) -> None:
    shown = {key: approval.subject[key] for key in _DIGESTED if key in approval.subject}
    approval.digest = digest({**shown, "capabilities": approval.capabilities})


def _draft(
    change: Change, execution: Execution, setup: AgentSetup, kind: str, key: str, subject: dict[str, Any]
) -> Approval:
    earlier = (each.capabilities for each in change.approvals(execution) if each.votes or each.key == key)
    before: Capabilities | None = execution.capabilities or next(earlier, None)
    subject = {name: value for name, value in subject.items() if name != "changes"}
    if before and before != setup.capabilities:
        subject["changes"] = describe_changes(before, setup.capabilities)
    approval = Approval(
        run_id=change.run.pk,
        execution_id=execution.pk,
        kind=kind,
        key=key,
        subject=subject,
        capabilities=setup.capabilities,
        required=setup.agent.required_approvals,
        expires_at=timezone.now() + timedelta(seconds=setup.agent.approval_expiry_seconds),
    )
    stamp(approval)
    change.approvals(execution).append(change.track(approval))
    return approval


def ask(
    change: Change, execution: Execution, setup: AgentSetup, kind: str, key: str, subject: dict[str, Any]
) -> None:
    change.emit(
        "approval.requested", wire.approval_json(_draft(change, execution, setup, kind, key, subject))
    )


def ask_for_code(change: Change, execution: Execution, setup: AgentSetup) -> None:
    """Put a script before a person, unless a rule or grant passes it."""
    subject = {"code": execution.code, "summary": execution.summary}
    execution.status = Execution.Status.WAITING
    for via, name, scope in _standing_approvals(change.run, setup):
        if execution.summary and scope.passes(execution.summary, setup.capabilities):
            approval = _draft(change, execution, setup, Approval.Kind.CODE, CODE_KEY, subject)
            settle(change, execution, approval, Approval.Status.APPROVED, via, by=name)
            execution.scope = scope.to_json()
            return
    ask(change, execution, setup, Approval.Kind.CODE, CODE_KEY, subject)


def _standing_approvals(run: Run, setup: AgentSetup) -> list[tuple[str, str, Scope]]:
    rules = rules_of(setup.agent) if setup.has_rules else []
    grants = [grant for grant in run.grants if _still_holds(grant, run, setup)]
    return [
        *((Approval.Via.RULE, name, scope) for name, scope in rules),
        *((Approval.Via.GRANT, grant["by"], Scope.from_json(grant)) for grant in grants),
    ]


def _still_holds(grant: dict[str, Any], run: Run, setup: AgentSetup) -> bool:
    """Only while those who gave a grant could approve the script themselves."""
    voters = set(grant["voter_ids"])
    if not setup.agent.allow_self_approval:
        voters -= set(run.prompter_ids)
    enough = len(voters) >= setup.agent.required_approvals
    return enough and grant["capabilities"] == digest(setup.capabilities)


def ask_again(change: Change, execution: Execution, setup: AgentSetup, approval: Approval) -> None:
    if approval.status == Approval.Status.PENDING:
        reason = "The agent's tools or mounts changed, so the request was issued again."
        close_approval(change, approval, Approval.Status.SUPERSEDED, Approval.Via.SYSTEM, reason=reason)
    subject = approval.subject
    if approval.kind == Approval.Kind.CODE:
        execution.summary = effects.summarise(
            execution.code, setup.functions, [*setup.capabilities["mounts"]]
        ).to_dict()
        execution.scope = None
        execution.status = Execution.Status.WAITING
        subject = {**subject, "summary": execution.summary}
    else:
        execution.status = Execution.Status.PAUSED
    ask(change, execution, setup, approval.kind, approval.key, subject)


def in_force(approvals: list[Approval], capabilities: Capabilities) -> dict[str, Approval]:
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
    elif execution.status in (Execution.Status.WAITING, Execution.Status.PAUSED):
        execution.status = Execution.Status.APPROVED
    if change.run.status == Run.Status.WAITING:
        change.set_status(Run.Status.QUEUED)


def refusal(approval: Approval) -> str:
    if approval.decided_via == Approval.Via.EXPIRY:
        return approval.reason
    return f"Rejected by a reviewer: {approval.reason}" if approval.reason else "Rejected by a reviewer."


def refresh(change: Change) -> AgentSetup | None:
    """Expire a run's overdue requests, and issue again those shown with other capabilities."""
    setup = None
    # A broken set-up cannot run anything: the run fails with the cause once it is decided.
    with suppress(SetupError):
        setup = load_setup(change.run.agent_id)
    for execution in change.executions:
        for approval in change.pending(execution):
            if approval.expires_at <= timezone.now():
                reason = "Rejected: the request expired before anyone decided it."
                settle(
                    change, execution, approval, Approval.Status.REJECTED, Approval.Via.EXPIRY, reason=reason
                )
        if setup:
            reissue_stale(change, execution, setup)
    return setup


def reissue_stale(change: Change, execution: Execution, setup: AgentSetup) -> None:
    status = execution.status
    for approval in change.pending(execution):
        if approval.capabilities != setup.capabilities:
            ask_again(change, execution, setup, approval)
    execution.status = status


def expire_approvals() -> None:
    overdue = Approval.objects.filter(status=Approval.Status.PENDING, expires_at__lte=timezone.now())
    _refresh_runs(set(overdue.values_list("run_id", flat=True)[:500]))


def reissue_stale_approvals() -> None:
    """Call after a configuration change. Deciding and claiming check again, so a miss here is harmless."""
    pending = Approval.objects.filter(status=Approval.Status.PENDING)
    for agent_id, shown in pending.values_list("run__agent_id", "capabilities").distinct():
        with suppress(SetupError):
            if shown != load_setup(agent_id).capabilities:
                stale = pending.filter(run__agent_id=agent_id, capabilities=shown)
                _refresh_runs(set(stale.values_list("run_id", flat=True)))


def _refresh_runs(run_ids: set[str]) -> None:
    for run_id in sorted(run_ids):
        with suppress(NotFound), changing(run_id) as change:
            refresh(change)
