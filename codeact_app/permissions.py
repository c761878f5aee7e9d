"""Who may see and do what. Pages, sockets, downloads and the API all ask here."""

from typing import TypeVar

from django.db.models import Model, Q, QuerySet

from codeact_app.errors import NotFound, NotPermitted
from codeact_app.models import Agent, AgentGroup, Approval, Artifact, Role, Run, User
from codeact_app.models.fields import storable

M = TypeVar("M", bound=Model)


def has_access(user: User) -> bool:
    return user.is_active and bool(user.role)


def can_start(user: User) -> bool:
    """Start runs; and continue, cancel or retry those they can see."""
    return user.is_active and user.role in (Role.ADMIN, Role.OPERATOR, Role.REQUESTER)


def can_decide(user: User) -> bool:
    """Decide, preview and restore files, in the runs they can see."""
    return user.is_active and user.role in (Role.ADMIN, Role.OPERATOR)


def require(allowed: bool, what: str) -> None:
    if not allowed:
        raise NotPermitted(f"Your role does not allow you to {what}.")


def _open_to(user: User, agent_column: str) -> Q:
    if not has_access(user):
        return Q(pk__in=[])
    if user.role == Role.ADMIN:
        return Q()
    theirs = AgentGroup.objects.filter(group__members=user).values("agent_id")
    closed = AgentGroup.objects.exclude(agent_id__in=theirs).values("agent_id")
    return ~Q(**{f"{agent_column}__in": closed})


def run_filter(user: User, prefix: str = "") -> Q:
    """Selects the runs that a person sees; with the prefix `run__`, the rows that belong to them."""
    visible = _open_to(user, f"{prefix}agent_id")
    if user.role == Role.REQUESTER:
        visible &= Q(**{f"{prefix}requester_id": user.pk})
    return visible


def agents_for(user: User) -> QuerySet[Agent]:
    return Agent.objects.filter(_open_to(user, "id"))


def runs_for(user: User) -> QuerySet[Run]:
    return Run.objects.filter(run_filter(user))


def approvals_for(user: User) -> QuerySet[Approval]:
    return Approval.objects.filter(run_filter(user, "run__"))


def artifacts_for(user: User) -> QuerySet[Artifact]:
    return Artifact.objects.filter(run_filter(user, "run__"))


def get_run(user: User, run_id: str) -> Run:
    return _one(runs_for(user), run_id)


def get_approval(user: User, approval_id: str) -> Approval:
    return _one(approvals_for(user), approval_id)


def get_artifact(user: User, artifact_id: str) -> Artifact:
    return _one(artifacts_for(user), artifact_id)


def _one(rows: QuerySet[M], pk: str) -> M:
    for row in rows.filter(pk=storable(pk)):
        return row
    raise NotFound(f"There is no such {rows.model._meta.verbose_name}.")
