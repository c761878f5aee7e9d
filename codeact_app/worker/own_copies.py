"""A private copy of each file that a script writes in a shared mount.

Another run may change the real file before this script ends, so its artifact is made from the copy, which
receives this script's writes and no others.
"""

import asyncio
import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

from codeact_app.monty import FileAccess
from codeact_app.monty.fs import safe_files
from codeact_app.storage import folders
from codeact_app.worker.places import Place

_SMALL_BYTES = 64 * 1024  # Below this, handing work to a thread costs more than doing it.


class OwnCopies:
    """For one execution, from its start or last pause. The copies are files, so they outlast a crash."""

    def __init__(self, run_id: str, execution_id: str, roots: dict[str, Path]) -> None:
        self._folder = folders.run_folder(run_id) / "writing" / execution_id
        self._roots = roots
        self.written: set[str] = set()
        self.removed: set[str] = set()

    async def follow(self, access: FileAccess) -> None:
        """Call just before the real operation."""
        place = Place.of(access.path, self._roots)
        if not place.shared:
            return
        if access.moved_from:
            await asyncio.to_thread(self._move, Place.of(access.moved_from, self._roots), place)
        elif access.operation == "delete":
            if os.access((place.root / place.relative).parent, os.W_OK):
                self._remove(place)
        elif access.operation in ("write", "append") and _can_write(place):
            if access.size <= _SMALL_BYTES and (access.operation == "write" or place.path in self.written):
                self._write(place, access)
            else:
                await asyncio.to_thread(self._write, place, access)

    def copy_of(self, place: Place) -> Path | None:
        return copy if (copy := self._name(place)).exists() else None

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _write(self, place: Place, access: FileAccess) -> None:
        if place.path not in self.written:
            if access.operation == "append" and not access.content and (place.root / place.relative).exists():
                return  # Opening it changes nothing.
            self._begin(place, source=place if access.operation == "append" else None)
        with open(self._name(place), "wb" if access.operation == "write" else "r+b") as copy:
            end = copy.seek(0, os.SEEK_END)
            if access.offset is None or access.offset <= end:  # Monty refuses to write past the end.
                copy.seek(end if access.offset is None else access.offset)
                copy.write(access.content)

    def _move(self, source: Place, target: Place) -> None:
        if not _can_move(source.root / source.relative, target.root / target.relative):
            return
        for file in list(source.files()):
            moved = target._replace(relative=target.relative + file.relative[len(source.relative) :])
            self._begin(moved, source=None if file.path in self.written else file)
            if file.path in self.written:
                self._name(file).replace(self._name(moved))
            self._remove(file)

    def _begin(self, place: Place, source: Place | None) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with open(self._name(place), "wb") as copy:
            if source:
                with (
                    suppress(FileNotFoundError),
                    safe_files.open_regular(source.root, source.relative) as file,
                ):
                    shutil.copyfileobj(file, copy)
        self.written.add(place.path)
        self.removed.discard(place.path)

    def _remove(self, place: Place) -> None:
        self._name(place).unlink(missing_ok=True)
        self.written.discard(place.path)
        self.removed.add(place.path)

    def _name(self, place: Place) -> Path:
        return self._folder / hashlib.sha256(os.fsencode(place.path)).hexdigest()


def _can_write(place: Place) -> bool:
    real = place.root / place.relative
    if real.exists():
        return real.is_file() and os.access(real, os.W_OK)
    return real.parent.is_dir() and os.access(real.parent, os.W_OK)


def _can_move(source: Path, target: Path) -> bool:
    if target.is_relative_to(source) or not target.parent.is_dir():
        return False
    if target.exists() and (
        target.is_dir() != source.is_dir() or (target.is_dir() and any(target.iterdir()))
    ):
        return False
    return os.access(source.parent, os.W_OK) and os.access(target.parent, os.W_OK)
