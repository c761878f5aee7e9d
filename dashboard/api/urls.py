"""The API's routes, its sign-in and its errors."""

import logging
from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any

import pydantic
from django.core.exceptions import RequestDataTooBig, SuspiciousOperation, TooManyFilesSent
from django.http import HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError
from django.urls import path
from django.views.decorators.http import require_safe
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.security import HttpBearer

from codeact_app.access import permissions
from codeact_app.access.tokens import user_for_token
from codeact_app.errors import Invalid, Refusal
from codeact_app.models import User
from codeact_app.runtime.database import db
from codeact_app.storage import disk
from dashboard.api import approvals, artifacts, effects, routines, runs
from dashboard.api.answers import answer

logger = logging.getLogger(__name__)


class Token(HttpBearer):
    async def authenticate(self, request: HttpRequest, token: str) -> User | None:
        user = await db(user_for_token, token)
        if user:
            permissions.require(permissions.has_access(user), "use the API")
        return user


def _refusing_unknown_parameters(operation: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    """A filter that was ignored would give more than was asked for, and look right."""

    @wraps(operation)
    async def strict(request: HttpRequest, **declared: Any) -> Any:
        for name in sorted(request.GET.keys() - declared.keys()):
            raise Invalid(f"This endpoint has no parameter {name[:100]!r}. See /api/v1/docs.")
        return await operation(request, **declared)

    return strict


# The document and its page are served with the site's pages, by dashboard.views.api_docs.
api = NinjaAPI(title="CodeAct Dashboard", version="1", auth=Token(), openapi_url=None, docs_url=None)
api.add_decorator(_refusing_unknown_parameters)
for module in (runs, routines, approvals, effects, artifacts):
    api.add_router("", module.router)


def _problem(request: HttpRequest, error: Any) -> HttpResponse:
    match error:
        case Refusal():
            status, detail = error.status, str(error)
        case AuthenticationError():
            response = answer({"detail": "Send a valid token as `Authorization: Bearer TOKEN`."}, 401)
            response["WWW-Authenticate"] = "Bearer"
            return response
        case ValidationError() | pydantic.ValidationError():
            faults: Any = error.errors if isinstance(error, ValidationError) else error.errors()
            places = ((fault["loc"][-1] if fault["loc"] else "body", fault["msg"]) for fault in faults)
            status, detail = 422, " ".join(f"{place}: {message}." for place, message in places)
        case RequestDataTooBig() | TooManyFilesSent():
            status, detail = 413, "The request is too large."
        case HttpError() | MultiPartParserError() | SuspiciousOperation():
            status, detail = 422, "The request's body cannot be read."
        case _:
            logger.error("An API request failed", exc_info=error)
            full = disk.explain_full_disk(error)
            status, detail = (
                (507, full) if full else (500, "An internal error; the server's log has the details.")
            )
    return answer({"detail": detail}, status)


for kind in (Exception, AuthenticationError, ValidationError, HttpError):
    api.add_exception_handler(kind, _problem)


def handler404(request: HttpRequest, exception: Exception) -> HttpResponse:
    return answer({"detail": "There is no such endpoint. See /api/v1/docs."}, 404)


@require_safe
async def healthz(request: HttpRequest) -> HttpResponse:
    """Not among the pages: their middleware would make a busy server's probe wait for many threads."""
    return HttpResponse("ok\n", content_type="text/plain")


urlpatterns = [path("api/v1/", api.urls), path("healthz", healthz)]
