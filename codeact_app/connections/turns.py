"""Gives every client's turn one shape: text deltas, then one update that holds the whole checked message."""

from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from agent_framework import ChatResponse, ChatResponseUpdate, Content, Message, ResponseStream


class StreamedTurns:
    """A mixin for a chat client, which implements `_turn`."""

    def _turn(
        self, messages: Sequence[Message], options: Mapping[str, Any]
    ) -> AsyncIterator[ChatResponseUpdate]:
        raise NotImplementedError

    def _inner_get_response(
        self, *, messages: Sequence[Message], options: Mapping[str, Any], stream: bool = False, **_: Any
    ) -> Any:
        updates = ResponseStream(self._turn(messages, options), finalizer=ChatResponse.from_updates)
        return updates if stream else updates.get_final_response()


def delta(text: str) -> ChatResponseUpdate:
    return ChatResponseUpdate(role="assistant", contents=[Content.from_text(text, merge_mode="append")])
