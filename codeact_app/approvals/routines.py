"""A routine's standing approval. Once it has ended, only a new decision brings one back."""

from contextlib import suppress

from django.db import transaction

from codeact_app.access import permissions
from codeact_app.agents.capabilities import describe_changes
from codeact_app.agents.setup import AgentSetup, load_setup
from codeact_app.errors import SetupError
from codeact_app.models import Approval, Execution, Routine, Run
from codeact_app.models.routines import StandingApproval
from codeact_app.models.subjects import CodeSubject, RoutineDetails


def _routine_of(run: Run, code: str) -> Routine | None:
    """Locked. None unless this is the routine's script as it is now."""
    if run.driver != Run.Driver.ROUTINE or run.routine_id is None:
        return None
    routine = Routine.objects.select_for_update().filter(pk=run.routine_id, agent=run.agent_id).first()
    return routine if routine and (routine.code, routine.types) == (code, run.argument_types) else None


def in_force(run: Run, execution: Execution, setup: AgentSetup) -> StandingApproval | None:
    if routine := _routine_of(run, execution.code):
        _end_if_lapsed(routine, setup)
    return routine.standing if routine else None


def described(subject: CodeSubject, run: Run) -> CodeSubject:
    """A script's request, with what its reviewer must know if it is a routine's."""
    routine = _routine_of(run, subject.code)
    if routine is None:
        return subject.model_copy(update={"routine": None, "routine_details": None})
    last = routine.approval
    details = RoutineDetails(
        arguments=tuple((each.name, repr(each.value)) for each in run.arguments),
        schedule=routine.schedule,
        asks_because=last.ended if last else "",
        approved_code=last.code if last and last.code != routine.code else None,
    )
    return subject.model_copy(update={"routine": routine.name, "routine_details": details})


def let_stand(run: Run, approval: Approval) -> None:
    """People have approved a request. If it was a routine's, unedited, that covers its later runs."""
    subject = approval.subject
    if not (isinstance(subject, CodeSubject) and subject.routine) or subject.edits:
        return
    if routine := _routine_of(run, subject.code):
        routine.approval = StandingApproval(
            approval=approval.pk,
            at=approval.decided_at,
            code=routine.code,
            types=routine.types,
            capabilities=approval.capabilities,
            votes=approval.votes,
        )
        routine.save(update_fields=["approval"])


def end_lapsed() -> None:
    """Call after a change of configuration or access, so that undoing the change revives nothing."""
    for routine_id in Routine.objects.exclude(approval=None).values_list("id", flat=True):
        with transaction.atomic(), suppress(SetupError):
            for routine in Routine.objects.select_for_update().filter(pk=routine_id):
                if routine.is_approved:
                    _end_if_lapsed(routine, load_setup(routine.agent_id))


def _end_if_lapsed(routine: Routine, setup: AgentSetup) -> None:
    if routine.standing and (why := _lapse(routine, routine.standing, setup)):
        routine.end_approval(why)
        routine.save(update_fields=["approval"])


def _lapse(routine: Routine, approval: StandingApproval, setup: AgentSetup) -> str | None:
    agent = setup.agent
    if approval.capabilities != setup.capabilities:
        changes = describe_changes(approval.capabilities, setup.capabilities)
        return " ".join(["The agent's tools or mounts changed.", *changes])
    approvers = permissions.approvers_of(agent).filter(pk__in=[vote.id for vote in approval.votes])
    if not agent.allow_self_approval:
        approvers = approvers.exclude(pk__in=routine.author_ids)
    entitled = {(each.pk, each.access_version) for each in approvers}
    if sum((vote.id, vote.access_version) in entitled for vote in approval.votes) < agent.required_approvals:
        return "Those who approved it could no longer do so on their own."
    return None
