"""The OpenAPI document and a page for trying it, for anyone who is signed in or holds a token."""

from typing import Any

from csp.constants import SELF
from csp.decorators import csp_replace
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from codeact_app.access import permissions
from codeact_app.access.tokens import bearer_token, user_for_token


def _admitted(request: Any) -> bool:
    token = bearer_token(request.headers.get("Authorization", ""))
    user = user_for_token(token) if token else request.user
    if user is None or not user.is_authenticated:
        return False
    permissions.require(permissions.has_access(user), "use the API")
    return True


@login_not_required
@require_safe
def document(request: Any) -> HttpResponse:
    from dashboard.api.urls import api  # Slow to import.

    if not _admitted(request):
        return JsonResponse({"detail": "Sign in, or send a token."}, status=401)
    return JsonResponse(api.get_openapi_schema(path_prefix="/api/v1/"))


@login_not_required
@require_safe
@csp_replace({"img-src": [SELF, "data:"]})  # Swagger UI's icons.
def page(request: Any) -> HttpResponse:
    if not _admitted(request):
        return redirect_to_login(request.path)
    options = {"url": "/api/v1/openapi.json", "layout": "BaseLayout", "validatorUrl": None}
    return render(request, "api_docs.html", {"options": options})
