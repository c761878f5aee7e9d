"""Publishes a model turn's text as it comes."""

from codeact_app.models import Run
from codeact_app.runs import events
from codeact_app.runs.event_types import MessageDelta, MessageDiscarded
from codeact_app.worker.journal import Journal


def shown_so_far(run: Run) -> str:
    """The text of this turn that an attempt before a crash or a failure has shown."""
    shown: list[str] = []
    for event in events.read(run.pk, run.turn_seq, types=[MessageDelta.type, MessageDiscarded.type]):
        if event["type"] == MessageDelta.type:
            shown.append(event["data"]["text"])
        else:
            shown.clear()
    return "".join(shown)


class Narrator:
    """What an earlier attempt already showed is not shown twice."""

    def __init__(self, journal: Journal, turn: int, shown: str) -> None:
        self._journal = journal
        self._turn = turn
        self._earlier = shown
        self._parts: list[str] = []
        self._matched = 0

    def restart(self) -> None:
        if self._matched >= len(self._earlier):
            self._earlier = "".join(self._parts)
        self._parts, self._matched = [], 0

    def say(self, text: str) -> None:
        self._parts.append(text)
        if expected := self._earlier[self._matched : self._matched + len(text)]:
            if text.startswith(expected):
                self._matched += len(expected)
                text = text[len(expected) :]
            else:
                text = self._discard_earlier()
        if text:
            self._journal.add_text(MessageDelta, text, turn=self._turn)

    def finish(self, whole: str) -> None:
        """Make the deltas add up to the final text, whatever the stream left out or replaced."""
        if whole != "".join(self._parts):
            self.restart()
            self.say(whole)
        if self._matched < len(self._earlier):
            self._journal.add_text(MessageDelta, self._discard_earlier(), turn=self._turn)

    def _discard_earlier(self) -> str:
        self._earlier, self._matched = "", 0
        self._journal.add(MessageDiscarded(turn=self._turn))
        return "".join(self._parts)
