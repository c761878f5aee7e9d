"""The way out for HTTP and MCP tools: no proxy, no netrc, and only to allowed addresses."""

import asyncio
import socket
import ssl
from functools import cache, lru_cache
from typing import Any

import httpcore2
import httpx2
from django.conf import settings

from codeact_app.monty.errors import ToolError
from codeact_app.tools import addresses

CONNECT_SECONDS = 10


class _GuardedBackend(httpcore2.AnyIOBackend):
    async def connect_tcp(
        self, host: str, port: int, *args: Any, **kwargs: Any
    ) -> httpcore2.AsyncNetworkStream:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise httpcore2.ConnectError(f"the name {host} was not found") from None
        failure: Exception = ToolError(
            f"{host} is a private address, which tools may not reach. "
            "An admin can list it in the server's CODEACT_PRIVATE_HOSTS."
        )
        for address in dict.fromkeys(str(entry[4][0]) for entry in found):
            if addresses.is_allowed(host, address, settings.CODEACT_PRIVATE_HOSTS):
                try:
                    # To the number that was checked: a second look-up could give another answer.
                    return await super().connect_tcp(address, port, CONNECT_SECONDS)
                except (httpcore2.ConnectError, httpcore2.ConnectTimeout) as error:
                    failure = error
        raise failure


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


class GuardedTransport(httpx2.AsyncHTTPTransport):
    def __init__(self) -> None:
        # httpx2 has no argument for a network backend, and its constructor only makes this pool.
        self._pool = httpcore2.AsyncConnectionPool(
            ssl_context=_tls(),
            network_backend=_GuardedBackend(),
            max_connections=None,
            max_keepalive_connections=32,
            keepalive_expiry=4,  # Under the 5 s at which common servers hang up.
        )


def shared() -> GuardedTransport:
    """Keeps connections open between calls. It holds no cookies or credentials."""
    return _for_loop(asyncio.get_running_loop())


@lru_cache(maxsize=4)
def _for_loop(loop: asyncio.AbstractEventLoop) -> GuardedTransport:
    return GuardedTransport()
