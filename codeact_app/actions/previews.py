"""Trying a waiting script with read-only tools, and with its writes held aside."""

import asyncio

from codeact_app.actions import edits
from codeact_app.errors import Invalid
from codeact_app.models import Approval, User
from codeact_app.models.fields import storable
from codeact_app.monty.supervision import Preview
from codeact_app.runs.change import changing
from codeact_app.runtime import context
from codeact_app.runtime.database import db


async def preview_approval(user: User, approval_id: str, code: str | None = None) -> Preview:
    approval, setup, sandbox = await db(edits.open_for_review, user, approval_id)
    if approval.kind != Approval.Kind.CODE:
        raise Invalid("Only a script can be previewed.")
    code = approval.subject["code"] if code is None else storable(code)
    result, _ = await edits.examine(sandbox, code)
    if not result.ok:
        raise Invalid(f"This code cannot run.\n{result.text}")
    # A tool that asks at each call still asks, even if it only reads.
    harmless = [
        name for name, tool in setup.capabilities["tools"].items() if tool["read_only"] and not tool["asks"]
    ]

    async def try_and_log() -> Preview:
        preview = await sandbox.tool.preview(code, harmless)
        await db(_log, user, approval, code, preview)
        return preview

    # A reviewer who closes the page must not leave calls that are on no record.
    return await asyncio.shield(context.spawn(try_and_log()))


def _log(user: User, approval: Approval, code: str, preview: Preview) -> None:
    with changing(approval.run_id) as change:
        change.emit(
            "preview.ran",
            {
                "execution": approval.execution_id,
                "approval": approval.pk,
                "by": user.username,
                "edited_code": None if code == approval.subject["code"] else code,
                "calls": sorted({call.tool for call in preview.calls}),
                "stopped_at": preview.stopped_at.tool if preview.stopped_at else None,
            },
        )
