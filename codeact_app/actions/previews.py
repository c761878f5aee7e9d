"""Trying a waiting script with read-only tools, and with its writes held aside."""

import asyncio

from codeact_app.access import permissions
from codeact_app.actions import edits
from codeact_app.agents.setup import AgentSetup
from codeact_app.errors import Invalid, NotPermitted
from codeact_app.models import Approval, User
from codeact_app.models.fields import storable
from codeact_app.monty.supervision import Preview
from codeact_app.runs.calls import shortened
from codeact_app.runs.change import changing
from codeact_app.runs.event_types import PreviewedCall, PreviewRan
from codeact_app.runs.proposals import examine
from codeact_app.runtime import context
from codeact_app.runtime.database import db


async def preview_approval(
    user: User, approval_id: str, code: str | None = None, *, go_on: bool = False
) -> Preview:
    """It stops at a call that would leave the server, unless someone who could approve alone says `go_on`."""
    approval, setup, sandbox = await db(edits.open_for_review, user, approval_id)
    if go_on and not await db(could_approve_alone, user, approval):
        raise NotPermitted("Only someone who could approve this script alone may let it send data out.")
    if approval.kind != Approval.Kind.CODE:
        raise Invalid("Only a script can be previewed.")
    code = approval.subject.code if code is None else storable(code)
    result, _ = await examine(sandbox, code)
    if not result.ok:
        raise Invalid(f"This code cannot run.\n{result.text}")
    harmless = harmless_tools(setup) - (frozenset() if go_on else setup.remote)

    async def try_and_log() -> Preview:
        preview = await sandbox.tool.preview(code, harmless)
        await db(_log, user, approval, code, preview)
        return preview

    # A reviewer who closes the page must not leave calls that are on no record.
    return await asyncio.shield(context.spawn(try_and_log()))


def harmless_tools(setup: AgentSetup) -> set[str]:
    """Those that only read, and about whose calls nobody would be asked."""
    tools = setup.capabilities.tools.items()
    return {name for name, tool in tools if tool.read_only and not tool.asks and not setup.policies[name]}


def could_approve_alone(user: User, approval: Approval) -> bool:
    return approval.required == 1 and permissions.why_not_decide(user, approval) is None


def _log(user: User, approval: Approval, code: str, preview: Preview) -> None:
    with changing(approval.run_id) as change:
        change.emit(
            PreviewRan(
                execution=approval.execution_id,
                approval=approval.pk,
                by=user.username,
                edited_code=None if code == approval.subject.code else code,
                calls=sorted({call.tool for call in preview.calls}),
                made=[
                    PreviewedCall(tool=call.tool, arguments=shortened(call.arguments), line=call.line)
                    for call in preview.calls
                ],
                stopped_at=preview.stopped_at.tool if preview.stopped_at else None,
            )
        )
