from typing import Any

from django.http import HttpResponse
from ninja import Router

from codeact_app.access import permissions
from codeact_app.actions.decisions import Decision, decide_approval, withdraw_grant
from codeact_app.models import Approval
from codeact_app.models.fields import storable
from codeact_app.runs import wire
from codeact_app.runtime.database import db, slow_db
from dashboard.api import schemas
from dashboard.api.answers import Limit, answer, gives, paged

router = Router(tags=["approvals"])


@router.get("/approvals", response=gives(schemas.Page[schemas.Approval]))
async def list_approvals(
    request: Any,
    status: wire.ApprovalStatus | None = None,
    run: str = "",
    after: str = "",
    limit: Limit = 100,
) -> HttpResponse:
    """Oldest first."""

    def find() -> list[Approval]:
        wanted = {"status": status, "run_id": run, "id__gt": after}
        found = permissions.approvals_for(request.auth).filter(
            **{lookup: storable(value) for lookup, value in wanted.items() if value}
        )
        return list(found.order_by("id")[: limit + 1])

    return paged(request, await slow_db(find), limit, wire.approval_json, "after")


@router.get("/approvals/{approval_id}", response=gives(schemas.Approval))
async def get_approval(request: Any, approval_id: str) -> HttpResponse:
    return answer(wire.approval_json(await db(permissions.get_approval, request.auth, approval_id)))


@router.post("/approvals/{approval_id}/decision", response=gives(schemas.Approval))
async def decide(request: Any, approval_id: str, body: schemas.DecisionBody) -> HttpResponse:
    """With several required approvers, the approval stays pending until enough have approved."""
    decision = Decision(
        approve=body.decision == "approve",
        digest=body.digest,
        reason=body.reason or "",
        code=body.code,
        arguments=body.arguments,
        allow_next=body.allow_next,
        grant=body.grant,
        recheck=body.recheck,
        edits=body.edits,
        exclude=body.exclude,
        repeat=body.repeat,
        happened=body.happened,
    )
    return answer(wire.approval_json(await decide_approval(request.auth, approval_id, decision)))


@router.post("/approvals/{approval_id}/withdraw-grant", response=gives(schemas.Approval))
async def withdraw(request: Any, approval_id: str) -> HttpResponse:
    """Ends the grant that was given with this approval, if it still stands."""
    approval = await db(permissions.get_approval, request.auth, approval_id)
    await db(withdraw_grant, request.auth, approval.run_id, approval.pk)
    return answer(wire.approval_json(approval))
