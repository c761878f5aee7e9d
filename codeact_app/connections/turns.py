"""Gives every client's turn one shape: text is told as it arrives, and the whole checked message is returned.

Passing each token up through Agent Framework's streams would cost more than all else that happens to it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agent_framework import ChatResponse, Message

from codeact_app.connections.usage import Usage


@dataclass(frozen=True)
class Listener:
    on_text: Callable[[str], object] = lambda _: None
    # Called once for each request that the service began to answer, however it then ended.
    on_usage: Callable[[Usage], object] = lambda _: None


_NOBODY = Listener()


class WholeTurns:
    """A mixin for a chat client, which implements `_turn`. Callers pass a `listener` in `client_kwargs`."""

    async def _turn(
        self, messages: Sequence[Message], options: Mapping[str, Any], listener: Listener
    ) -> ChatResponse:
        raise NotImplementedError

    def _inner_get_response(
        self,
        *,
        messages: Sequence[Message],
        options: Mapping[str, Any],
        listener: Listener = _NOBODY,
        **_: Any,
    ) -> Any:
        return self._turn(messages, options, listener)
