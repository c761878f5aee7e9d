"""Which of the waiting requests that a person sees are waiting for them."""

from django.db.models import Q, QuerySet

from codeact_app.access import permissions
from codeact_app.models import Approval, User


def pending_for(user: User) -> QuerySet[Approval]:
    return permissions.approvals_for(user).filter(status=Approval.Status.PENDING)


def left_to_others(user: User) -> set[str]:
    """The ids of those that they have voted on, or that another group has to decide."""
    if not permissions.can_decide(user):
        return set()
    groups = {None, *user.groups.values_list("pk", flat=True)}
    special = pending_for(user).filter(Q(required__gt=1) | Q(approvers_id__isnull=False))
    return {
        approval_id
        for approval_id, group, votes in special.values_list("pk", "approvers_id", "votes")
        if group not in groups or any(vote.id == user.pk for vote in votes)
    }


def count_for(user: User) -> int:
    return max(0, pending_for(user).count() - len(left_to_others(user)))
