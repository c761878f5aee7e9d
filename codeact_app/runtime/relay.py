import asyncio
from contextlib import suppress
from typing import Any
from uuid import uuid4

from channels_redis.pubsub import RedisPubSubChannelLayer

from codeact_app.runtime import context
from codeact_app.runtime.layer import Listener, LocalLayer


class RelayLayer(LocalLayer):
    """The several-machine channel layer: one Redis channel for the process, passed on to its sockets.

    With a channel for each socket, channels-redis keeps a queue for every subscription that fails, and
    sleeps for 100 ms whenever the last socket has left.
    """

    def __init__(self, hosts: list[dict[str, Any]], **options: Any) -> None:
        super().__init__(**options)
        self._redis = RedisPubSubChannelLayer(hosts=hosts)
        self._own_channel = f"relay.{uuid4().hex}"
        self._relay: asyncio.Task[None] | None = None

    async def subscribe(self, group: str, listener: Listener) -> None:
        await super().subscribe(group, listener)
        if self._relay is None or self._relay.done():
            self._relay = context.spawn(self._forward_to_sockets())
        await asyncio.sleep(0)  # The channel exists once the relay has begun to receive.
        await self._redis.group_add(group, self._own_channel)

    async def unsubscribe(self, group: str, listener: Listener) -> None:
        await super().unsubscribe(group, listener)
        if group not in self._groups:
            await self._redis.group_discard(group, self._own_channel)

    async def group_send(self, group: str, message: dict[str, Any]) -> None:
        await self._redis.group_send(group, {"group": group, "message": message})

    async def _forward_to_sockets(self) -> None:
        while True:
            with suppress(Exception):  # No busy loop while Redis is down: only the first call connects.
                await super().group_send(**await self._redis.receive(self._own_channel))
