"""Back-pressure. Daphne on its own buffers all that the application sends, however slowly the peer reads."""

import asyncio
from contextlib import suppress
from typing import Any

from daphne.http_protocol import HTTPFactory
from daphne.ws_protocol import WebSocketProtocol
from django.conf import settings
from twisted.web.http import HTTPChannel

from dashboard.server.listener import allow_host
from dashboard.server.request import BoundedRequest


class Connection(HTTPChannel):
    """Twisted pauses this while the peer's buffer is full, also after an upgrade to a websocket."""

    requestFactory: Any = BoundedRequest
    transport: Any

    def __init__(self) -> None:
        super().__init__()
        self._has_room = asyncio.Event()
        self._has_room.set()

    def connectionMade(self) -> None:
        super().connectionMade()
        allow_host(self.transport.getHost().host)

    def pauseProducing(self) -> None:
        super().pauseProducing()
        self._has_room.clear()
        # What a peer sends while it does not read would pile up too.
        self.transport.pauseProducing()

    def resumeProducing(self) -> None:
        super().resumeProducing()
        self._has_room.set()
        self.transport.resumeProducing()

    def stopProducing(self) -> None:
        super().stopProducing()
        self._has_room.set()

    async def wait_for_room(self) -> None:
        if self._has_room.is_set():
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(settings.CODEACT_SEND_TIMEOUT):
                await self._has_room.wait()
                return
        self.transport.abortConnection()
        await self._has_room.wait()


class WebSocket(WebSocketProtocol):
    maxMessagePayloadSize: int

    def serverSend(self, content: Any, binary: bool = False) -> None:
        if self.state in (self.STATE_CLOSING, self.STATE_CLOSED):
            return
        # Autobahn applies its size limit in both directions, and we want it only on what arrives.
        limit, self.maxMessagePayloadSize = self.maxMessagePayloadSize, 0
        try:
            super().serverSend(content, binary)
        finally:
            self.maxMessagePayloadSize = limit


class ConnectionFactory(HTTPFactory):
    def buildProtocol(self, addr: Any) -> Connection:
        connection: Any = Connection()
        connection.factory, connection.timeOut = self, self.timeOut
        return connection

    def log(self, request: Any) -> None:
        """Twisted would format an access line, only for it to be dropped."""
