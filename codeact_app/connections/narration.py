"""Tells a turn's text once, whether it is read off the wire or parsed by the SDK."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cached_property

from codeact_app.connections.redaction import Redactor
from codeact_app.connections.turns import Listener


class Narration:
    def __init__(self, on_text: Listener, secret: Callable[[], str]) -> None:
        self._on_text = on_text
        self._secret = secret
        self._ahead = 0

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor(self._secret())  # A token is known only once the request is sent.

    def arrived(self, text: str) -> None:
        """Text that the SDK has yet to see."""
        self._ahead += len(text)
        self._tell(text)

    def parsed(self, text: str) -> None:
        told = min(self._ahead, len(text))
        self._ahead -= told
        self._tell(text[told:])

    def finish(self) -> None:
        if self.redactor.held:
            self._on_text(self.redactor.held)

    def _tell(self, text: str) -> None:
        if text and (safe := self.redactor.piece(text)):
            self._on_text(safe)


# How a turn reaches the HTTP client's hook, which all of a connection's turns share.
current: ContextVar[Narration] = ContextVar("narration")
