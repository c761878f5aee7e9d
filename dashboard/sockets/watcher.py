"""A socket that follows the database, and uses the channel layer only to hear of changes sooner."""

import asyncio
import logging
import random
from collections.abc import Awaitable
from typing import Any, TypeVar

from channels.generic.websocket import AsyncWebsocketConsumer

from codeact_app.access import permissions
from codeact_app.errors import NotPermitted, Refusal
from codeact_app.models import User
from codeact_app.runtime import broadcast, context
from dashboard.sockets import identity

logger = logging.getLogger(__name__)
T = TypeVar("T")

POLL_SECONDS = 2.0
# While the database is away, reads that stayed in line would hold up all behind them for minutes.
READ_SECONDS = 15.0


class SignedOut(Refusal):
    status = 401


class LeanConsumer(AsyncWebsocketConsumer):
    # Watchers listen to the layer themselves, so that they outlive its failures.
    channel_layer_alias = "unused"

    async def dispatch(self, message: dict[str, Any]) -> None:
        # Channels' own would hop to a thread for each message, to tidy connections that are not used here.
        await getattr(self, message["type"].replace(".", "_"))(message)


class NoSuchSocket(LeanConsumer):
    async def connect(self) -> None:
        await self.close()


class Watcher(LeanConsumer):
    """Subclasses name a group, note its messages in `heard`, and send in `catch_up`."""

    group: str

    async def __call__(self, *args: Any) -> None:
        self.wake = asyncio.Event()
        self.poll_due = True
        self._accepted = False
        self._tasks: list[asyncio.Task[None]] = []
        self._timer: asyncio.TimerHandle | None = None
        try:
            await super().__call__(*args)
        finally:
            for task in self._tasks:
                context.cancel(task)
            if self._timer:
                self._timer.cancel()

    async def connect(self) -> None:
        self._tasks = [
            context.spawn(broadcast.listen(self.group, self._hear, self._subscribed)),
            context.spawn(self._follow()),
        ]

    def heard(self, message: dict[str, Any]) -> None:
        """Called by the layer for each of the group's watchers in turn, so it must be quick."""

    async def catch_up(self) -> None:
        """Send what is new. When `poll_due` is set, check access and ask the database."""
        raise NotImplementedError

    async def in_time(self, read: Awaitable[T]) -> T:
        async with asyncio.timeout(READ_SECONDS):
            return await read

    def signed_in_user(self) -> User:
        user = identity.current_user(self.scope)
        if user is None:
            raise SignedOut
        if not permissions.has_access(user):
            raise NotPermitted
        return user

    async def admit(self) -> None:
        if not self._accepted:
            self._accepted = True
            await self.accept()

    async def _follow(self) -> None:
        self._schedule_poll()
        try:
            while True:
                self.wake.clear()
                await self.catch_up()
                await self.wake.wait()
        except Refusal as refusal:
            await self.close(4000 + refusal.status)
        except TimeoutError:
            logger.warning("The database did not answer a socket in time; its client will reconnect")
            await self.close(4500)
        except Exception:
            logger.exception("A socket failed; its client will reconnect")
            await self.close(4500)

    def _schedule_poll(self) -> None:
        # Spread out, or sockets that opened together would poll together for ever.
        self._timer = asyncio.get_running_loop().call_later(POLL_SECONDS * random.uniform(0.7, 1), self._poll)

    def _poll(self) -> None:
        self.poll_due = True
        self.wake.set()
        self._schedule_poll()

    def _hear(self, message: dict[str, Any]) -> None:
        self.heard(message)
        self.wake.set()

    def _subscribed(self) -> None:
        if not self.poll_due:  # The first read was made before this subscription.
            self.poll_due = True
            self.wake.set()
