"""Checking a reviewer's edit of code or arguments, before it counts as a decision."""

from typing import Any

from django.utils import timezone

from codeact_app.access import permissions
from codeact_app.agents.setup import AgentSetup, Sandbox, load_setup
from codeact_app.approvals import plans, policies
from codeact_app.approvals.decision import satisfies
from codeact_app.digests import digest
from codeact_app.errors import Conflict, Invalid, NotPermitted, SetupError
from codeact_app.models import Approval, Policy, User
from codeact_app.models.fields import storable
from codeact_app.models.subjects import CallsSubject, CallSubject, CodeSubject, Edit, PlannedCall, Subject
from codeact_app.monty.analysis.checker import CheckResult
from codeact_app.monty.schema.rendering import to_json
from codeact_app.monty.schema.validation import validate_arguments
from codeact_app.runs import variables
from codeact_app.runs.proposals import examine
from codeact_app.runtime.database import db


def open_for_review(user: User, approval_id: str) -> tuple[Approval, AgentSetup, Sandbox]:
    approval = permissions.get_approval(user, approval_id)
    require_a_say(user, approval)
    if approval.status != Approval.Status.PENDING:
        raise too_late(approval)
    try:
        setup = load_setup(approval.run.agent_id)
        sandbox = setup.sandbox(approval.run_id, approval.run.time_zone)
        return approval, setup, sandbox.after(variables.load(approval.run))
    except SetupError as error:
        raise Conflict(str(error)) from None


def require_a_say(user: User, approval: Approval) -> None:
    permissions.require(permissions.can_decide(user), "decide approvals")
    if why_not := permissions.why_not_reject(user, approval):
        raise NotPermitted(why_not)


def require_unchanged(approval: Approval, seen: str) -> None:
    if seen != approval.digest:
        raise Conflict("This request has changed since you saw it. Look at it again, then decide.")


def too_late(approval: Approval) -> Conflict:
    if approval.decided_by:
        return Conflict(f"This request was already {approval.status} by {approval.decided_by}.")
    return Conflict(f"This request is no longer open. {approval.reason}")


async def check_edit(user: User, approval_id: str, code: str) -> tuple[CheckResult, dict[str, Any]]:
    _, _, sandbox = await db(open_for_review, user, approval_id)
    return await examine(sandbox, storable(code))


async def edited_subject(
    user: User, approval_id: str, seen: str, code: str | None, arguments: dict[int | None, dict[str, Any]]
) -> Subject | None:
    """A request's subject with a reviewer's edits, or None if they change nothing.

    `arguments` is by call index, or under None for a request about one call.
    """
    approval, setup, sandbox = await db(open_for_review, user, approval_id)
    require_unchanged(approval, seen)
    subject = approval.subject
    if code is not None and not arguments and isinstance(subject, CodeSubject):
        return await _with_code(user, subject, sandbox, storable(code))
    if code is None and isinstance(subject, CallSubject) and arguments.keys() == {None}:
        arguments = {subject.index: arguments[None]}
    if code is None and isinstance(subject, CallsSubject) and None not in arguments:
        return await _with_arguments(user, approval, setup, arguments)
    raise Invalid("Only a script's code, a call's arguments or a plan's rows can be edited.")


async def _with_code(user: User, subject: CodeSubject, sandbox: Sandbox, code: str) -> Subject | None:
    if not code.strip():
        raise Invalid("The edited code is empty. To run nothing, reject the request.")
    result, summary = await examine(sandbox, code)
    if not result.ok:
        raise Invalid(f"The edited code cannot run.\n{result.text}")
    if code == subject.code:
        return None
    proposed = subject.code if subject.proposed_code is None else subject.proposed_code
    edit = Edit(by=user.username, at=timezone.now(), code=code)
    return _edited(subject, [edit], code=code, summary=summary, proposed_code=proposed)


async def _with_arguments(
    user: User, approval: Approval, setup: AgentSetup, wanted: dict[Any, dict[str, Any]]
) -> Subject | None:
    subject = approval.subject
    calls = {call.index: call for call in subject.calls}
    edits = []
    for index, arguments in wanted.items():
        if (call := calls.get(index)) is None:
            raise Invalid(f"This request has no call with the index {index}.")
        arguments = await _checked(approval, setup, call, arguments)
        if digest(arguments) != digest(call.arguments):
            proposed = call.arguments if call.proposed_arguments is None else call.proposed_arguments
            calls[index] = call.model_copy(update={"arguments": arguments, "proposed_arguments": proposed})
            edits.append(Edit(by=user.username, at=timezone.now(), index=index, arguments=arguments))
    if not edits:
        return None
    if isinstance(subject, CallSubject):
        return _edited(calls[subject.index], edits)
    return _edited(subject, edits, calls=(*calls.values(),), **plans.totals([*calls.values()], setup))


async def _checked(
    approval: Approval, setup: AgentSetup, call: PlannedCall, arguments: dict[str, Any]
) -> dict[str, Any]:
    """An edit must not get a call past a policy."""
    function = setup.functions.get(call.tool)
    if function is None:
        raise Conflict(f"The agent no longer has the tool {call.tool}.")
    where = f"Call {call.index}: " if approval.kind == Approval.Kind.PLAN else ""
    try:
        arguments = to_json(validate_arguments(function, arguments))
    except TypeError as error:
        raise Invalid(f"{where}{error}") from None
    ruling = await policies.ruling(setup, call.tool, arguments, approval.run_id)
    if ruling and not satisfies(approval, ruling):
        says = (
            "denies these arguments" if ruling.then == Policy.Then.DENY else "needs other approvers for them"
        )
        raise Invalid(f"{where}The policy {ruling.policy.name} {says}. Leave the call out, or edit it again.")
    return arguments


def _edited(subject: Any, edits: list[Edit], **changed: Any) -> Subject:
    return subject.model_copy(update=changed | {"edits": (*subject.edits, *edits), "edited_by": edits[-1].by})
