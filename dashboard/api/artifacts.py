from typing import Any

from django.http import HttpResponse, HttpResponseBase
from ninja import Router

from codeact_app.access import permissions
from codeact_app.models import Artifact
from codeact_app.models.fields import storable
from codeact_app.runs import wire
from codeact_app.runtime.database import db, slow_db
from dashboard.api import schemas
from dashboard.api.answers import Limit, gives, paged
from dashboard.web import downloads

router = Router(tags=["files"])

_BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


@router.get("/runs/{run_id}/artifacts", response=gives(schemas.Page[wire.Artifact]))
async def list_artifacts(
    request: Any, run_id: str, kind: wire.ArtifactKind = "written", after: str = "", limit: Limit = 1000
) -> HttpResponse:
    """One for each version, oldest first."""

    def find() -> list[Artifact]:
        found = permissions.get_run(request.auth, run_id).artifacts.filter(kind=kind, id__gt=storable(after))
        return list(found.order_by("id")[: limit + 1])

    return paged(request, await slow_db(find), limit, wire.artifact_json, "after")


@router.get(
    "/artifacts/{artifact_id}/download",
    response=gives(None),
    openapi_extra={"responses": {200: {"content": _BYTES}}},
)
async def download(request: Any, artifact_id: str) -> HttpResponseBase:
    return downloads.attachment(await db(permissions.get_artifact, request.auth, artifact_id))
