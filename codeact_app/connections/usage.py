"""The tokens of a request: as the service counted them, or as estimated."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass
from typing import Any

from agent_framework import Message

from codeact_app.models import Connection

BYTES_A_TOKEN = 3  # English has about four, but code, numbers and other scripts have fewer.
_IMAGE_TOKENS = 1600
_CACHE_WRITE_FACTOR = 1.25  # Of the input price, where a service charges for filling its cache.


@dataclass(frozen=True)
class Usage:
    input: int = 0
    output: int = 0
    cached: int = 0  # Of the input: read from the service's cache.
    cache_written: int = 0  # Of the input.
    reasoning: int = 0  # Of the output.

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def cost(self, connection: Connection) -> float:
        price, cached_price = connection.input_price, connection.cached_input_price
        fresh = max(self.input - self.cached - self.cache_written, 0)
        return (
            (fresh + self.cache_written * _CACHE_WRITE_FACTOR) * price
            + self.cached * (price if cached_price is None else cached_price)
            + self.output * connection.output_price
        ) / 1e6


def count(report: Any, *path: str) -> int:
    """A number in a service's usage report, any part of which may be missing or null."""
    for key in path:
        report = report.get(key) if isinstance(report, Mapping) else None
    return max(int(report), 0) if isinstance(report, int | float) else 0


def estimate(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_A_TOKEN


def estimate_messages(messages: Iterable[Message]) -> int:
    return sum(
        sum(map(estimate, _texts(message)))
        + _IMAGE_TOKENS * sum(content.type in ("data", "uri") for content in message.contents)
        for message in messages
    )


def was_cut(messages: list[Message], reported_input: int) -> bool:
    """Whether a server must have dropped a part of the request: every word takes at least one token."""
    if not 0 < reported_input < estimate_messages(messages) * 0.7:  # This spares nearly all turns the count.
        return False
    texts = (text for message in messages for text in _texts(message, reasoning=False))
    return reported_input < sum(len(re.findall(r"\w+", text)) for text in texts)


def _texts(message: Message, reasoning: bool = True) -> Iterator[str]:
    for content in message.contents:
        if reasoning or content.type != "text_reasoning":
            yield str(content.result or content.arguments or content.text or "")


def cut_notice(connection: Connection, reported_input: int) -> str:
    return (
        f'The server of "{connection.name}" read only {reported_input:,} tokens of the request, and dropped '
        "the rest. An admin should raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH), and set the "
        "connection's context window to match."
    )
