from typing import Any

from codeact_app.monty.compat.sandbox.files import MemoryFile, text_in_memory


class StringIO(MemoryFile):
    def __init__(self, initial_value: str | None = "", newline: str | None = "\n") -> None:
        self.newline = newline
        MemoryFile.__init__(self, "", text_in_memory("", newline)[1])
        self.write(initial_value or "")
        self.seek(0)

    def write(self, data: str) -> int:
        if isinstance(data, str) and self.newline not in ("", "\n"):
            MemoryFile.write(self, text_in_memory(data, self.newline)[0].replace("\n", self.newline or "\n"))
            return len(data)
        return MemoryFile.write(self, data)


class BytesIO(MemoryFile):
    def __init__(self, initial_bytes: bytes = b"") -> None:
        MemoryFile.__init__(self, initial_bytes, (b"\n",))


def TextIOWrapper(
    buffer: Any, encoding: str = "utf-8", errors: str = "strict", newline: str | None = None
) -> Any:
    """For reading."""
    file: Any = MemoryFile(*text_in_memory(buffer.read().decode(encoding, errors), newline))
    file.write = buffer.write  # Which refuses text, so that none is silently lost.
    return file
