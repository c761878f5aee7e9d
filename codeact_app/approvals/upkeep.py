"""Keeps waiting requests true to the clock, the configuration and people's access."""

from collections.abc import Iterable
from contextlib import suppress

from django.db.models import QuerySet
from django.utils import timezone

from codeact_app.agents.setup import AgentSetup, load_setup
from codeact_app.approvals import grants, requests, routines, voting
from codeact_app.errors import NotFound, SetupError
from codeact_app.models import Approval, Execution, Run
from codeact_app.runs import wire
from codeact_app.runs.change import Change, changing
from codeact_app.runs.event_types import ApprovalUpdated

_EXPIRED = "Rejected: the request expired before anyone decided it."


def refresh(change: Change) -> AgentSetup | None:
    """Bring one run's requests up to date. None if its agent's set-up is broken."""
    setup = None
    # A broken set-up cannot run anything: the run fails with the cause once it is decided.
    with suppress(SetupError):
        setup = load_setup(change.run.agent_id)
    for execution in change.executions:
        for approval in change.pending(execution):
            if approval.expires_at <= timezone.now():
                status, via = Approval.Status.REJECTED, Approval.Via.EXPIRY
                requests.settle(change, execution, approval, status, via, reason=_EXPIRED)
        if setup:
            follow_setup(change, execution, setup)
    if setup:
        grants.in_force(change, setup)
    return setup


def follow_setup(change: Change, execution: Execution, setup: AgentSetup) -> None:
    for approval in change.pending(execution):
        if approval.capabilities != setup.capabilities or requests.is_outdated(approval, execution):
            requests.ask_again(change, execution, setup, approval)
        else:
            voting.recount(change, execution, approval, setup)


def expire_approvals() -> None:
    _refresh_runs(_pending().filter(expires_at__lte=timezone.now()).values_list("run_id", flat=True)[:500])


def reissue_stale_approvals() -> None:
    """Call after a change of configuration or access. Deciding checks again, so a miss here is harmless."""
    routines.end_lapsed()
    pending = _pending()
    stale = set(pending.exclude(votes=()).values_list("run_id", flat=True))
    stale.update(
        Run.objects.filter(status=Run.Status.WAITING).exclude(grants=()).values_list("id", flat=True)
    )
    for agent_id, shown, required in pending.values_list(
        "run__agent_id", "capabilities", "required"
    ).distinct():
        with suppress(SetupError):
            setup = load_setup(agent_id)
            if (shown, required) != (setup.capabilities, setup.agent.required_approvals):
                alike = pending.filter(run__agent_id=agent_id, capabilities=shown, required=required)
                stale.update(alike.values_list("run_id", flat=True))
    _refresh_runs(stale)


def reissue_after_restore() -> None:
    """The original installation went on after the backup, so each of these may have been approved there."""
    for run_id in sorted(set(_pending().values_list("run_id", flat=True))):
        with changing(run_id) as change:
            try:
                setup = load_setup(change.run.agent_id)
            except SetupError:
                setup = None
            for execution in change.executions:
                for approval in change.pending(execution):
                    if setup:
                        requests.ask_again(change, execution, setup, approval, restored=True)
                    else:
                        _warn_in_place(change, approval)


def _warn_in_place(change: Change, approval: Approval) -> None:
    approval.subject = approval.subject.model_copy(update={"restored": True})
    approval.votes = ()
    requests.stamp(approval)
    change.emit(ApprovalUpdated(wire.approval(approval)))


def _pending() -> QuerySet[Approval]:
    return Approval.objects.filter(status=Approval.Status.PENDING)


def _refresh_runs(run_ids: Iterable[str]) -> None:
    for run_id in sorted(set(run_ids)):
        with suppress(NotFound), changing(run_id) as change:
            refresh(change)
