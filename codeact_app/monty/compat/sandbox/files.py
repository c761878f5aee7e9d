"""Text files in a named encoding, and files in memory."""

import os
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host, replaces_montys


class File:
    """What all files have, given `readline` or `write`."""

    closed = False

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *error: Any) -> None:
        self.close()

    def __iter__(self) -> Any:
        return self

    def __next__(self: Any) -> Any:
        if not (line := self.readline()):
            raise StopIteration
        return line

    def readlines(self) -> list[Any]:
        return list(self)

    def writelines(self: Any, lines: Any) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        self.check_open()

    def close(self) -> None:
        self.closed = True

    def check_open(self) -> None:
        if self.closed:
            raise ValueError("I/O operation on closed file.")


class MemoryFile(File):
    def __init__(self, content: Any, line_ends: tuple[Any, ...]) -> None:
        self.empty = content[:0]
        self.parts = [content]  # Joined only when read, so that many writes stay cheap.
        self.size = len(content)
        self.position = 0
        self.line_ends = line_ends
        self.lines: list[Any] = []  # Those from `position` on, last first, once one has been asked for.

    def getvalue(self) -> Any:
        self.check_open()
        if len(self.parts) > 1:
            self.parts = [self.empty.join(self.parts)]
        return self.parts[0]

    def read(self, size: int | None = -1) -> Any:
        end = None if size is None or size < 0 else self.position + size
        data = self.getvalue()[self.position : end]
        self.seek(self.position + len(data))
        return data

    def readline(self) -> Any:
        self.check_open()
        if not self.lines:
            self.lines = _split(self.getvalue()[self.position :], self.line_ends)[::-1]
        line = self.lines.pop() if self.lines else self.empty
        self.position += len(line)
        return line

    def write(self, data: Any) -> int:
        self.check_open()
        if not isinstance(data, type(self.empty)):
            raise TypeError(f"{type(self.empty).__name__} argument expected, got {type(data).__name__!r}")
        end = self.position + len(data)
        if self.position == self.size:
            self.parts.append(data)
        elif data:
            old = self.getvalue().ljust(self.position, "\0" if isinstance(data, str) else b"\0")
            self.parts = [old[: self.position], data, old[end:]]
        self.size = max(self.size, end) if data else self.size
        self.seek(end)
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        self.lines = []
        return self.position

    def tell(self) -> int:
        return self.position

    def truncate(self, size: int | None = None) -> int:
        size = self.position if size is None else size
        self.parts, self.lines = [self.getvalue()[:size]], []
        self.size = len(self.parts[0])
        return size


def _split(data: Any, line_ends: tuple[Any, ...]) -> list[Any]:
    """The lines with their ends. With two ends, `\\r\\n` is one."""
    end = line_ends[0]
    *whole, rest = data.split(end)
    lines = [line + end for line in whole] + [rest] * bool(rest)
    if len(line_ends) == 1 or "\r" not in data:
        return lines
    found: list[Any] = []
    for line in lines:
        parts = _split(line, ("\r",))
        found += [*parts[:-2], "".join(parts[-2:])] if line.endswith("\r\n") else parts
    return found


def text_in_memory(text: str, newline: str | None) -> tuple[str, tuple[str, ...]]:
    """The content and line ends of a `MemoryFile` that reads as `open(newline=...)` does."""
    if newline is None:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text, ("\n", "\r") if newline == "" else (newline or "\n",)


class _EncodedFile(File):
    def __init__(self, file: Any, encoding: str, errors: str, newline: str | None, is_new: bool) -> None:
        self.file, self.encoding, self.errors, self.newline, self.is_new = (
            file,
            encoding,
            errors,
            newline,
            is_new,
        )

    def write(self, text: str) -> int:
        self.check_open()
        ended = text.replace("\n", self.newline or "\n")
        self.file.write(host("encode", ended, self.encoding, self.errors, self.is_new))
        self.is_new = False
        return len(text)


@replaces_montys
def open_(
    file: Any,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
) -> Any:
    if "x" in mode:
        if os.path.exists(file):
            raise FileExistsError(f"[Errno 17] File exists: {str(file)!r}")
        mode = mode.replace("x", "w")
    codec = host("codec_name", encoding or "utf-8")
    if "b" in mode or (codec == "utf-8" and errors is None):
        return open(file, mode, encoding=encoding and codec, newline=newline)
    is_new = "a" not in mode or not (os.path.exists(file) and os.path.getsize(file))
    binary = open(file, mode.replace("t", "") + "b")
    opened: Any
    if "r" in mode:
        opened = MemoryFile(
            *text_in_memory(host("decode", binary.read(), codec, errors or "strict"), newline)
        )
    else:
        opened = _EncodedFile(binary, codec, errors or "strict", newline, is_new)
    opened.name, opened.mode, opened.encoding = str(file), mode, encoding
    return opened
