"""Monty's file operations, answered from an overlay."""

import errno
import os
from pathlib import PurePosixPath
from typing import Any

from pydantic_monty import AbstractOS, MontyFileHandle, StatResult
from pydantic_monty.os_access import path_from_arg

from codeact_app.monty.errors import UnsafeFile
from codeact_app.monty.fs.overlay import Node, Overlay, os_error

Target = PurePosixPath | MontyFileHandle


class OverlayOS(AbstractOS):
    def __init__(self, overlay: Overlay) -> None:
        self.overlay = overlay

    def _peek(self, path: PurePosixPath) -> Node | None:
        try:
            return self.overlay.find(path)
        except OSError:
            return None

    def path_exists(self, path: PurePosixPath) -> bool:
        return self._peek(path) is not None

    def path_is_file(self, path: PurePosixPath) -> bool:
        return (node := self._peek(path)) is not None and not node.is_folder

    def path_is_dir(self, path: PurePosixPath) -> bool:
        return (node := self._peek(path)) is not None and node.is_folder

    def path_is_symlink(self, path: PurePosixPath) -> bool:
        try:
            self.overlay.find(path)
        except OSError as error:
            return isinstance(error, UnsafeFile) and self.path_is_dir(path.parent)
        return False

    def path_open(self, path: PurePosixPath, mode: str) -> MontyFileHandle:
        handle = MontyFileHandle(str(path), mode)
        if handle.writable:
            self.overlay.write(path, b"", offset=None, truncate="w" in mode)
        else:
            self.overlay.file(path)
        return handle

    def path_read_bytes(self, path: Target) -> bytes:
        return self.overlay.content(self.overlay.file(path_from_arg(path)))

    def path_read_text(self, path: Target) -> str:
        raise NotImplementedError  # The caller reads bytes and decodes them, as for any mount.

    def path_write_bytes(self, path: Target, data: bytes) -> int:
        self.overlay.write(path_from_arg(path), data, offset=0, truncate=True)
        return len(data)

    def path_write_text(self, path: Target, data: str) -> int:
        self.path_write_bytes(path, data.encode())
        return len(data)

    def path_append_bytes(self, path: Target, data: bytes) -> int:
        self.overlay.write(path_from_arg(path), data, offset=None)
        return len(data)

    def path_append_text(self, path: Target, data: str) -> int:
        self.path_append_bytes(path, data.encode())
        return len(data)

    def path_write_bytes_at(self, path: Target, offset: int, data: bytes) -> int:
        if data:
            self.overlay.write(path_from_arg(path), data, offset=offset)
        return len(data)

    def path_mkdir(self, path: PurePosixPath, parents: bool, exist_ok: bool) -> None:
        self.overlay.make_folder(path, parents=parents, exist_ok=exist_ok)

    def path_unlink(self, path: PurePosixPath) -> None:
        self.overlay.remove(path, is_folder=False)

    def path_rmdir(self, path: PurePosixPath) -> None:
        self.overlay.remove(path, is_folder=True)

    def path_rename(self, path: PurePosixPath, target: PurePosixPath) -> None:
        self.overlay.rename(path, target)

    def path_iterdir(self, path: PurePosixPath) -> list[PurePosixPath]:
        folder = self.overlay.find(path)
        if not folder.is_folder:
            raise os_error(errno.ENOTDIR, path)
        return [path / name for name in self.overlay.names(folder)]

    def path_stat(self, path: PurePosixPath) -> StatResult:
        node = self.overlay.find(path)
        if node.is_folder:
            return StatResult.dir_stat(mtime=node.modified)
        on_host = node.origin and os.lstat(self.overlay.root / node.origin)
        return StatResult.file_stat(
            on_host.st_size if on_host else len(node.data or b""), mtime=node.modified
        )

    def path_resolve(self, path: PurePosixPath) -> Any:
        return path

    path_absolute = path_resolve

    def getenv(self, key: str, default: str | None = None) -> str | None:
        raise NotImplementedError

    def get_environ(self) -> dict[str, str]:
        raise NotImplementedError
