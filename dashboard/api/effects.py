from datetime import date
from typing import Annotated, Any

from django.http import HttpResponse
from ninja import Router
from pydantic import Field

from codeact_app.effects import wire
from codeact_app.history import effect_search
from codeact_app.runtime.database import slow_db
from dashboard.api import schemas
from dashboard.api.answers import Limit, gives, paged

router = Router(tags=["effects"])


@router.get("/effects", response=gives(schemas.Page[wire.Effect]))
async def list_effects(
    request: Any,
    run: str = "",
    tool: str = "",
    outcome: wire.Outcome | None = None,
    person: str = "",
    since: date | None = None,
    until: date | None = None,
    q: str = "",
    before: Annotated[int, Field(ge=1, le=effect_search.MAX_ID)] | None = None,
    limit: Limit = 100,
) -> HttpResponse:
    """The ledger, newest first. `person` started the run, or approved or refused the effect."""
    filters = effect_search.Filters(run, tool, outcome or "", person, since, until, q)

    def page() -> HttpResponse:
        found = list(effect_search.find(request.auth, filters, limit + 1, before))
        return paged(request, found, limit, wire.effect_json, "before")

    return await slow_db(page)
