"""Who is on a socket. Asked again while it is open, so that signing out closes it."""

from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest
from django.http.request import split_domain_port, validate_host

from codeact_app.access.tokens import bearer_token, user_for_token
from codeact_app.models import User


def current_user(scope: dict[str, Any]) -> User | None:
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    if token := bearer_token(headers.get("authorization", "")):
        return user_for_token(token)
    if not _same_origin(headers):
        return None
    request = HttpRequest()
    session_key = scope["cookies"].get(settings.SESSION_COOKIE_NAME)
    request.session = import_module(settings.SESSION_ENGINE).SessionStore(session_key)
    user = auth.get_user(request)
    return user if isinstance(user, User) else None


def _same_origin(headers: dict[str, str]) -> bool:
    """Browsers send cookies on sockets that any site opens, even one on another port of this host."""
    origin, host = headers.get("origin", ""), headers.get("host", "")
    if origin and origin in settings.CSRF_TRUSTED_ORIGINS:
        return True
    try:
        return urlsplit(origin).netloc == host and validate_host(
            split_domain_port(host)[0], settings.ALLOWED_HOSTS
        )
    except ValueError:
        return False
