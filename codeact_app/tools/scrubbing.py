"""Takes a tool's secrets out of what comes back from it, in the spellings that servers echo."""

import base64
import html.entities
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

MASK = "[secret]"
# A shorter secret is masked only as a whole word, or it would eat letters out of ordinary data.
LONG_ENOUGH = 8


class Scrubber:
    def __init__(self, secrets: Iterable[str]) -> None:
        parts = {part for secret in secrets for part in _parts(secret) if part}
        self._numbers = {int(part) for part in parts if re.fullmatch("[1-9][0-9]{7,99}", part)}
        spellings = parts | {encoded for part in parts for encoded in _in_base64(part.encode())}
        # Longest first, so that no tail of a secret is left behind a shorter match.
        self._patterns = [_pattern(text) for text in sorted(spellings, key=len, reverse=True)]
        self._texts = [re.compile(pattern) for pattern in self._patterns]
        self._bytes = [re.compile(pattern.encode()) for pattern in self._patterns]

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def text(self, text: str) -> str:
        for pattern in self._texts:
            text = pattern.sub(MASK, text)
        return text

    def value(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, bytes):
            for pattern in self._bytes:
                value = pattern.sub(MASK.encode(), value)
            return value
        if isinstance(value, dict):
            return {self.value(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list | tuple | set | frozenset):
            return type(value)(map(self.value, value))
        return MASK if type(value) is int and value in self._numbers else value


@contextmanager
def over_logs(scrubber: Callable[[], Scrubber]) -> Iterator[None]:
    """Scrubs what any library logs on behalf of the current task: clients log the replies they get.

    The scrubber is asked for each time, since a call may get a new token on its way.
    """
    token = _logging_for.set(scrubber)
    try:
        yield
    finally:
        _logging_for.reset(token)


def may_occur_in_data(secret: str) -> bool:
    """A short secret, or a plain word, is also masked where it is innocent."""
    return any(len(part) < LONG_ENOUGH or re.fullmatch("[A-Za-z][a-z]{,14}", part) for part in _parts(secret))


_logging_for: ContextVar[Callable[[], Scrubber] | None] = ContextVar("logging_for", default=None)
_make_record = logging.getLogRecordFactory()


def _scrubbed_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
    record = _make_record(*args, **kwargs)
    if (current := _logging_for.get()) and (scrubber := current()):
        record.msg, record.args, record.exc_info = scrubber.text(logging.Formatter().format(record)), (), None
        record.exc_text = None
        record.message = record.msg
    return record


logging.setLogRecordFactory(_scrubbed_record)


def _parts(secret: str) -> Iterator[str]:
    """The secret, and what a server may cut from it: a bare token, a Basic password, a cookie's value."""
    yield secret
    if match := re.fullmatch(r"([A-Za-z-]+) +(\S+)", secret):
        scheme, token = match.groups()
        yield token
        if scheme.lower() == "basic":
            with suppress(ValueError):
                user, _, password = base64.b64decode(token).decode().partition(":")
                yield password or user
    yield from re.findall(rf'\w="?([^\s;,"]{{{LONG_ENOUGH},}})', secret)


def _in_base64(secret: bytes) -> Iterator[str]:
    """Inside longer Base64 text, a secret has one of three spellings, by its offset."""
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(secret).decode().rstrip("=")
        for offset in range(3):
            first, last = (offset * 8 + 5) // 6, (offset + len(secret)) * 8 // 6
            if last - first >= LONG_ENOUGH:
                yield encode(bytes(offset) + secret).decode()[first:last]


def _pattern(text: str) -> str:
    pattern = "".join(map(_any_spelling, text))
    return pattern if len(text) >= LONG_ENOUGH else f"(?<![A-Za-z0-9]){pattern}(?![A-Za-z0-9])"


def _any_spelling(character: str) -> str:
    """Encoders differ in what they escape, so each character may be plain or in URL, JSON or HTML form."""
    if character.isascii() and character.isalnum():
        return character
    code, units = ord(character), character.encode("utf-16-be").hex(" ", 2).split()
    escapes = [
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode()),
        "".join(rf"\\{{1,4}}u{unit}" for unit in units),
        f"&#0{{0,3}}{code};|&#x0{{0,3}}{code:x};",
    ]
    if name := {"'": "apos", " ": None}.get(character, html.entities.codepoint2name.get(code)):
        escapes.append(f"&{name};")
    if character == " ":
        escapes.append(r"\+")
    return rf"(?:(?i:{'|'.join(escapes)})|\\{{0,3}}{re.escape(character)})"
