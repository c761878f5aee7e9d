"""The web server's life: accept, stop accepting, close."""

import asyncio
import logging
import socket
from collections.abc import Callable, Coroutine
from typing import Any

# Importing this first makes Twisted run on asyncio.
from daphne.server import Server, twisted_loop

from dashboard.server.connection import Connection, ConnectionFactory, WebSocket
from dashboard.server.request import BoundedRequest, receive_from_file

access_log = logging.getLogger("dashboard.access")

# Clients have nothing to say on a websocket.
MAX_WEBSOCKET_MESSAGE_BYTES = 16 * 1024
FINISH_REQUESTS_SECONDS = 3


class WebServer(Server):
    def __init__(self, application: Any, listener: socket.socket) -> None:
        super().__init__(
            self._call_application,
            endpoints=[listener],
            signal_handlers=False,
            action_logger=_log_access if access_log.isEnabledFor(logging.DEBUG) else None,
            request_buffer_size=128 * 1024,
            websocket_max_message_size=MAX_WEBSOCKET_MESSAGE_BYTES,
            websocket_max_frame_size=MAX_WEBSOCKET_MESSAGE_BYTES,
            server_name="codeact",
        )
        self._application = application
        # Daphne insists on an endpoint, but would open it itself and only log a failure.
        self._listener = self.endpoints.pop()

    def run_during(self, main: Coroutine[Any, Any, None]) -> None:
        """Runs the event loop until `main` ends, and raises what it raised."""
        task = twisted_loop.create_task(main)
        task.add_done_callback(lambda _: self.stop())
        self.run()
        task.result()

    def accept(self) -> None:
        self.ws_factory.protocol = WebSocket
        factory = ConnectionFactory(self)
        self._port = factory.reactor.adoptStreamPort(self._listener.fileno(), self._listener.family, factory)
        self._listener.close()

    def stop_accepting(self) -> None:
        self._port.stopListening()

    async def close(self) -> None:
        if requests := self._unfinished(lambda protocol: isinstance(protocol, BoundedRequest)):
            await asyncio.wait(requests, timeout=FINISH_REQUESTS_SECONDS)
        if rest := self._unfinished(lambda _: True):
            for task in rest:
                task.cancel()
            await asyncio.wait(rest, timeout=1)

    def kill_all_applications(self) -> None:
        """`close` has done this; daphne's own fails on a request that is still arriving."""

    def _unfinished(self, wanted: Callable[[Any], bool]) -> list[asyncio.Task[None]]:
        tasks = (
            details.get("application_instance")
            for protocol, details in self.connections.items()
            if wanted(protocol)
        )
        return [task for task in tasks if task and not task.done()]

    def create_application(self, protocol: Any, scope: dict[str, Any]) -> Any:
        if body := getattr(protocol, "spooled", None):
            scope["spooled_body"] = body
        return super().create_application(protocol, scope)

    async def _call_application(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        if body := scope.pop("spooled_body", None):
            with body:
                await self._application(scope, receive_from_file(body, receive), send)
        else:
            await self._application(scope, receive, send)

    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        connection = getattr(protocol.transport, "producer", None)
        if isinstance(connection, Connection):
            await connection.wait_for_room()
        await super().handle_reply(protocol, message)


def _log_access(protocol: str, action: str, details: dict[str, Any]) -> None:
    what = f"{details['method']} {details['status']}" if protocol == "http" else f"websocket {action}"
    access_log.debug("%s %s %s", details["client"], what, details["path"])
