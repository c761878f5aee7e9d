"""Sends one tool's requests, checks each redirect, and reads replies up to the tool's cap."""

import asyncio
import json
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import httpx2

from codeact_app.monty.errors import ToolError
from codeact_app.monty.fs.text import decode_text
from codeact_app.tools import origins, transport
from codeact_app.tools.http.config import Config
from codeact_app.tools.kind import Spec
from codeact_app.tools.limits import MAY_HAVE_HAPPENED, SMALL_BYTES, too_large
from codeact_app.tools.scrubbing import Scrubber

MAX_REDIRECTS = 5
DEFAULT_HEADERS = {"user-agent": "codeact-dashboard", "accept": "*/*", "accept-encoding": "gzip"}


@dataclass(frozen=True)
class Reply:
    status: int
    url: str
    headers: dict[str, str]
    body: Any


class Sender:
    """Works on the transport, below httpx2's client, which would keep cookies and log URLs."""

    def __init__(self, spec: Spec, config: Config, allowed: list[origins.Origin]) -> None:
        self.allowed = allowed
        self._cap = spec.max_result_bytes
        self._headers = config.headers
        self._secret_headers = origins.secret_header_values(spec, config.secret_headers)
        self._secret_query = {name: spec.secret(name) for name in config.secret_query}
        self._scrubber = Scrubber(spec.secrets.values())

    async def send(self, method: str, address: str, headers: dict[str, str], **body: Any) -> Reply:
        """`body` is httpx2's `json`, `data` or `content`."""
        for name, value in headers.items():
            if not origins.is_header_value(value):
                raise ToolError(f"The value of the header {name} must be one line of ASCII.")
        try:
            return await self._follow(method, httpx2.URL(address), headers, body)
        except (httpx2.InvalidURL, UnicodeError) as error:
            raise ToolError(f"The URL is not valid: {error}") from None
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise ToolError(f"Could not connect: {str(error) or 'no answer'}.") from None
        except httpx2.HTTPError as error:
            raise ToolError(f"The reply broke off ({error!r}). {MAY_HAVE_HAPPENED}") from None

    async def _follow(
        self, method: str, url: httpx2.URL, headers: dict[str, str], body: dict[str, Any]
    ) -> Reply:
        at_home = True
        for hop in range(MAX_REDIRECTS + 1):
            origin = self._allowed_origin(url, redirected=hop > 0)
            # Once another origin has had a say in where the request goes, it never gets the secrets back.
            at_home = at_home and self.allowed[0].covers(origin)
            if hop and not at_home and self._scrubber.text(str(url)) != str(url):
                raise ToolError(f"The redirect to {origin} was not followed: its URL holds a secret.")
            request = self._request(method, url, headers, body, at_home)
            response = await transport.shared().handle_async_request(request)
            async with aclosing(response):
                if not response.has_redirect_location:
                    return await self._read(response, url)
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
            kept = [
                p
                for p in url.query.decode().split("&")
                if p and p.partition("=")[0] not in self._secret_query
            ]
            url = url.copy_with(query="&".join([*kept, urlencode(self._secret_query)]).encode())
        return httpx2.Request(method, url, headers=merged, **body)

    async def _read(self, response: httpx2.Response, url: httpx2.URL) -> Reply:
        content = bytearray()
        # httpx2 inflates in steps of 1 MiB, so a compression bomb is cut off like any long reply.
        async with aclosing(response.aiter_bytes()) as chunks:
            async for chunk in chunks:
                content += chunk
                if len(content) > self._cap:
                    raise too_large(self._cap)
        data = bytes(content)
        body = (
            await asyncio.to_thread(_body, response, data)
            if len(data) > SMALL_BYTES
            else _body(response, data)
        )
        # A session cookie earned with a secret is as good as the secret.
        headers = {name: value for name, value in response.headers.items() if name != "set-cookie"}
        return Reply(response.status_code, str(url), headers, body)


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
