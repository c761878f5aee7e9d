"""The files behind a tool call's paths. They pass the same review, limits and capture as a script's own."""

import asyncio
import errno
import os
import tempfile
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import BinaryIO

from pydantic_monty import ExternalSettledResult

from codeact_app.monty.fs import safe_files
from codeact_app.monty.fs.files import Files, file_failure
from codeact_app.monty.fs.mounts import Place
from codeact_app.monty.fs.overlay import MAX_FILE_BYTES, os_error
from codeact_app.monty.schema.paths import OutputPath, SandboxPath
from codeact_app.monty.script_exceptions import failure
from codeact_app.monty.supervision import FileAccess

MAX_PATHS = 100  # Each is an open descriptor.


class Loan:
    """One call's paths: reviewed before it, opened for it, and saved after it.

    A running tool cannot be paused, so whatever may need a person is asked before it starts.
    """

    def __init__(self, files: Files, paths: Sequence[SandboxPath], line: int | None) -> None:
        self._files = files
        self._paths = paths
        self._line = line

    async def review(self) -> ExternalSettledResult | list[FileAccess]:
        """An error for the script, or the accesses that are held. With neither, the call may go on."""
        if len(self._paths) > MAX_PATHS:
            return failure(TypeError, f"One call takes up to {MAX_PATHS} paths.")
        held: list[FileAccess] = []
        for path in self._paths:
            operation = "write" if isinstance(path, OutputPath) else "read"
            try:
                place = self._place(path)
                if operation == "write":
                    self._check_writable(place)
            except (OSError, ValueError) as error:
                return file_failure(error, path)
            access = FileAccess(str(place.path), place.mount.mount_path, operation, 0, self._line)  # type: ignore[arg-type]
            if not isinstance(verdict := await self._files.review([access]), list):
                return verdict
            held += verdict
        return held

    def open(self) -> ExternalSettledResult | None:
        """Returns an error for the script if a file cannot be opened."""
        for path in self._paths:
            try:
                path.lent = _scratch() if isinstance(path, OutputPath) else self._content(self._place(path))
            except (OSError, ValueError) as error:
                return file_failure(error, path)
            path.legacy_encoding = self._files.reader.legacy_encoding
        return None

    async def save(self) -> ExternalSettledResult | None:
        """Puts what the tool wrote in its place, or returns an error for the script."""
        for path in self._paths:
            if isinstance(path, OutputPath):
                try:
                    if error := await self._write(path):
                        return error
                except OSError as raised:
                    return file_failure(raised, path)
        return None

    def close(self) -> None:
        for path in self._paths:
            if path.lent:
                path.lent.close()

    def _place(self, path: str) -> Place:
        if not (places := self._files.places("open", (PurePosixPath(path),))):
            raise os_error(errno.EACCES, path)
        return places[0]

    def _check_writable(self, place: Place) -> None:
        self._files.admit("write", [place], "open", ())
        if not place.relative:
            raise os_error(errno.EISDIR, place.path)
        if not self._files.exists(self._place(str(place.path.parent))):
            raise os_error(errno.ENOENT, place.path)

    def _content(self, place: Place) -> BinaryIO:
        if overlay := self._files.overlays.get(place.mount.mount_path):
            node = overlay.file(place.path)
            if node.origin is None:
                (copy := _scratch()).write(node.data or b"")
                copy.seek(0)
                return copy
            relative = node.origin
        elif os.path.isdir(place.root / place.relative):
            raise os_error(errno.EISDIR, place.path)
        else:
            relative = place.link_target()
        with safe_files.open_regular(place.root, relative) as file:
            return open(os.dup(file.fileno()), "rb")

    async def _write(self, path: OutputPath) -> ExternalSettledResult | None:
        """As the script's own `write_bytes` would, now that the size is known."""
        if path.file.seek(0, os.SEEK_END) > MAX_FILE_BYTES:
            raise OSError(f"{path} was not written: it would be over {MAX_FILE_BYTES:,} bytes")
        place = self._place(path)
        path.file.seek(0)
        data = await asyncio.to_thread(path.file.read)
        answer = await self._files.answer("Path.write_bytes", (place.path, data), {}, self._line)
        if isinstance(answer, list):  # Only if the supervisor has changed its mind since the review.
            raise os_error(errno.EACCES, path)
        if answer is None:
            path.file.seek(0)
            await asyncio.to_thread(safe_files.replace_regular, place.root, place.relative, path.file)
        return answer if answer and "exc_type" in answer else None


def _scratch() -> BinaryIO:
    return tempfile.TemporaryFile()
