"""Joins the tokens that arrive together into one event, before the SDK parses them.

An event costs the SDK and Agent Framework far more than it costs here. Nothing waits to be joined, so
no token is shown later; but the busier the server, the more tokens each read holds, and the cheaper they get.
"""

import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

import httpx2

_END = b"\n\n"


class CoalescedStream(httpx2.AsyncByteStream):
    def __init__(self, source: httpx2.AsyncByteStream) -> None:
        self._source = source
        self._chunks: list[bytes] = []
        self._arrived = asyncio.Event()
        self._reading = asyncio.create_task(self._read())

    async def _read(self) -> None:
        try:
            async for chunk in self._source:
                self._chunks.append(chunk)
                self._arrived.set()
        finally:
            self._arrived.set()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        between_events = True
        while self._chunks or not self._reading.done():
            if not self._chunks:
                self._arrived.clear()
                await self._arrived.wait()
                continue
            batch = b"".join(self._chunks)
            self._chunks.clear()
            yield coalesce(batch, between_events)
            between_events = batch.endswith(_END)
        self._reading.result()

    async def aclose(self) -> None:
        self._reading.cancel()
        try:
            await asyncio.gather(self._reading, return_exceptions=True)
        finally:
            await self._source.aclose()


@dataclass
class _Token:
    """An event that only adds text, with the text taken out of `holder[key]`."""

    head: bytes
    event: dict[str, Any]
    holder: dict[str, Any]
    key: str
    texts: list[str]

    def frame(self) -> bytes:
        self.holder[self.key] = "".join(self.texts)
        return b"%sdata: %s" % (self.head, json.dumps(self.event).encode())


def coalesce(batch: bytes, between_events: bool) -> bytes:
    """Only whole events that are alike but for their text are joined. All other bytes pass as they are."""
    *frames, tail = batch.split(_END)
    if len(frames) < 2:
        return batch
    parts: list[bytes | _Token] = [] if between_events else [frames.pop(0)]
    for frame in frames:
        token, last = _as_token(frame), parts[-1] if parts else None
        if token and isinstance(last, _Token) and (token.head, token.event) == (last.head, last.event):
            last.texts += token.texts
        else:
            parts.append(token or frame)
    return _END.join([*(part if isinstance(part, bytes) else part.frame() for part in parts), tail])


def _as_token(frame: bytes) -> _Token | None:
    head, _, data = frame.partition(b"data: ")
    if b"\r" in head or head.count(b"\n") > 1:
        return None
    try:
        event = json.loads(data)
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
