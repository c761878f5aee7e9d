"""Gives every client's turn one shape: text is told as it arrives, and the whole checked message is returned.

Passing each token up through Agent Framework's streams would cost more than all else that happens to it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from agent_framework import ChatResponse, Message

Listener = Callable[[str], None]


class ToldTurns:
    """A mixin for a chat client, which implements `_turn`. Callers pass `on_text` in `client_kwargs`."""

    async def _turn(
        self, messages: Sequence[Message], options: Mapping[str, Any], on_text: Listener
    ) -> ChatResponse:
        raise NotImplementedError

    def _inner_get_response(
        self,
        *,
        messages: Sequence[Message],
        options: Mapping[str, Any],
        on_text: Listener = lambda _: None,
        **_: Any,
    ) -> Any:
        return self._turn(messages, options, on_text)
