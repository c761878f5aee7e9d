"""Reasoning that a local model writes into its text, as `<think>...</think>` before the answer."""

import re

_OPEN, _CLOSE = "<think>", "</think>"
_LEADING = re.compile(r"\s*<think>(.*?)(?:</think>\s*|\Z)", re.DOTALL)
# Some chat templates put the opening tag in the prompt, so only the closing one is sent.
_CLOSED_ONLY = re.compile(r"((?:(?!<think>).)*?)\n</think>(?:\n\s*|\Z)", re.DOTALL)


def split(text: str) -> tuple[str, str]:
    """The reasoning and the answer."""
    found = _LEADING.match(text) or (_CLOSE in text and _CLOSED_ONLY.match(text))
    return (found[1].strip(), text[found.end() :]) if found else ("", text)


class AnswerFilter:
    """Holds a stream's text back until it is known not to be reasoning."""

    def __init__(self) -> None:
        self._held = ""
        self._thinking = self._thought = self._answering = False

    def piece(self, text: str) -> str:
        if self._answering:
            return text
        self._held += text
        if not self._thought and self._held.lstrip().startswith(_OPEN):
            self._thinking = self._thought = True
        if self._thinking:
            _, closed, rest = self._held.partition(_CLOSE)
            self._thinking, self._held = not closed, rest if closed else self._held[-len(_CLOSE) :]
        start = self._held.lstrip()
        if self._thinking or not start or (not self._thought and _OPEN.startswith(start)):
            return ""
        self._answering = True
        return start if self._thought else self._held
