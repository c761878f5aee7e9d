import asyncio
import itertools
from contextlib import suppress
from typing import Any

from channels.layers import BaseChannelLayer


class LocalLayer(BaseChannelLayer):
    """The one-machine channel layer: groups only.

    Channels' in-memory layer copies each message and scans every channel on each receive, so its
    cost grows with the square of the watchers.
    """

    extensions = ["groups"]

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._names = itertools.count()
        self._queues: dict[str, asyncio.Queue[dict[str, Any]]] = {}
        self._groups: dict[str, set[str]] = {}

    async def new_channel(self) -> str:
        return f"local.{next(self._names)}"

    async def group_add(self, group: str, channel: str) -> None:
        self._queues[channel] = asyncio.Queue(self.capacity)
        self._groups.setdefault(group, set()).add(channel)

    async def group_discard(self, group: str, channel: str) -> None:
        del self._queues[channel]
        self._groups[group].remove(channel)
        if not self._groups[group]:
            del self._groups[group]

    async def group_send(self, group: str, message: dict[str, Any]) -> None:
        for channel in self._groups.get(group, ()):
            with suppress(asyncio.QueueFull):
                self._queues[channel].put_nowait(message)

    async def receive(self, channel: str) -> dict[str, Any]:
        return await self._queues[channel].get()
