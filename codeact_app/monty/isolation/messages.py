"""What the host and a helper send each other over their socket: pickles, and open files as descriptors.

A helper may have been taken over by a file that it read, so its replies can name only plain types.
"""

import io
import os
import pickle
import socket
from typing import IO, Any

from codeact_app.monty.pacing import give_way

MAX_REPLY_BYTES = 64 * 1024 * 1024
_ENVELOPE_BYTES = 100
MAX_FILES = 200  # Linux passes up to 253 descriptors in one message.
_PLAIN_TYPES = {
    ("builtins", "complex"),
    ("decimal", "Decimal"),
    *(("datetime", name) for name in ("date", "datetime", "time", "timedelta", "timezone")),
}


class ReplyTooLarge(Exception):
    pass


def send_request(channel: socket.socket, request: Any) -> None:
    files: list[int] = []

    class Pickler(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            if not isinstance(value, io.IOBase) or isinstance(value, io.BytesIO | io.StringIO):
                return NotImplemented
            value.flush()
            files.append(value.fileno())
            return _handed_file, (len(files) - 1, "r+b" if value.writable() else "rb")

    pieces = _Pieces()
    Pickler(pieces, protocol=5).dump(request)
    if len(files) > MAX_FILES:
        raise ValueError(f"A helper takes up to {MAX_FILES} files at once.")
    socket.send_fds(channel, [b"!"], files)
    for piece in pieces:
        channel.sendall(piece)


class _Pieces(list[bytes]):
    """A pickle's frames. Writing through Python code also lets other threads run between them."""

    def write(self, piece: bytes) -> None:
        self.append(piece)


_descriptors: list[int] = []  # In a helper: those of the current request.


def _handed_file(position: int, mode: str) -> IO[Any]:
    os.lseek(_descriptors[position], 0, os.SEEK_SET)
    return open(_descriptors[position], mode, closefd=False)


def await_request(channel: socket.socket) -> bool:
    """False once the host has gone. `pickle.load` then reads the request itself."""
    mark, _descriptors[:], *_ = socket.recv_fds(channel, 1, MAX_FILES)
    return bool(mark)


def close_handed_files() -> None:
    while _descriptors:
        os.close(_descriptors.pop())


def pack_value(value: Any) -> bytes:
    packed = pickle.dumps(value, protocol=5)
    if len(packed) > MAX_REPLY_BYTES:
        raise ReplyTooLarge
    return packed


def read_reply(channel: socket.socket) -> Any:
    """Its kind and its content. A value is still packed, and takes a tenth of the memory that it will."""
    with channel.makefile("rb") as stream:
        return _PlainUnpickler(_Capped(stream)).load()


def unpack_value(packed: bytes) -> Any:
    """Reads a frame at a time, so that other threads run while a large one is rebuilt."""
    return _PlainUnpickler(_Capped(io.BytesIO(packed))).load()


class _Capped:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._room = MAX_REPLY_BYTES + _ENVELOPE_BYTES

    def read(self, size: int) -> bytes:
        give_way()
        self._room -= size
        if self._room < 0:
            raise ReplyTooLarge
        return self._stream.read(size)

    def readline(self) -> bytes:
        raise pickle.UnpicklingError("A reply in an old pickle protocol.")


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _PLAIN_TYPES:
            raise pickle.UnpicklingError(f"A helper returns only plain values, not {module}.{name}.")
        return super().find_class(module, name)
