"""Adds a credential to a request, and gets and renews OAuth 2 tokens for it."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from urllib.parse import quote_plus, urlencode

import httpx2
from oauthlib.oauth2 import BackendApplicationClient, OAuth2Error

from codeact_app.models import Credential
from codeact_app.monty.errors import ToolError
from codeact_app.monty.execution.current_call import current_call, report_outcome
from codeact_app.tools import origins, transport
from codeact_app.tools.credentials import LiveCredential

TOKEN_SECONDS = 20
MAX_TOKEN_REPLY_BYTES = 64 * 1024
RENEW_AFTER = 0.9  # Of a token's life.
Send = Callable[[httpx2.Request], Awaitable[httpx2.Response]]


async def send_with(
    credential: LiveCredential | None, request: httpx2.Request, send: Send
) -> httpx2.Response:
    """A request for any other origin than the credential's goes without it."""
    if not credential or not origins.origin_of(credential.row.origin).covers(
        origins.origin_of(str(request.url))
    ):
        return await send(request)
    row = credential.row
    if row.kind == Credential.Kind.HEADER:
        request.headers[row.header] = credential.secret
    elif row.kind == Credential.Kind.QUERY:
        request.url = with_query(request.url, {row.parameter: credential.secret})
    else:
        request.headers["authorization"] = f"Bearer {(used := await token_for(credential))}"
        response = await send(request)
        if response.status_code != 401:
            return response
        # The token was withdrawn early. A 401 means that nothing was done, so one more try is safe.
        await response.aclose()
        if credential.tokens[-1] == used:
            credential.fresh_until = 0
        request.headers["authorization"] = f"Bearer {await token_for(credential)}"
    return await send(request)


def with_query(url: httpx2.URL, values: dict[str, str | None]) -> httpx2.URL:
    """Sets these parameters, or removes them for None, and leaves the others exactly as they are written."""
    kept = [pair for pair in url.query.decode().split("&") if pair and pair.partition("=")[0] not in values]
    added = urlencode({name: value for name, value in values.items() if value is not None})
    return url.copy_with(query="&".join(filter(None, [*kept, added])).encode() or None)


async def token_for(credential: LiveCredential) -> str:
    """Raises ToolError."""
    if time.monotonic() >= credential.fresh_until:
        task = credential.fetching
        if task is None or task.done() or task.get_loop() is not asyncio.get_running_loop():
            task = credential.fetching = asyncio.create_task(_renew(credential))
        before = current_call().outcome
        report_outcome("failed")  # A call that is stopped here has sent nothing.
        if fault := await asyncio.shield(task):
            raise ToolError(f"The credential {credential.row.name} got no token: {fault}.")
        report_outcome(before)
    return credential.tokens[-1]


async def _renew(credential: LiveCredential) -> str | None:
    """Returns what went wrong. No text of the token server's is passed on but its error code."""
    client, asked_at = BackendApplicationClient(credential.row.client_id), time.monotonic()
    try:
        async with asyncio.timeout(TOKEN_SECONDS):
            status, body = await _ask(client, credential, secret_in_body=False)
            if status in (400, 401):  # Servers must accept Basic, but some want the secret in the body.
                status, body = await _ask(client, credential, secret_in_body=True)
        token = client.parse_request_body_response(body.decode())
        value, life = token["access_token"], float(token.get("expires_in") or math.inf)
        if not origins.is_header_value(value):
            return "its server sent one that cannot be used"
    except ToolError as error:
        return str(error).rstrip(".")
    except (httpx2.HTTPError, TimeoutError) as error:
        return f"its server could not be reached ({type(error).__name__})"
    except OAuth2Error as error:
        return f"its server answered {status} ({str(error.error)[:40]})"
    except (ValueError, TypeError, AttributeError):
        return "its server's answer was not a token"
    credential.tokens.append(value)
    credential.fresh_until = asked_at + life * RENEW_AFTER
    return None


async def _ask(
    client: BackendApplicationClient, credential: LiveCredential, *, secret_in_body: bool
) -> tuple[int, bytes]:
    row = credential.row
    form = client.prepare_request_body(
        scope=row.scope or None,
        include_client_id=secret_in_body,
        client_secret=credential.secret if secret_in_body else None,
        audience=row.audience or None,
        resource=row.resource or None,
    )
    headers = {"content-type": "application/x-www-form-urlencoded", "accept": "application/json"}
    request = httpx2.Request("POST", row.token_url, content=form, headers=headers)
    if not secret_in_body:
        next(httpx2.BasicAuth(quote_plus(row.client_id), quote_plus(credential.secret)).auth_flow(request))
    response, body = await transport.shared().handle_async_request(request), b""
    try:
        async for chunk in response.aiter_bytes():
            if len(body := body + chunk) > MAX_TOKEN_REPLY_BYTES:
                raise ValueError("too long for a token")
    finally:
        await response.aclose()
    return response.status_code, body
