"""A folder whose changes stay in memory.

Monty has an overlay of its own, but it can be neither saved with a paused script nor inspected
for a preview.
"""

import errno
import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from posixpath import join
from typing import Any

from codeact_app.monty.errors import UnsafeFile
from codeact_app.monty.fs import safe_files

MAX_FILE_BYTES = 100_000_000  # For one read, and for all that one overlay holds.
FOLDER_BYTES = 4096
_ENTRY_BYTES = 256


def os_error(code: int, path: object) -> OSError:
    return OSError(code, os.strerror(code), str(path))


def read_whole(root: Path, relative: str) -> bytes:
    with safe_files.open_regular(root, relative) as file:
        if os.fstat(file.fileno()).st_size > MAX_FILE_BYTES:
            raise MemoryError(f"{relative} is over the {MAX_FILE_BYTES:,} bytes that a script can read")
        return file.read()


@dataclass(slots=True)
class Node:
    """A file or folder. It shows what the host has at `origin`, unless `data` or `children` differ."""

    is_folder: bool
    origin: str | None = None
    data: bytearray | None = None
    children: dict[str, "Node | None"] = field(default_factory=dict)  # None hides the host's entry.
    modified: float = field(default_factory=time.time)


class Overlay:
    """Takes sandbox paths, and raises what a real file system would. Links are refused."""

    def __init__(self, root: Path, mount_path: str) -> None:
        self.root = root
        self._depth = len(PurePosixPath(mount_path).parts)
        self._top = Node(is_folder=True, origin="")
        self._held_bytes = 0

    def find(self, path: PurePosixPath, *, keep: bool = False) -> Node:
        """With `keep`, the nodes on the way stay in the tree, so that they can be changed."""
        node = self._top
        for name in path.parts[self._depth :]:
            if not node.is_folder:
                raise os_error(errno.ENOTDIR, path)
            child = self._child(node, name, path)
            if child is None:
                raise os_error(errno.ENOENT, path)
            if keep:
                node.children[name] = child
            node = child
        return node

    def names(self, folder: Node) -> list[str]:
        on_host = [] if folder.origin is None else os.listdir(self.root / folder.origin)
        return sorted(name for name in {*on_host, *folder.children} if folder.children.get(name, True))

    def content(self, file: Node) -> bytes:
        return bytes(file.data or b"") if file.origin is None else read_whole(self.root, file.origin)

    def file(self, path: PurePosixPath) -> Node:
        node = self.find(path)
        if node.is_folder:
            raise os_error(errno.EISDIR, path)
        return node

    def write(self, path: PurePosixPath, data: bytes, *, offset: int | None, truncate: bool = False) -> None:
        """Write at an offset, or at the end for None, creating the file if need be."""
        folder, existing = self._entry(path, errno.EISDIR)
        if existing and existing.is_folder:
            raise os_error(errno.EISDIR, path)
        held = existing.data if existing else None
        if truncate or existing is None:
            content = bytearray()
        else:
            content = bytearray(self.content(existing)) if held is None else held
        start = len(content) if offset is None else offset
        size = max(len(content), start + len(data))
        self._hold(size - len(held or b"") + (_ENTRY_BYTES if held is None else 0))
        content[start : start + len(data)] = data
        folder.children[path.name] = Node(is_folder=False, data=content)

    def make_folder(self, path: PurePosixPath, *, parents: bool, exist_ok: bool) -> None:
        for ancestor in reversed(path.parents[: len(path.parts) - self._depth] if parents else ()):
            self.make_folder(ancestor, parents=False, exist_ok=True)
        if len(path.parts) == self._depth and exist_ok:
            return
        folder, existing = self._entry(path, errno.EEXIST)
        if existing is None:
            self._hold(_ENTRY_BYTES)
            folder.children[path.name] = Node(is_folder=True)
        elif not (exist_ok and existing.is_folder):
            raise os_error(errno.EEXIST, path)

    def remove(self, path: PurePosixPath, *, is_folder: bool) -> None:
        folder, existing = self._entry(path, errno.EACCES)
        if existing is None:
            raise os_error(errno.ENOENT, path)
        self._discard(existing, path, is_folder=is_folder)
        folder.children[path.name] = None

    def rename(self, source: PurePosixPath, target: PurePosixPath) -> None:
        source_folder, moved = self._entry(source, errno.EACCES)
        target_folder, replaced = self._entry(target, errno.EACCES)
        if moved is None:
            raise os_error(errno.ENOENT, source)
        if source == target:
            return
        if target.is_relative_to(source):
            raise os_error(errno.EINVAL, source)
        if replaced:
            self._discard(replaced, target, is_folder=moved.is_folder)
        source_folder.children[source.name] = None
        target_folder.children[target.name] = moved

    def differences(self) -> dict[str, Node | None]:
        """Files and folders that may differ from the host's, by relative path; None for one now gone."""
        found: dict[str, Node | None] = {}
        waiting: list[tuple[str, Node | None, bool]] = [("", self._top, True)]
        while waiting:
            relative, node, parent_in_place = waiting.pop()
            in_place = parent_in_place and node is not None and node.origin == relative
            if parent_in_place and not in_place:
                found.update((path, None) for path, _ in safe_files.entries(self.root, relative))
            if node and node.is_folder:
                for name in node.children if in_place else self.names(node):
                    with suppress(UnsafeFile):
                        child = self._child(node, name, PurePosixPath(name))
                        waiting.append((join(relative, name), child, in_place))
            if node and not in_place:
                found[relative] = node
        return found

    def save(self) -> list[Any]:
        return [
            (path, node and (node.is_folder, node.origin, bytes(node.data or b""), node.modified))
            for path, node in self._changed_nodes()
        ]

    def restore(self, saved: list[Any]) -> None:
        folders = {"": self._top}
        for path, fields in saved:
            parent, _, name = path.rpartition("/")
            node = None
            if fields:
                is_folder, origin, data, modified = fields
                in_memory = origin is None and not is_folder
                node = Node(is_folder, origin, bytearray(data) if in_memory else None, {}, modified)
                folders[path] = node
                self._held_bytes += len(data) + (_ENTRY_BYTES if origin is None else 0)
            folders[parent].children[name] = node

    def _changed_nodes(self) -> Iterator[tuple[str, Node | None]]:
        waiting = [("", self._top)]
        while waiting:
            relative, folder = waiting.pop()
            for name, node in folder.children.items():
                yield join(relative, name), node
                if node and node.is_folder:
                    waiting.append((join(relative, name), node))

    def _child(self, folder: Node, name: str, path: PurePosixPath) -> Node | None:
        if name in folder.children or folder.origin is None:
            return folder.children.get(name)
        origin = join(folder.origin, name)
        try:
            info = os.lstat(self.root / origin)
        except FileNotFoundError:
            return None
        if safe_files.is_link(info) or not (stat.S_ISDIR(info.st_mode) or stat.S_ISREG(info.st_mode)):
            raise UnsafeFile(f"{path} is a link or a special file")
        return Node(stat.S_ISDIR(info.st_mode), origin, modified=info.st_mtime)

    def _entry(self, path: PurePosixPath, error_at_top: int) -> tuple[Node, Node | None]:
        if len(path.parts) == self._depth:
            raise os_error(error_at_top, path)
        try:
            folder = self.find(path.parent, keep=True)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise os_error(error.errno or errno.ENOENT, path) from None
        if not folder.is_folder:
            raise os_error(errno.ENOTDIR, path)
        return folder, self._child(folder, path.name, path)

    def _discard(self, node: Node, path: PurePosixPath, *, is_folder: bool) -> None:
        if node.is_folder != is_folder:
            raise os_error(errno.ENOTDIR if is_folder else errno.EISDIR, path)
        if is_folder and self.names(node):
            raise os_error(errno.ENOTEMPTY, path)
        self._held_bytes -= len(node.data or b"")

    def _hold(self, more_bytes: int) -> None:
        if self._held_bytes + more_bytes > MAX_FILE_BYTES:
            raise MemoryError(f"an overlay mount holds at most {MAX_FILE_BYTES:,} bytes of changes")
        self._held_bytes += more_bytes
