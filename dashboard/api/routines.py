import json
from typing import Any

from django.http import HttpResponse
from ninja import Router

from codeact_app.access import permissions
from codeact_app.actions import routines
from codeact_app.errors import Invalid
from codeact_app.models import Routine
from codeact_app.routines import schedules
from codeact_app.runs import wire
from codeact_app.runtime.database import slow_db
from dashboard.api import schemas
from dashboard.api.answers import answer, gives
from dashboard.api.runs import IDEMPOTENCY_KEY, json_or_form

router = Router(tags=["routines"])


def _described(routine: Routine) -> dict[str, Any]:
    return {
        "name": routine.name,
        "description": routine.description,
        "agent": routine.agent.name,
        "parameters": [each.model_dump() for each in routine.parameters],
        "schedule": routine.schedule or None,
        "time_zone": schedules.zone_of(routine).key,
        "next_due_at": wire.moment(routine.due_at),
        "approved": routine.is_approved,
        "paused": bool(routine.paused),
    }


@router.get("/routines", response=gives(schemas.Page[schemas.Routine]))
async def list_routines(request: Any) -> HttpResponse:
    items = await slow_db(lambda: [*map(_described, permissions.routines_for(request.auth))])
    return answer({"items": items, "next": None})


@router.post(
    "/routines/{name}/runs",
    response=gives(wire.Run, 201),
    openapi_extra=json_or_form(schemas.RoutineRun) | {"parameters": [IDEMPOTENCY_KEY]},
)
async def start_routine(request: Any, name: str) -> HttpResponse:
    """In a multipart form, `parameters` is JSON, and a file parameter is a file field of that name."""

    def start() -> Any:
        body = _body(request)
        files = [(field, file) for field, files in request.FILES.lists() for file in files]
        key = request.META.get("HTTP_IDEMPOTENCY_KEY")
        return routines.start_routine(request.auth, name, body.parameters, files, key)

    return answer(wire.run_json(await slow_db(start)), 201)


def _body(request: Any) -> schemas.RoutineRun:
    if request.content_type != "multipart/form-data":
        return schemas.RoutineRun.model_validate_json(request.body or "{}")
    fields = {name: value for name, value in request.POST.items() if value}
    try:
        fields["parameters"] = json.loads(fields.get("parameters", "{}"))
    except (ValueError, RecursionError):
        raise Invalid('parameters: It must be a JSON object, such as {"region": "North"}.') from None
    return schemas.RoutineRun.model_validate(fields)
