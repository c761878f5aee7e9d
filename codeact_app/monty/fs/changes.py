"""Which host files one execution changed, learnt from its own operations rather than from a walk."""

import os
import stat
from pathlib import Path
from posixpath import join

from codeact_app.monty.fs import safe_files
from codeact_app.monty.fs.mounts import FileMount
from codeact_app.monty.supervision import FileChange

Signature = tuple[int, int, int] | None


class ChangeLog:
    """Is told of attempts, before they happen, and works out which of them had an effect."""

    def __init__(self) -> None:
        self._before: dict[tuple[FileMount, str], Signature] = {}
        self._written: set[tuple[FileMount, str]] = set()
        self._was_folder: dict[tuple[FileMount, str], bool] = {}

    def touching(self, mount: FileMount, relative: str) -> None:
        if (mount, relative) not in self._before:
            self._before[mount, relative] = _signature(mount, relative)

    def writing(self, mount: FileMount, relative: str) -> None:
        # File times are too coarse to show a quick rewrite of the same size.
        self.touching(mount, relative)
        if (mount, relative) not in self._written and os.access(Path(mount.host_path, relative), os.W_OK):
            self._written.add((mount, relative))

    def touching_folder(self, mount: FileMount, relative: str) -> None:
        """Its parents too, which `mkdir` may make on the way."""
        while relative and (mount, relative) not in self._was_folder:
            self._was_folder[mount, relative] = _is_folder(mount, relative)
            relative = relative.rpartition("/")[0]

    def renaming(self, mount: FileMount, source: str, target: str) -> None:
        for relative, is_folder in safe_files.entries(Path(mount.host_path), source):
            touch = self.touching_folder if is_folder else self.touching
            touch(mount, relative)
            touch(mount, target + relative[len(source) :])

    def folder_changes(self) -> tuple[FileChange, ...]:
        changes = [
            FileChange(join(mount.mount_path, relative), deleted=was_folder)
            for (mount, relative), was_folder in self._was_folder.items()
            if _is_folder(mount, relative) != was_folder
        ]
        return tuple(sorted(changes, key=lambda change: change.path))

    def changes(self) -> tuple[FileChange, ...]:
        changes = []
        for key, before in self._before.items():
            after = _signature(*key)
            if after != before or (after and key in self._written):
                changes.append(FileChange(join(key[0].mount_path, key[1]), deleted=after is None))
        return tuple(sorted(changes, key=lambda change: change.path))


def _is_folder(mount: FileMount, relative: str) -> bool:
    return os.path.isdir(Path(mount.host_path, relative))


def _signature(mount: FileMount, relative: str) -> Signature:
    try:
        levels = safe_files.inspect(Path(mount.host_path), relative)
    except OSError:
        return None
    if not levels or not stat.S_ISREG(levels[-1].st_mode):
        return None
    return levels[-1].st_ino, levels[-1].st_size, levels[-1].st_mtime_ns
