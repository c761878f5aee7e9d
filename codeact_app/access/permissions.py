"""Who may see and do what. Pages, sockets, downloads and the API all ask here."""

from collections.abc import Callable
from typing import TypeVar

from django.contrib.auth.models import Group
from django.db.models import Exists, Model, OuterRef, Q, QuerySet

from codeact_app.errors import NotFound, NotPermitted
from codeact_app.models import Agent, AgentGroup, Approval, Artifact, Effect, Role, Routine, Run, User, rows
from codeact_app.models.fields import storable

M = TypeVar("M", bound=Model)

ALREADY_VOTED = "You have already approved this. It is waiting for another approver."


def has_access(user: User) -> bool:
    return user.is_active and bool(user.role)


def can_start(user: User) -> bool:
    """Start runs; and continue, cancel or retry those they can see."""
    return user.is_active and user.role in (Role.ADMIN, Role.OPERATOR, Role.REQUESTER)


def can_decide(user: User) -> bool:
    """Decide, preview and restore files, in the runs they can see."""
    return user.is_active and user.role in (Role.ADMIN, Role.OPERATOR)


def can_manage(user: User, routine: Routine) -> bool:
    """Change, pause or delete a routine that they can see, and withdraw its approval."""
    return can_decide(user) or (can_start(user) and routine.owner_id == user.pk)


def require(allowed: bool, what: str) -> None:
    if not allowed:
        raise NotPermitted(f"Your role does not allow you to {what}.")


def _open_to(user: User, agent_column: str) -> Q:
    if not has_access(user):
        return Q(pk__in=[])
    if user.role == Role.ADMIN:
        return Q()
    return ~Q(**{f"{agent_column}__in": closed_agent_ids(user)})


def closed_agent_ids(user: User) -> QuerySet[AgentGroup, int]:
    """Of the agents that are limited to groups which this person is not in. None is closed to an admin."""
    theirs = AgentGroup.objects.filter(group__members=user).values("agent_id")
    closed = AgentGroup.objects.exclude(agent_id__in=theirs).values_list("agent_id", flat=True)
    return closed.none() if user.role == Role.ADMIN else closed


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


def routines_for(user: User) -> QuerySet[Routine]:
    return Routine.objects.filter(_open_to(user, "agent_id")).select_related("agent")


def approvals_for(user: User) -> QuerySet[Approval]:
    return Approval.objects.filter(run_filter(user, "run__"))


def effects_for(user: User) -> QuerySet[Effect]:
    # With a join, SQLite would start from a requester's runs and read every effect of each.
    return Effect.objects.filter(Exists(runs_for(user).filter(pk=OuterRef("run_id"))))


def artifacts_for(user: User) -> QuerySet[Artifact]:
    return Artifact.objects.filter(run_filter(user, "run__"))


def approvers_of(agent: Agent, among: Group | None = None) -> QuerySet[User]:
    """The people who can decide this agent's requests, or those of them who are in one group."""
    people = User.objects.filter(groups=among) if among else User.objects
    groups = AgentGroup.objects.filter(agent=agent).values("group_id")
    operators = Q(role=Role.OPERATOR) & (Q(groups__in=groups) if groups else Q())
    return people.filter(operators | Q(role=Role.ADMIN), is_active=True).distinct()


def get_agent(user: User, name: str) -> Agent:
    return _one(agents_for, user, "name", name, "agent")


def get_run(user: User, run_id: str) -> Run:
    return _one(runs_for, user, "pk", run_id, "run")


def get_routine(user: User, name: str) -> Routine:
    for routine in routines_for(user).filter(name=storable(name)):
        return routine
    raise NotFound("There is no such routine.")


def get_managed_routine(user: User, name: str) -> Routine:
    if not can_manage(user, routine := get_routine(user, name)):
        raise NotPermitted("Only its owner, an operator or an admin can change a routine.")
    return routine


def get_approval(user: User, approval_id: str) -> Approval:
    return _one(approvals_for, user, "pk", approval_id, "approval")


def get_artifact(user: User, artifact_id: str) -> Artifact:
    return _one(artifacts_for, user, "pk", artifact_id, "file")


def _one(visible: Callable[[User], QuerySet[M]], user: User, field: str, value: str, noun: str) -> M:
    if has_access(user):
        for row in _matching(user.pk, value, visible=visible, role=user.role, field=field):
            return row
    raise NotFound(f"There is no such {noun}.")


@rows.prepared
def _matching(
    user_id: int, value: str, *, visible: Callable[[User], QuerySet[M]], role: str, field: str
) -> QuerySet[M]:
    return visible(User(pk=user_id, role=role)).filter(**{field: value})


def why_not_reject(user: User, approval: Approval | None) -> str | None:
    """Why a person has no say in a request at all."""
    if not can_decide(user):
        return "An operator or an admin has to decide this."
    if approval and approval.approvers_id and not user.groups.filter(pk=approval.approvers_id).exists():
        return f"Someone in the group {approval.subject.approvers} has to decide this."
    return None


def why_not_vote(user: User, approval: Approval | None, run: Run, agent: Agent | None) -> str | None:
    """Why a person's approval would not count. Without a request: for any script of this run."""
    if why_not := why_not_reject(user, approval):
        return why_not
    if agent and not agent.allow_self_approval and user.pk in run.prompter_ids:
        return "This agent needs approval from someone other than the person who asked."
    if agent and not agent.allow_self_approval and _wrote_the_routine(user, approval, run):
        return "This agent needs approval from someone other than the routine's author."
    return None


def _wrote_the_routine(user: User, approval: Approval | None, run: Run) -> bool:
    if run.driver != Run.Driver.ROUTINE or (approval and approval.kind != Approval.Kind.CODE):
        return False
    authors = Routine.objects.filter(pk=run.routine_id or 0).values_list("author_ids", flat=True).first()
    return user.pk in (authors or ())


def why_not_decide(user: User, approval: Approval) -> str | None:
    """Why a person cannot approve a request now."""
    if any(vote.id == user.pk for vote in approval.votes):
        return ALREADY_VOTED
    run = approval.run
    return why_not_vote(user, approval, run, Agent.objects.filter(pk=run.agent_id).first())
