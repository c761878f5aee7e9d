from collections.abc import Callable
from typing import Any

from channels.layers import BaseChannelLayer

Listener = Callable[[dict[str, Any]], None]


class LocalLayer(BaseChannelLayer):
    """The one-machine channel layer: a group's messages go straight to its listeners, which must not wait.

    Channels' in-memory layer copies each message and scans every channel on each receive, so its
    cost grows with the square of the watchers.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._groups: dict[str, set[Listener]] = {}

    async def subscribe(self, group: str, listener: Listener) -> None:
        self._groups.setdefault(group, set()).add(listener)

    async def unsubscribe(self, group: str, listener: Listener) -> None:
        self._groups[group].remove(listener)
        if not self._groups[group]:
            del self._groups[group]

    async def group_send(self, group: str, message: dict[str, Any]) -> None:
        for listener in self._groups.get(group, ()):
            listener(message)
