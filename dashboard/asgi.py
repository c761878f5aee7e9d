"""Sends each request to the static files, the API, MCP, the websockets or the pages."""

from typing import Any
from wsgiref.headers import Headers

from django.conf import settings
from django.contrib.staticfiles.finders import get_finders
from django.core.asgi import get_asgi_application
from django.http.request import split_domain_port, validate_host
from servestatic import ServeStaticASGI

from dashboard import api, sockets
from dashboard.mcp import endpoint

API_PAGES = ("/api/v1/docs", "/api/v1/openapi.json")
UNKNOWN_HOST = (
    b"This server does not answer to the name in this address. "
    b"Start it with CODEACT_PUBLIC_URL set to the address that people use.\n"
)


def _static_headers(headers: Headers, path: str, url: str) -> None:
    # Browsers keep a file but ask whether it changed, so an upgrade shows at once.
    headers["Cache-Control"] = "no-cache"
    headers["X-Content-Type-Options"] = "nosniff"


def _static_files() -> ServeStaticASGI:
    """Serves the files from where they are installed: there is no collectstatic step."""
    files = ServeStaticASGI(
        None, autorefresh=True, allow_all_origins=False, add_headers_function=_static_headers
    )
    finders: list[Any] = list(get_finders())
    # A later folder takes precedence here; an earlier one does in Django.
    for storage in reversed([storage for finder in finders for storage in finder.storages.values()]):
        files.add_files(storage.location, settings.STATIC_URL)
    return files


pages = get_asgi_application()
static_files = _static_files()


async def application(scope: Any, receive: Any, send: Any) -> None:
    if not _is_for_this_host(scope):
        await _refuse_host(scope, send)
    elif scope["type"] == "websocket":
        await sockets.application(scope, receive, send)
    elif scope["path"].startswith(("/api/", "/healthz")) and scope["path"] not in API_PAGES:
        await api.application(scope, receive, _with_hsts(scope, send))
    elif scope["path"].startswith("/mcp/"):
        await endpoint.application(scope, receive, _with_hsts(scope, send))
    elif scope["path"].startswith(settings.STATIC_URL):
        await static_files(scope, receive, _with_hsts(scope, send))
    else:
        await pages(scope, receive, send)


def _with_hsts(scope: Any, send: Any) -> Any:
    """For answers that do not pass Django's middleware, which adds this header to the pages."""
    if not settings.SECURE_HSTS_SECONDS or (b"x-forwarded-proto", b"https") not in scope["headers"]:
        return send
    header = (b"strict-transport-security", b"max-age=%d" % settings.SECURE_HSTS_SECONDS)

    async def send_with_header(message: Any) -> None:
        if message["type"] == "http.response.start":
            message = message | {"headers": [*message.get("headers", ()), header]}
        await send(message)

    return send_with_header


def _is_for_this_host(scope: Any) -> bool:
    """Keeps out a web page that points its own name at this server's address."""
    hosts = [value.decode("latin-1") for name, value in scope["headers"] if name == b"host"]
    return all(validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS) for host in hosts)


async def _refuse_host(scope: Any, send: Any) -> None:
    if scope["type"] == "websocket":
        await send({"type": "websocket.close"})
    else:
        await send(
            {"type": "http.response.start", "status": 400, "headers": [(b"content-type", b"text/plain")]}
        )
        await send({"type": "http.response.body", "body": UNKNOWN_HOST})
