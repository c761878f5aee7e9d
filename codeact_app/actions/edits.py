"""Checking a reviewer's edit of code or arguments, before it counts as a decision."""

import asyncio
from typing import Any

from codeact_app.access import permissions
from codeact_app.agents.setup import AgentSetup, Sandbox, load_setup
from codeact_app.errors import Conflict, Invalid, SetupError
from codeact_app.models import Approval, User
from codeact_app.models.fields import storable
from codeact_app.monty.analysis.checker import CheckResult
from codeact_app.monty.analysis.effects import EffectSummary
from codeact_app.monty.schema.rendering import to_json
from codeact_app.monty.schema.validation import validate_arguments
from codeact_app.runtime.database import db


def open_for_review(user: User, approval_id: str) -> tuple[Approval, AgentSetup, Sandbox]:
    approval = permissions.get_approval(user, approval_id)
    permissions.require(permissions.can_decide(user), "decide approvals")
    if approval.status != Approval.Status.PENDING:
        raise too_late(approval)
    try:
        setup = load_setup(approval.run.agent_id)
        return approval, setup, setup.sandbox(approval.run_id)
    except SetupError as error:
        raise Conflict(str(error)) from None


def too_late(approval: Approval) -> Conflict:
    if approval.decided_by:
        return Conflict(f"This request was already {approval.status} by {approval.decided_by}.")
    return Conflict(f"This request is no longer open. {approval.reason}")


async def check_edit(user: User, approval_id: str, code: str) -> tuple[CheckResult, dict[str, Any]]:
    _, _, sandbox = await db(open_for_review, user, approval_id)
    return await examine(sandbox, storable(code))


async def examine(sandbox: Sandbox, code: str) -> tuple[CheckResult, dict[str, Any]]:
    """Check and summarise a script, whoever wrote it."""

    async def summarise() -> EffectSummary:
        if len(code) > 4000:  # Parsing a long script would hold up every other run.
            return await asyncio.to_thread(sandbox.tool.summarise, code)
        return sandbox.tool.summarise(code)

    # The check spends most of its time in other processes.
    result, summary = await asyncio.gather(sandbox.tool.check(code), summarise())
    return result, summary.to_dict()


async def edited_subject(
    user: User, approval_id: str, code: str | None, arguments: dict[str, Any] | None
) -> dict[str, Any]:
    """The parts of an approval's subject that an edit replaces."""
    approval, setup, sandbox = await db(open_for_review, user, approval_id)
    if code is not None and arguments is None and approval.kind == Approval.Kind.CODE:
        code = storable(code)
        if not code.strip():
            raise Invalid("The edited code is empty. To run nothing, reject the request.")
        result, summary = await examine(sandbox, code)
        if not result.ok:
            raise Invalid(f"The edited code cannot run.\n{result.text}")
        return {"code": code, "summary": summary}
    if arguments is not None and code is None and approval.kind == Approval.Kind.CALL:
        function = setup.functions.get(approval.subject["tool"])
        if function is None:
            raise Conflict(f"The agent no longer has the tool {approval.subject['tool']}.")
        try:
            return {"arguments": to_json(validate_arguments(function, arguments))}
        except TypeError as error:
            raise Invalid(str(error)) from None
    raise Invalid("Only a script's code, or a call's arguments, can be edited.")
