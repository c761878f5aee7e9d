"""What load balancers and Prometheus ask."""

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe

from codeact_app.access.tokens import bearer_token
from codeact_app.runtime.database import ping


def _text(message: str, status: int = 200, **headers: str) -> HttpResponse:
    headers["Cache-Control"] = "no-store"
    return HttpResponse(f"{message}\n", content_type="text/plain", status=status, headers=headers)


@login_not_required
@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    """Redis is left out: without it the site still does everything, only later."""
    try:
        ping()
    except Error:
        return _text("The database is out of reach.", 503)
    return _text("ok")


@login_not_required
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.CODEACT_METRICS_TOKEN:
        return _text("Set CODEACT_METRICS_TOKEN to turn metrics on.", 404)
    token = bearer_token(request.headers.get("Authorization", ""))
    if not constant_time_compare(token or "", settings.CODEACT_METRICS_TOKEN):
        return _text("Send CODEACT_METRICS_TOKEN as the bearer token.", 401, **{"WWW-Authenticate": "Bearer"})
    from dashboard.operations.metrics import CONTENT_TYPE, exposition  # Slow to import.

    return HttpResponse(exposition(), content_type=CONTENT_TYPE, headers={"Cache-Control": "no-store"})
