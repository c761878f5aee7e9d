"""Sends one tool's requests, checks each redirect, and reads replies up to the tool's cap."""

import asyncio
import json
import time
from contextlib import aclosing, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any
from uuid import uuid4

import httpx2

from codeact_app.monty.errors import CallOutcome, ToolError, UnknownOutcome, tool_error
from codeact_app.monty.execution.current_call import idempotency_key, report_outcome
from codeact_app.monty.fs.text import decode_text
from codeact_app.tools import authorising, origins, transport
from codeact_app.tools.credentials import LiveCredential
from codeact_app.tools.http.config import Config
from codeact_app.tools.kind import Spec
from codeact_app.tools.limits import SMALL_BYTES, too_large, wait_outside_timeout

MAX_REDIRECTS = 5
MIN_WAIT_SECONDS, MAX_WAIT_SECONDS = 1, 120  # After a 429: each time, and in all.
READING_METHODS = ("GET", "HEAD")
DEFAULT_HEADERS = {"user-agent": "codeact-dashboard", "accept": "*/*", "accept-encoding": "gzip"}


@dataclass(frozen=True)
class Reply:
    status: int
    url: str
    headers: dict[str, str]
    body: Any
    outcome: CallOutcome
    next_page: str | None  # From the Link header.


class Sender:
    """Works on the transport, below httpx2's client, which would keep cookies and log URLs."""

    def __init__(self, spec: Spec, config: Config, allowed: list[origins.Origin]) -> None:
        self.allowed = allowed
        self._cap = spec.max_result_bytes
        self._headers = config.headers
        self._idempotency_header = config.idempotency_header
        self._secret_headers = origins.secret_header_values(spec, config.secret_headers)
        self._secret_query = {name: spec.secret(name) for name in config.secret_query}
        self._spec = spec

    async def send(self, method: str, address: str, headers: dict[str, str], **body: Any) -> Reply:
        """`body` is httpx2's `json`, `data`, `files` or `content`."""
        for name, value in headers.items():
            if not origins.is_header_value(value):
                raise ToolError(f"The value of the header {name} must be one line of ASCII.")
        if self._idempotency_header and method not in READING_METHODS:
            headers = {**headers, self._idempotency_header: idempotency_key() or str(uuid4())}
        redirects: list[int] = []
        try:
            return await self._follow(method, httpx2.URL(address), headers, body, redirects)
        except (httpx2.InvalidURL, UnicodeError) as error:
            failure = ToolError(f"The URL is not valid: {error}")
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            failure = ToolError(f"Could not connect: {str(error) or 'no answer'}.")
        except httpx2.HTTPError as error:
            failure = UnknownOutcome(f"The connection broke off ({error!r}).")
        except ToolError as error:
            failure = error
        # The server that redirected may have acted first, whatever went wrong afterwards.
        raise UnknownOutcome(str(failure)) if redirects and failure.outcome == "failed" else failure

    async def _follow(
        self,
        method: str,
        url: httpx2.URL,
        headers: dict[str, str],
        body: dict[str, Any],
        redirects: list[int],
    ) -> Reply:
        """Adds the status of each redirect to `redirects`."""
        at_home, first_method = True, method
        while len(redirects) <= MAX_REDIRECTS:
            origin = self._allowed_origin(url, redirected=bool(redirects))
            # Once another origin has had a say in where the request goes, it never gets the secrets back.
            at_home = at_home and self.allowed[0].covers(origin)
            if redirects and not at_home and self._spec.scrubber().text(str(url)) != str(url):
                raise ToolError(f"The redirect to {origin} was not followed: its URL holds a secret.")
            request = self._request(method, url, headers, body, at_home)
            response = await _send_patiently(
                request, self._spec.credential if at_home else None, first=not redirects
            )
            async with aclosing(response):
                if not response.has_redirect_location:
                    return await self._read(
                        response, url, _outcome(first_method, redirects, response.status_code)
                    )
            redirects.append(response.status_code)
            url = url.join(response.headers["location"])
            if method != "HEAD" and response.status_code in ((301, 302, 303) if method == "POST" else (303,)):
                method, body = "GET", {}
        raise ToolError(f"The server redirected more than {MAX_REDIRECTS} times.")

    def _allowed_origin(self, url: httpx2.URL, redirected: bool) -> origins.Origin:
        refused = (
            "The request was sent, but its redirect was not followed." if redirected else "Nothing was sent."
        )
        try:
            origin = origins.origin_of(str(url))
        except ValueError as error:
            raise ToolError(f"{refused} The URL cannot be used. {error}") from None
        if not any(allowed.covers(origin) for allowed in self.allowed):
            listed = ", ".join(map(str, self.allowed))
            raise ToolError(f"{refused} {origin} is not allowed. This tool may reach: {listed}.")
        return origin

    def _request(
        self, method: str, url: httpx2.URL, headers: dict[str, str], body: dict[str, Any], with_secrets: bool
    ) -> httpx2.Request:
        merged = httpx2.Headers(DEFAULT_HEADERS)
        for layer in (headers, self._headers, self._secret_headers if with_secrets else {}):
            merged.update({name: value.strip() for name, value in layer.items()})
        if with_secrets and self._secret_query:
            url = authorising.with_query(url, {**self._secret_query})
        return httpx2.Request(method, url, headers=merged, **body)

    async def _read(self, response: httpx2.Response, url: httpx2.URL, outcome: CallOutcome) -> Reply:
        report_outcome(outcome)  # The status settles it, however the reading of the body ends.
        content = bytearray()
        try:
            # httpx2 inflates in steps of 1 MiB, so a compression bomb is cut off like any long reply.
            async with aclosing(response.aiter_bytes()) as chunks:
                async for chunk in chunks:
                    content += chunk
                    if len(content) > self._cap:
                        raise tool_error(outcome, str(too_large(self._cap)))
        except httpx2.HTTPError as error:
            message = f"The server answered {response.status_code}, but its reply broke off ({error!r})."
            raise tool_error(outcome, message) from None
        data = bytes(content)
        body = (
            await asyncio.to_thread(_body, response, data)
            if len(data) > SMALL_BYTES
            else _body(response, data)
        )
        # A session cookie earned with a secret is as good as the secret.
        headers = {name: value for name, value in response.headers.items() if name != "set-cookie"}
        return Reply(response.status_code, str(url), headers, body, outcome, self._next_page(response, url))

    def _next_page(self, response: httpx2.Response, url: httpx2.URL) -> str | None:
        """Without the secrets that the server repeated in it, which are added again when it is used."""
        link = next((each for each in response.links.values() if "next" in each.get("rel", "").split()), None)
        secret_names = [
            *self._secret_query,
            *([self._spec.credential.row.parameter] if self._spec.credential else []),
        ]
        with suppress(httpx2.InvalidURL):
            if link:
                return str(authorising.with_query(url.join(link["url"]), dict.fromkeys(secret_names)))
        return None


async def _send_patiently(
    request: httpx2.Request, credential: LiveCredential | None, first: bool
) -> httpx2.Response:
    """Waits out a 429 that says for how long. The server has then done nothing, so sending again is safe."""
    waited = 0.0
    while True:
        response = await authorising.send_with(credential, request, transport.shared().handle_async_request)
        seconds = _retry_after(response) if response.status_code == 429 else None
        if seconds is None or (waited := waited + seconds) > MAX_WAIT_SECONDS:
            return response
        await response.aclose()
        report_outcome("failed" if first else None)
        await wait_outside_timeout(seconds)
        report_outcome(None)


def _retry_after(response: httpx2.Response) -> float | None:
    """Never less than a pause that keeps a server which always says 0 from being flooded."""
    said = response.headers.get("retry-after", "")
    with suppress(ValueError):
        return max(MIN_WAIT_SECONDS, float(said))
    with suppress(ValueError, OverflowError):
        return max(MIN_WAIT_SECONDS, parsedate_to_datetime(said).timestamp() - time.time())
    return None


def _outcome(method: str, redirects: list[int], status: int) -> CallOutcome:
    """`method` is the first request's, and `status` the last reply's."""
    # 307 and 308 pass the request on untouched, and 303 says that it was carried out. After a 301 or a 302,
    # a success may only be that of the page which it led to, such as a sign-in form.
    detours = [code for code in redirects if code not in (307, 308) and method not in READING_METHODS]
    if 200 <= status < 300:
        return "done" if detours[:1] in ([], [303]) else "unknown"
    return "failed" if 400 <= status < 500 and not detours else "unknown"


def _body(response: httpx2.Response, data: bytes) -> Any:
    """Parsed JSON, text or bytes, by the reply's media type."""
    media_type = response.headers.get("content-type", "text/plain").partition(";")[0].strip().lower()
    if not data:
        return None
    if not media_type.startswith("text/") and not media_type.endswith(("json", "/xml", "+xml", "yaml")):
        return data
    try:
        text = data.decode(response.charset_encoding) if response.charset_encoding else decode_text(data)
    except (ValueError, LookupError):
        return data
    if media_type.endswith(("/json", "+json")):
        with suppress(ValueError, RecursionError):
            return json.loads(text.removeprefix("\ufeff"))
    return text
