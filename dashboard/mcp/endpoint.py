"""Admits a request to /mcp/{agent}/, and hands it to the SDK or sends a file."""

import asyncio
import json
import re
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.http.request import split_domain_port, validate_host

from codeact_app.access import tokens
from codeact_app.actions import clients
from codeact_app.errors import Conflict, NotFound, NotPermitted, Refusal, SetupError
from codeact_app.runtime.database import db
from dashboard import api
from dashboard.mcp.callers import NoToken, admit
from dashboard.web import downloads

_PATH = re.compile(r"/mcp/(?P<agent>[-\w]+)(?:/|/files/(?P<file>\w+))?")

_server: Any = None


async def application(scope: Any, receive: Any, send: Any) -> None:
    global _server
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    try:
        if not _is_ours(headers.get("origin")):
            raise NotPermitted("A page of another site may not call this server.")
        if not (route := _PATH.fullmatch(scope["path"])):
            raise NotFound("An agent's server is at /mcp/AGENT/.")
        caller = await db(admit, tokens.bearer_token(headers.get("authorization", "")) or "", route["agent"])
        if route["file"]:
            file = await db(clients.own_file, caller.client, caller.setup.agent, route["file"])
            await receive()  # The request's empty body. The next message is the client leaving.
            await api.application.stream(downloads.attachment(file), receive, send)
            return
        # The SDK takes a second to import, which neither the start-up nor the loop should wait for.
        _server = _server or await asyncio.to_thread(import_module, "dashboard.mcp.server")
        await _server.serve(caller, scope, receive, send)
    except SetupError as error:
        await _refuse(Conflict(str(error)), send)
    except Refusal as refusal:
        await _refuse(refusal, send)


def _is_ours(origin: str | None) -> bool:
    try:
        host = split_domain_port(urlsplit(origin or "").netloc)[0]
    except ValueError:
        return False
    return origin is None or validate_host(host, settings.ALLOWED_HOSTS)


async def _refuse(refusal: Refusal, send: Any) -> None:
    headers = [(b"content-type", b"application/json")]
    if isinstance(refusal, NoToken):
        headers.append((b"www-authenticate", b"Bearer"))
    await send({"type": "http.response.start", "status": refusal.status, "headers": headers})
    await send({"type": "http.response.body", "body": json.dumps({"detail": str(refusal)}).encode()})
