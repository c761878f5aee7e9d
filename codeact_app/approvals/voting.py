"""Counting the votes on a request."""

from codeact_app.agents.setup import AgentSetup
from codeact_app.approvals import grants, requests, routines, voters
from codeact_app.models import Approval, Execution
from codeact_app.runs import wire
from codeact_app.runs.change import Change
from codeact_app.runs.event_types import ApprovalUpdated


def recount(change: Change, execution: Execution, approval: Approval, setup: AgentSetup) -> None:
    """Follow a change in who may vote, or in how many must."""
    cast = [(vote.id, vote.access_version) for vote in approval.votes]
    entitled = voters.still_entitled(cast, change.run, setup.agent, approval) if cast else set()
    required = requests.required_for(approval.subject, setup)
    if (len(entitled), required) != (len(cast), approval.required):
        approval.votes = tuple(vote for vote in approval.votes if vote.id in entitled)
        approval.required = required
        count(change, execution, approval, setup)


def count(
    change: Change, execution: Execution, approval: Approval, setup: AgentSetup | None, reason: str = ""
) -> None:
    """Approve a request that has enough votes."""
    votes = approval.votes
    if len(votes) < approval.required:
        change.emit(ApprovalUpdated(wire.approval(approval)))
        return
    # What goes beyond this one request needs every approver's agreement too.
    approval.allowance = min(vote.allow_next for vote in votes)
    approval.decider_id = votes[-1].id
    names = ", ".join(vote.by for vote in votes)
    requests.settle(change, execution, approval, Approval.Status.APPROVED, Approval.Via.PERSON, names, reason)
    routines.let_stand(change.run, approval)
    if setup and all(vote.grant for vote in votes):
        grants.give(change, approval)
        _pass_waiting_scripts(change, setup)


def _pass_waiting_scripts(change: Change, setup: AgentSetup) -> None:
    for execution in change.executions:
        for approval in change.pending(execution):
            untouched = not (approval.votes or approval.subject.edits or approval.subject.restored)
            if approval.kind == Approval.Kind.CODE and untouched:
                standing = requests.standing_approval(change, execution, setup)
                if standing and standing.via == Approval.Via.GRANT:
                    requests.pass_code(change, execution, approval, standing)
