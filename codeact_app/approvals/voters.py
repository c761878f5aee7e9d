"""Whose earlier say still counts. It ends with their access, and stays ended if that comes back."""

from collections.abc import Iterable

from codeact_app.access import permissions
from codeact_app.models import Agent, Approval, Run, User


def still_entitled(
    voters: Iterable[tuple[int, int]], run: Run, agent: Agent, approval: Approval | None = None
) -> set[int]:
    """Takes each person's id, with the `access_version` that they had then."""
    versions = dict(voters)
    return {
        person.pk
        for person in User.objects.filter(pk__in=versions)
        if person.access_version == versions[person.pk]
        and not permissions.why_not_vote(person, approval, run, agent)
        and permissions.runs_for(person).filter(pk=run.pk).exists()
    }
