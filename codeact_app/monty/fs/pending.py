"""What a script would have changed, had its writes not been held aside."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path
from posixpath import join

from codeact_app.monty.fs import safe_files
from codeact_app.monty.fs.files import Files
from codeact_app.monty.fs.overlay import Node
from codeact_app.monty.supervision import PreviewChange

MAX_FILE_BYTES = 4 * 1024 * 1024
MAX_TOTAL_BYTES = 32 * 1024 * 1024


def pending_changes(files: Files) -> list[PreviewChange]:
    """In path order. A file is left out only if all of it was compared, and found the same."""
    changes = []
    room = MAX_TOTAL_BYTES
    for mount in (mount for mount in files.mounts if mount.mode == "read-write"):
        overlay = files.overlays[mount.mount_path]
        for relative, after in sorted(overlay.differences().items()):
            before = _on_host(overlay.root, relative)
            path = join(mount.mount_path, relative)
            for change in _compare(overlay.root, path, before, after, max(0, min(room, MAX_FILE_BYTES))):
                changes.append(change)
                room -= len(change.before or b"") + len(change.after or b"")
    return sorted(changes, key=lambda change: change.path)


def _compare(root: Path, path: str, old: Node | None, new: Node | None, cap: int) -> Iterator[PreviewChange]:
    folder_before, folder_after = (b"" if node and node.is_folder else None for node in (old, new))
    if folder_before != folder_after:
        yield PreviewChange(path, folder_before, folder_after, is_folder=True)
    (before, size_before), (after, size_after) = _start_of(root, old, cap), _start_of(root, new, cap)
    whole = all(
        part is None or len(part) == size for part, size in ((before, size_before), (after, size_after))
    )
    if before != after or not whole:
        yield PreviewChange(path, before, after, not whole, size_before=size_before, size_after=size_after)


def _on_host(root: Path, relative: str) -> Node | None:
    try:
        mode = safe_files.inspect(root, relative)[-1].st_mode
    except FileNotFoundError:
        return None
    except OSError:  # Something is there, though it cannot be read.
        mode = stat.S_IFREG
    return Node(is_folder=stat.S_ISDIR(mode), origin=relative)


def _start_of(root: Path, node: Node | None, cap: int) -> tuple[bytes | None, int | None]:
    """A file's first bytes and its whole size, which is None if it cannot be read."""
    if node is None or node.is_folder:
        return None, None
    if node.origin is None:
        return bytes((node.data or b"")[:cap]), len(node.data or b"")
    try:
        with safe_files.open_regular(root, node.origin) as file:
            return file.read(cap), os.fstat(file.fileno()).st_size
    except OSError:
        return b"", None
