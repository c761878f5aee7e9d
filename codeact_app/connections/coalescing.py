"""Takes the tokens out of an event stream before the SDK parses it.

An event costs the SDK and Agent Framework far more than it costs here. So each token of the answer is told
straight from the wire, and the SDK gets a run of tokens as one event, when the run ends.
"""

import json
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import httpx2

from codeact_app.connections.turns import Listener

_END = b"\n\n"


class CoalescedStream(httpx2.AsyncByteStream):
    """Only whole events that are alike but for their text are joined. All others pass as they are."""

    def __init__(self, source: httpx2.AsyncByteStream, on_text: Listener) -> None:
        self._source = source
        self._on_text = on_text

    async def __aiter__(self) -> AsyncIterator[bytes]:
        held: _Token | None = None
        tail = b""
        async for chunk in self._source:
            *frames, tail = (tail + chunk).replace(b"\r\n", b"\n").split(_END)
            for frame in frames:
                token = _as_token(frame)
                if token and held and (token.head, token.event) == (held.head, held.event):
                    held.texts += token.texts
                else:
                    # The SDK asks for more only when it has dealt with this, so all text is told in order.
                    if passed := (held.frame() if held else b"") + (b"" if token else frame + _END):
                        yield passed
                    held = token
                if token and token.is_answer:
                    self._on_text(token.texts[0])
        yield (held.frame() if held else b"") + tail

    async def aclose(self) -> None:
        await self._source.aclose()


@dataclass(slots=True)
class _Token:
    """An event that only adds text, with the text taken out of `holder[key]`."""

    head: bytes
    event: dict[str, Any]
    holder: dict[str, Any]
    key: str
    texts: list[str]

    @property
    def is_answer(self) -> bool:
        """Not reasoning, nor a call's arguments."""
        return self.key == "content" or self.event.get("type") == "response.output_text.delta"

    def frame(self) -> bytes:
        self.holder[self.key] = "".join(self.texts)
        return b"%sdata: %s%s" % (self.head, json.dumps(self.event).encode(), _END)


def _as_token(frame: bytes) -> _Token | None:
    head, _, data = frame.partition(b"data: ")
    if b'"delta"' not in data or b"\r" in head or head.count(b"\n") > 1:
        return None
    try:
        event = json.loads(data.decode())
    except ValueError:
        return None
    match event:
        case {"type": str(kind), "delta": str()} if kind.endswith(("text.delta", "arguments.delta")):
            holder, key = event, "delta"
        case {"choices": [{"delta": {"content": str()} as holder}]} if _holds_only(holder, "content"):
            key = "content"
        case {
            "choices": [{"delta": {"tool_calls": [{"function": {"arguments": str()} as holder}]} as delta}]
        } if _holds_only(delta, "tool_calls") and _holds_only(holder, "arguments"):
            key = "arguments"
        case _:
            return None
    # These differ in every event, and nothing reads them.
    event.pop("sequence_number", None)
    event.pop("obfuscation", None)
    return _Token(head, event, holder, key, [holder.pop(key)])


def _holds_only(fields: dict[str, Any], key: str) -> bool:
    return all(name in (key, "role") or not value for name, value in fields.items())
