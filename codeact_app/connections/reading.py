"""What the reader of one API's event stream provides."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from io import StringIO
from typing import Any, NamedTuple

from codeact_app.connections.usage import Usage

Json = dict[str, Any]


class Ending(Enum):
    COMPLETE = auto()
    UNSTATED = auto()  # The stream came to its proper end, and gave no reason.
    OUTPUT_LIMIT = auto()
    CONTEXT_FULL = auto()
    FILTERED = auto()


class Call(NamedTuple):
    id: str
    name: str
    arguments: str


@dataclass
class Received:
    """One turn."""

    items: list[Json]  # In the API's own form, to be sent back as they are.
    text: str = ""
    reasoning: str = ""
    calls: list[Call] = field(default_factory=list)


class ReportedInStream(Exception):
    """An error that came as an event, after HTTP 200."""

    def __init__(self, body: object) -> None:
        self.body = body


class Reader:
    """Takes the events of one response."""

    def __init__(self, clean: Callable[[str], str]) -> None:
        self._clean = clean
        self.usage: Usage | None = None
        # A string is an ending that is not known to be complete, in the service's word.
        self.ending: Ending | str | None = None

    def take(self, event: Json) -> str:
        """Returns the text that the event adds to the answer."""
        raise NotImplementedError

    def take_done(self) -> None:
        """The `[DONE]` with which some APIs close a stream."""

    def received(self) -> Received:
        raise NotImplementedError

    def finished(self, value: Any) -> Any:
        """JSON that is safe to store and show. Text that was gathered in a `StringIO` becomes a string."""
        if isinstance(value, dict):
            return {self._clean(key): self.finished(part) for key, part in value.items()}
        if isinstance(value, list):
            return [self.finished(part) for part in value]
        value = value.getvalue() if isinstance(value, StringIO) else value
        return self._clean(value) if isinstance(value, str) else value


def append_text(holder: Json, key: str, text: str) -> None:
    """Joining strings instead would copy the whole text for each token."""
    if not isinstance(holder.get(key), StringIO):
        text, holder[key] = (holder.get(key) or "") + text, StringIO()
    holder[key].write(text)
