"""What the model is told about an execution."""

import mimetypes
import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import BinaryIO

from agent_framework import Content

from codeact_app.monty.supervision import FileChange, ScriptError

MAX_OUTPUT_CHARS = 8192
MAX_VALUE_CHARS = 32_768
MAX_ERROR_CHARS = 4096
MAX_FILES = 20
MAX_FILE_BYTES = 5 * 1024 * 1024
MAX_TOTAL_BYTES = 20 * 1024 * 1024
_MAX_NAMED = 10


class Output:
    """Printed text, kept up to the cap."""

    def __init__(self) -> None:
        self.kept = ""  # One character more than the cap shows that some was cut.

    def add(self, text: str) -> None:
        self.kept += text[: MAX_OUTPUT_CHARS + 1 - len(self.kept)]

    def __str__(self) -> str:
        if len(self.kept) > MAX_OUTPUT_CHARS:
            return f"{self.kept[:MAX_OUTPUT_CHARS]}\n[stdout truncated]"
        return self.kept


def shorten(text: str) -> str:
    return text if len(text) <= MAX_ERROR_CHARS else f"{text[:MAX_ERROR_CHARS]} [truncated]"


def describe_error(error: ScriptError) -> str:
    return f"Error on line {error.line}: {error.message}" if error.line else f"Error: {error.message}"


def list_some(items: list[str]) -> str:
    more = f"; and {len(items) - _MAX_NAMED:,} more" if len(items) > _MAX_NAMED else ""
    return shorten("; ".join(items[:_MAX_NAMED])) + more


def attachments(
    changes: Iterable[FileChange], open_file: Callable[[str], AbstractContextManager[BinaryIO]]
) -> list[Content]:
    """The written files that fit the budget, in order, then one summary of those that were left out."""
    files: list[Content] = []
    omitted = []
    room = MAX_TOTAL_BYTES
    for path in (change.path for change in changes if not change.deleted):
        if len(files) == MAX_FILES:
            omitted.append(f"{path} (over the count)")
            continue
        most = min(room, MAX_FILE_BYTES)
        try:
            with open_file(path) as file:
                # The file may grow after it is measured.
                data = file.read(most + 1) if os.fstat(file.fileno()).st_size <= most else None
        except OSError:
            omitted.append(f"{path} (no longer a regular file that can be read)")
            continue
        if data is None or len(data) > most:
            omitted.append(f"{path} (too large)")
            continue
        room -= len(data)
        files.append(Content.from_data(data, _media_type(path), additional_properties={"path": path}))
    if omitted:
        files.append(
            Content.from_text(
                f"Files written but omitted from this result ({len(omitted):,}): {list_some(omitted)}. "
                f"The limits are {MAX_FILES} files, {MAX_FILE_BYTES >> 20} MiB each and "
                f"{MAX_TOTAL_BYTES >> 20} MiB in all. The files themselves stay."
            )
        )
    return files


def _media_type(path: str) -> str:
    media_type, compression = mimetypes.guess_type(path)
    return media_type if media_type and not compression else "application/octet-stream"
