"""Measures a large reply while its worker is still writing it.

Monty's client builds about 150 bytes for each value in a reply, of which a few bytes were sent, and has no
setting to limit that. So the reply is first read from the worker's memory, as plain Protocol Buffers.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from codeact_app.monty.execution.limits import LimitExceeded
from codeact_app.monty.pacing import give_way, off_the_loop

MAX_VALUES = 1_000_000
# A container spends 1 to 10 bytes on each member. One that holds a single list many times has few values.
_MAX_CONTAINER_BYTES = 6_000_000
_LONGEST_SCALAR_BYTES = 40
_TOO_MANY = (
    f"MemoryError: more than {MAX_VALUES:,} values, keys included, cannot leave the sandbox at once. "
    "Pass on fewer at a time, or write them to a file."
)

# Monty's format. For a call, a call of the system and a script's end: the field that holds the values.
_VALUES_FIELD = {2: 7, 3: 50, 6: 2}
_COUNT_FIELD = 1
_TEXT_FIELDS = (8, 9)
_FIXED_BYTES = {1: 8, 5: 4}  # By wire type.
_STANDARD_OUTPUT = 1


class UnreadReply:
    """The answer to one request."""

    def __init__(self, worker_pid: int) -> None:
        self._process = Path(f"/proc/{worker_pid}")
        self._measured = False

    async def refuse_if_too_many(self) -> None:
        """Call before each read, since the worker can be seen to write only while the pipe is full."""
        # The worker may have ended midway, and some systems let no process look into another.
        with suppress(OSError, LookupError):
            if not self._measured and (place := self._large_write()):
                self._measured = True
                if await off_the_loop(self._holds_too_many, *place):
                    raise LimitExceeded(_TOO_MANY)

    def _large_write(self) -> tuple[int, int] | None:
        """Its address and length."""
        for thread in (self._process / "task").iterdir():
            match [int(word, 16) for word in (thread / "syscall").read_text().split()[1:4]]:
                case [descriptor, address, length] if descriptor == _STANDARD_OUTPUT and length > MAX_VALUES:
                    return address, length
        return None

    def _holds_too_many(self, address: int, length: int) -> bool:
        with open(self._process / "mem", "rb", buffering=0) as memory:
            if not (wanted := _VALUES_FIELD.get(os.pread(memory.fileno(), 1, address)[0] >> 3)):
                return False
            reply = memoryview(os.pread(memory.fileno(), length, address))
        size, start = _integer(reply, 1)
        return any(_are_too_many(body) for field, body in _fields(reply[start:][:size]) if field == wanted)


def _are_too_many(values: memoryview) -> bool:
    room = _MAX_CONTAINER_BYTES
    for field, body in _fields(values):
        if field == _COUNT_FIELD:
            if _integer(body, 0)[0] > MAX_VALUES:
                return True
        elif len(values) <= _MAX_CONTAINER_BYTES or room < 0:
            break
        elif len(body) > _LONGEST_SCALAR_BYTES and body[0] >> 3 not in _TEXT_FIELDS:
            room -= len(body)
        give_way()
    return room < 0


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
