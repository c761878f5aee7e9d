"""Host access to folders that untrusted code can write: no link is followed below the root."""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from codeact_app.monty.errors import UnsafeFile

# With these, each step is opened relative to the last, so no swap can redirect it. Windows has
# only the checks before and after.
_BY_DESCRIPTOR = os.open in os.supports_dir_fd
_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
_NO_WAIT = getattr(os, "O_NONBLOCK", 0)  # Opening a named pipe would otherwise block.


def is_link(info: os.stat_result) -> bool:
    """A symbolic link, or a Windows junction or other reparse point."""
    reparse_point = getattr(info, "st_file_attributes", 0) & stat.FILE_ATTRIBUTE_REPARSE_POINT
    return stat.S_ISLNK(info.st_mode) or bool(reparse_point)


def inspect(root: Path, relative: str) -> list[os.stat_result]:
    """The status of each level of a path. Raises `UnsafeFile` at a link, or `FileNotFoundError`."""
    return _inspect(root, _parts(relative))


@contextmanager
def open_regular(root: Path, relative: str) -> Iterator[BinaryIO]:
    """Open a real regular file under `root`. Raises `UnsafeFile` or `FileNotFoundError`."""
    parts = _parts(relative)
    before = _inspect(root, parts)
    if not before or not stat.S_ISREG(before[-1].st_mode):
        raise UnsafeFile(f"{relative} is not a regular file")
    with _folder(root, parts[:-1]) as (folder, prefix):
        descriptor = _open(prefix / parts[-1], os.O_RDONLY | _NO_WAIT, folder)
    try:
        opened = os.fstat(descriptor)
        unchanged = all(map(os.path.samestat, [opened, *before], [before[-1], *_inspect(root, parts)]))
        if not unchanged or not stat.S_ISREG(opened.st_mode):
            raise UnsafeFile(f"{relative} changed while it was being opened")
        with open(descriptor, "rb", closefd=False) as file:
            yield file
    finally:
        os.close(descriptor)


def regular_files(root: Path, relative: str = "") -> Iterator[str]:
    """The real regular files at or under a path, relative to `root`, in path order."""
    return (path for path, is_folder in entries(root, relative) if not is_folder)


def entries(root: Path, relative: str = "") -> Iterator[tuple[str, bool]]:
    """The same with folders too. Each path comes with whether it is one."""
    waiting = [_parts(relative)]
    while waiting:
        parts = waiting.pop()
        try:
            mode = _inspect(root, parts)[-1].st_mode if parts else stat.S_IFDIR
            names = os.listdir(Path(root, *parts)) if stat.S_ISDIR(mode) else []
        except OSError:  # A link, or gone.
            continue
        if stat.S_ISREG(mode) or stat.S_ISDIR(mode):
            yield "/".join(parts), stat.S_ISDIR(mode)
        waiting.extend((*parts, name) for name in sorted(names, reverse=True))


def mode_of(file: BinaryIO) -> int:
    """An open file's permission bits."""
    return os.fstat(file.fileno()).st_mode & 0o777


def replace_regular(root: Path, relative: str, source: BinaryIO, mode: int | None = None) -> None:
    """Write a file atomically, making missing folders. Raises `UnsafeFile` for a link at any level.

    Without a `mode`, a file that exists keeps its own.
    """
    parts = _parts(relative)
    if not parts:
        raise UnsafeFile("A file name is needed")
    with _folder(root, parts[:-1], create=True) as (folder, prefix):
        existing = None
        with suppress(FileNotFoundError):
            existing = os.lstat(prefix / parts[-1], dir_fd=folder)
        if existing and (is_link(existing) or not stat.S_ISREG(existing.st_mode)):
            raise UnsafeFile(f"{relative} is not a regular file")
        if existing and mode is None:
            mode = existing.st_mode
        scratch = prefix / f".{secrets.token_hex(8)}.part"
        descriptor = _open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, folder)
        try:
            with open(descriptor, "wb") as file:
                if mode is not None and _BY_DESCRIPTOR:
                    os.fchmod(descriptor, mode & 0o777)
                shutil.copyfileobj(source, file)
            os.replace(scratch, prefix / parts[-1], src_dir_fd=folder, dst_dir_fd=folder)
        except BaseException:
            os.unlink(scratch, dir_fd=folder)
            raise


def _parts(relative: str) -> tuple[str, ...]:
    parts = tuple(part for part in relative.split("/") if part not in ("", "."))
    hides_a_path = any(os.path.basename(part) != part for part in parts)  # By a Windows drive or separator.
    if relative.startswith("/") or "\0" in relative or ".." in parts or hides_a_path:
        raise UnsafeFile(f"{relative!r} is not a path inside the folder")
    return parts


def _inspect(root: Path, parts: tuple[str, ...]) -> list[os.stat_result]:
    levels = []
    path = os.fspath(root)
    for part in parts:
        path = os.path.join(path, part)
        try:
            levels.append(os.lstat(path))
        except NotADirectoryError:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), "/".join(parts)) from None
        if is_link(levels[-1]):
            raise UnsafeFile(f"{part} is a link")
    return levels


def _open(path: Path, flags: int, folder: int | None) -> int:
    try:
        return os.open(path, flags | _NO_FOLLOW, 0o666, dir_fd=folder)
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENOTDIR, errno.EMLINK, errno.ENXIO):
            raise UnsafeFile(f"{path.name} is a link or a special file") from None
        raise


@contextmanager
def _folder(root: Path, parts: tuple[str, ...], *, create: bool = False) -> Iterator[tuple[int | None, Path]]:
    """A folder as `dir_fd` and the prefix for names in it."""
    if not _BY_DESCRIPTOR:
        for depth in range(1, len(parts) + 1):
            if create:
                with suppress(FileExistsError):
                    os.mkdir(Path(root, *parts[:depth]))
            _inspect(root, parts[:depth])
        yield None, Path(root, *parts)
        return
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for part in parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=folder)
            parent, folder = folder, _open(Path(part), os.O_RDONLY | os.O_DIRECTORY, folder)
            os.close(parent)
        yield folder, Path()
    finally:
        os.close(folder)
