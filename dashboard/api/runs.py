from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, TypeVar

from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse
from ninja import Router
from pydantic import Field

from codeact_app.access import permissions
from codeact_app.actions import runs
from codeact_app.history.listing import filter_runs
from codeact_app.models.fields import storable
from codeact_app.runs import events, receipts, wire
from codeact_app.runtime.database import db, slow_db
from dashboard.api import schemas
from dashboard.api.answers import Limit, answer, gives, paged

router = Router(tags=["runs"])

Body = TypeVar("Body", bound=schemas.FollowUp)


def json_or_form(body: type[schemas.Request]) -> dict[str, Any]:
    schema = body.model_json_schema()
    files = {"files": {"type": "array", "items": {"type": "string", "format": "binary"}, "default": []}}
    content = {
        "application/json": {"schema": schema},
        "multipart/form-data": {"schema": schema | {"properties": schema["properties"] | files}},
    }
    return {"requestBody": {"required": True, "content": content}}


async def _read(request: Any, body: type[Body]) -> tuple[Body, Sequence[UploadedFile]]:
    if request.content_type != "multipart/form-data":
        return body.model_validate_json(request.body), ()
    fields = await slow_db(lambda: request.POST.dict())
    if fields.get("files") == "":  # What a form sends when no file was chosen.
        del fields["files"]
    return body.model_validate(fields), [file for _, files in request.FILES.lists() for file in files]


IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "schema": {"type": "string"},
    "description": "The same request with the same key changes nothing, and returns the same run.",
}


@router.get("/agents", response=gives(schemas.Page[schemas.Agent]))
async def list_agents(request: Any) -> HttpResponse:
    agents = await slow_db(lambda: list(permissions.agents_for(request.auth).select_related("connection")))
    items = [
        {
            "name": each.name,
            "description": each.description,
            "scripted": bool(each.connection and each.connection.scripted),
        }
        for each in agents
    ]
    return answer({"items": items, "next": None})


@router.post(
    "/runs",
    response=gives(wire.Run, 201),
    openapi_extra=json_or_form(schemas.NewRun) | {"parameters": [IDEMPOTENCY_KEY]},
)
async def start_run(request: Any) -> HttpResponse:
    body, files = await _read(request, schemas.NewRun)
    key = request.META.get("HTTP_IDEMPOTENCY_KEY")
    run = await (slow_db if files else db)(
        runs.start_run, request.auth, body.agent, body.prompt, files, key, time_zone=body.time_zone
    )
    return answer(wire.run_json(run), 201)


@router.get("/runs", response=gives(schemas.Page[wire.Run]))
async def list_runs(
    request: Any,
    agent: str = "",
    status: wire.RunStatus | None = None,
    person: str = "",
    tool: str = "",
    since: date | None = None,
    until: date | None = None,
    q: str = "",
    before: str = "",
    limit: Limit = 100,
) -> HttpResponse:
    """Newest first."""

    def find() -> list[Any]:
        found = filter_runs(
            request.auth,
            agent=agent,
            status=status or "",
            person=person,
            tool=tool,
            since=since,
            until=until,
            q=q,
        )
        return list((found.filter(id__lt=storable(before)) if before else found)[: limit + 1])

    return paged(request, await slow_db(find), limit, wire.run_json, "before")


@router.get("/runs/{run_id}", response=gives(wire.Run))
async def get_run(request: Any, run_id: str) -> HttpResponse:
    return answer(wire.run_json(await db(permissions.get_run, request.auth, run_id)))


@router.post(
    "/runs/{run_id}/messages",
    response=gives(wire.Run),
    openapi_extra=json_or_form(schemas.FollowUp) | {"parameters": [IDEMPOTENCY_KEY]},
)
async def continue_run(request: Any, run_id: str) -> HttpResponse:
    """Continues a run that has ended, in any status."""
    body, files = await _read(request, schemas.FollowUp)
    key = request.META.get("HTTP_IDEMPOTENCY_KEY")
    run = await (slow_db if files else db)(
        runs.continue_run, request.auth, run_id, body.prompt, files, key, time_zone=body.time_zone
    )
    return answer(wire.run_json(run))


@router.post("/runs/{run_id}/cancel", response=gives(wire.Run))
async def cancel_run(request: Any, run_id: str) -> HttpResponse:
    return answer(wire.run_json(await db(runs.cancel_run, request.auth, run_id)))


@router.post("/runs/{run_id}/retry", response=gives(wire.Run))
async def retry_run(request: Any, run_id: str) -> HttpResponse:
    """Continues a failed run from its last saved point."""
    return answer(wire.run_json(await db(runs.retry_run, request.auth, run_id)))


@router.get("/runs/{run_id}/events", response=gives(schemas.Page[schemas.Event]))
async def list_events(
    request: Any, run_id: str, after: Annotated[int, Field(ge=0, lt=2**31)] = 0, limit: Limit = 1000
) -> HttpResponse:
    def find() -> list[dict[str, Any]]:
        return events.read(permissions.get_run(request.auth, run_id).pk, after, limit + 1)

    return paged(request, await slow_db(find), limit, dict, "after", "seq")


@router.get("/runs/{run_id}/receipt", response=gives(schemas.Receipt))
async def get_receipt(request: Any, run_id: str) -> HttpResponse:
    return await slow_db(lambda: answer(receipts.run_receipt(permissions.get_run(request.auth, run_id))))
