"""Measures a large reply while its worker is still writing it.

Monty's client builds about 150 bytes for each value in a reply, of which a few bytes were sent, and has no
setting to limit that. So the reply is first read from the worker's memory, as plain Protocol Buffers.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from codeact_app.monty.execution.limits import LimitExceeded
from codeact_app.monty.fs.text import size_as_text
from codeact_app.monty.isolation.seccomp import MAX_WRITE_BYTES
from codeact_app.monty.pacing import give_way, off_the_loop

MAX_VALUES = 500_000  # The client keeps the interpreter while it builds them, for up to 0.15 s.
MAX_OBJECTS = 125_000  # Of those: decimals, dates and the like, which take ten times as long to build.
# A container spends 1 to 10 bytes on each member. One that holds a single list many times has few values.
_MAX_CONTAINER_BYTES = 6_000_000
_EMPTY_CONTAINER_BYTES = 10  # What it counts as, for Python's cost of making one.
_MAX_NAME_BYTES = 4_000_000  # Also of a path or an error.
_HARMLESS_BYTES = 1_000_000
_UNSEEN_BYTES = 2 * _HARMLESS_BYTES
_SHORT_BYTES = 16  # Not worth decoding. Most of a table's texts are keys.
_TOO_MUCH = (
    f"MemoryError: this cannot leave the sandbox at once. The most is {MAX_VALUES:,} values with their keys, "
    f"{MAX_OBJECTS:,} decimals or dates, and {MAX_WRITE_BYTES >> 20} MB of text, or a quarter of that "
    "if it has emoji. Pass on less at a time, or write a file in pieces."
)

# The numbers of fields in Monty's format. First the kinds of reply, each with the field that has its values.
_VALUES_FIELD = {2: 7, 3: 50, 6: 2}  # A call, a call of the system, and a script's end.
_NAME_REPLY, _END_REPLY, _ERROR_REPLY = 4, 6, 7
_TEXT_WRITES, _BYTES_WRITES = (14, 15), (16, 17, 36)  # In a call of the system.
_COUNT, _VALUE = 1, 2  # Among the values.
_SIMPLE, _TEXT, _CONTAINERS = (2, 4, 5, 6, 7, 9), 8, (11, 12, 14, 15, 16)  # The kinds of value.
_FIXED_BYTES = {1: 8, 5: 4}  # By wire type.
_LARGE_HEADER = re.compile(
    rb"[\x12\x1a\x22\x32\x3a][\x80-\xff]{2,3}[\x01-\x7f]"
)  # Such a kind, and its length.
_TRAILER_BYTES = 128  # More than the place in the script and the few numbers with which a reply ends.
_STANDARD_OUTPUT = 1


class LastValueTooLarge(LimitExceeded):
    """The script has run to its end."""


class UnreadReply:
    """The answer to one request."""

    def __init__(self, worker_pid: int) -> None:
        self._process = Path(f"/proc/{worker_pid}")
        self._measured = self._is_the_end = False

    async def refuse_if_too_much(self) -> None:
        """Call before each read, since the worker can be seen to write only while the pipe is full."""
        # The worker may have ended midway, and some systems let no process look into another.
        with suppress(OSError, LookupError):
            if not self._measured and (place := self._large_write()):
                self._measured = True
                if await off_the_loop(self._is_too_much, *place):
                    raise (LastValueTooLarge if self._is_the_end else LimitExceeded)(_TOO_MUCH)

    def _large_write(self) -> tuple[int, int] | None:
        """Its address and length."""
        for thread in (self._process / "task").iterdir():
            match [int(word, 16) for word in (thread / "syscall").read_text().split()[1:4]]:
                case [output, address, length] if output == _STANDARD_OUTPUT and length > _HARMLESS_BYTES:
                    return address, length
        return None

    def _is_too_much(self, address: int, length: int) -> bool:
        with open(self._process / "mem", "rb", buffering=0) as memory:
            address = self._earlier_start(memory.fileno(), address, address + length) or address
            head = memoryview(os.pread(memory.fileno(), _SHORT_BYTES, address))
            size, start = _integer(head, 1)
            if head[0] & 7 != 2 or not length // 2 < size < 2 * MAX_WRITE_BYTES:
                return False  # The middle of a reply whose start is out of reach.
            if (kind := head[0] >> 3) not in _VALUES_FIELD:
                return kind in (_NAME_REPLY, _ERROR_REPLY) and size > _MAX_NAME_BYTES
            self._is_the_end = kind == _END_REPLY
            if size > MAX_WRITE_BYTES:  # The jail bounds only each write.
                return True
            reply = memoryview(os.pread(memory.fileno(), start + size, address))
        return any(
            _are_too_many(body) if field == _VALUES_FIELD[kind] else _is_too_long(field, body)
            for field, body in _fields(reply[start:])
        )

    def _earlier_start(self, memory: int, address: int, end: int) -> int | None:
        """A reply's last newline splits its write, as does a stop. The first part may have passed unseen."""
        around = os.pread(memory, _SHORT_BYTES, address - 1)
        if around[:1] != b"\n" and _LARGE_HEADER.match(around, 1):
            return None  # It starts here. What lies before it may be any text, and so read as a header.
        lines = (self._process / "maps").read_text().splitlines()
        mapped = max(low for line in lines if (low := int(line.partition("-")[0], 16)) <= address)
        first = max(mapped, address - _UNSEEN_BYTES)
        before = os.pread(memory, address - first, first)
        for header in _LARGE_HEADER.finditer(before):
            give_way()
            size, start = _integer(memoryview(before), header.start() + 1)
            if abs(first + start + size - end) < _TRAILER_BYTES:
                return first + header.start()
        return None


def _is_too_long(field: int, body: memoryview) -> bool:
    """Besides values, only what is written to a file may be large: no name, and no path."""
    if len(body) <= _MAX_NAME_BYTES:
        return False
    if field not in _TEXT_WRITES + _BYTES_WRITES:
        return True
    _, path = next(_fields(body))
    return len(path) > _MAX_NAME_BYTES or (field in _TEXT_WRITES and _size_of_texts(body) > MAX_WRITE_BYTES)


def _are_too_many(values: memoryview) -> bool:
    text = containers = objects = 0
    for field, body in _fields(values):
        give_way()
        if field == _COUNT and _integer(body, 0)[0] > MAX_VALUES:
            return True
        if field != _VALUE or (kind := body[0] >> 3) in _SIMPLE:
            continue
        if kind == _TEXT:
            text += _size_of_texts(body)
        elif kind in _CONTAINERS:
            containers += len(body) + _EMPTY_CONTAINER_BYTES
        else:
            objects, containers = objects + 1, containers + len(body) // 4  # An instance has members too.
        if text > MAX_WRITE_BYTES or containers > _MAX_CONTAINER_BYTES or objects > MAX_OBJECTS:
            return True
    return False


def _size_of_texts(message: memoryview) -> int:
    if len(message) < _SHORT_BYTES:
        return len(message)
    return sum(size_as_text(text, "ignore") for _, text in _fields(message))


def _fields(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    end = 0
    while end < len(message):
        key, start = _integer(message, end)
        if key & 7 == 2:
            length, start = _integer(message, start)
            end = start + length
        else:
            end = start + _FIXED_BYTES[key & 7] if key & 7 else _integer(message, start)[1]
        yield key >> 3, message[start:end]


def _integer(data: memoryview, at: int) -> tuple[int, int]:
    """The one that starts there, seven bits to a byte, and where it ends."""
    value = shift = 0
    while (byte := data[at]) > 127 and shift < 63:
        value, shift, at = value | (byte & 127) << shift, shift + 7, at + 1
    return value | byte << shift, at + 1
