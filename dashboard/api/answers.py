"""Building answers, and saying in the OpenAPI document which ones an operation gives."""

import json
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

from django.http import HttpRequest, HttpResponse
from pydantic import Field

from dashboard.api.schemas import Problem

T = TypeVar("T")

Limit = Annotated[int, Field(ge=1, le=1000)]


def answer(data: Any, status: int = 200) -> HttpResponse:
    return HttpResponse(json.dumps(data), content_type="application/json", status=status)


def gives(schema: Any, status: int = 200) -> dict[Any, Any]:
    return {status: schema, frozenset({401, 403, 404, 409, 413, 422}): Problem}


def paged(
    request: HttpRequest,
    rows: Sequence[T],
    limit: int,
    to_json: Callable[[T], Any],
    cursor: str,
    key: str = "id",
) -> HttpResponse:
    """`rows` holds one more than the limit if there is a next page."""
    items = [to_json(row) for row in rows[:limit]]
    query = request.GET.copy()
    if len(rows) <= limit:
        return answer({"items": items, "next": None})
    query[cursor] = str(items[-1][key])
    return answer({"items": items, "next": f"{request.path}?{query.urlencode()}"})
