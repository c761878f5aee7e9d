"""A reviewer's leave for later scripts with the same effects. It lasts until the prompt is answered."""

from itertools import chain, repeat

from codeact_app.agents.setup import AgentSetup
from codeact_app.approvals import rules, voters
from codeact_app.digests import digest
from codeact_app.models import Approval
from codeact_app.models.capabilities import Grant
from codeact_app.runs.change import Change
from codeact_app.runs.event_types import RunGranted


def give(change: Change, approval: Approval) -> None:
    shown = RunGranted(
        **vars(rules.scope_of_script(approval.subject.summary, approval.capabilities)),
        id=approval.pk,
        by=approval.decided_by,
    )
    grant = Grant(
        **vars(shown),
        capabilities=digest(approval.capabilities.model_dump()),
        voter_ids=tuple(vote.id for vote in approval.votes),
        access_versions=tuple(vote.access_version for vote in approval.votes),
    )
    change.run.grants = (*change.run.grants, grant)
    change.emit(shown)


def in_force(change: Change, setup: AgentSetup) -> tuple[Grant, ...]:
    """Ends, for good, each grant whose givers could no longer approve the script themselves."""
    for grant in change.run.grants:
        givers = zip(grant.voter_ids, chain(grant.access_versions, repeat(0)), strict=False)
        if grant.capabilities != digest(setup.capabilities.model_dump()):
            change.end_grant(grant, "The agent's tools or mounts changed.")
        elif len(voters.still_entitled(givers, change.run, setup.agent)) < setup.agent.required_approvals:
            change.end_grant(grant, "Those who gave it could no longer approve such a script.")
    return change.run.grants
