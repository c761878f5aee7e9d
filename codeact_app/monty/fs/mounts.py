"""Host folders as the sandbox sees them."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Literal, NamedTuple, get_args

from codeact_app.monty.errors import UnsafeFile

MountMode = Literal["read-only", "read-write", "overlay"]
WORKSPACE_PATH = "/input"


class FileMount(NamedTuple):
    host_path: str | Path
    mount_path: str
    mode: MountMode = "overlay"
    write_bytes_limit: int | None = None


@dataclass(frozen=True, slots=True)
class Place:
    mount: FileMount
    relative: str
    path: PurePosixPath

    @property
    def root(self) -> Path:
        return Path(self.mount.host_path)

    def is_through_a_link(self) -> bool:
        return self.link_target() != self.relative

    def link_target(self) -> str:
        """Reads may follow links that stay within the mount. Raises `UnsafeFile` for one that leaves it."""
        target = Path(os.path.realpath(self.root / self.relative))
        if not target.is_relative_to(self.root):
            raise UnsafeFile(f"{self.path} is a link")
        return target.relative_to(self.root).as_posix()


FileMountInput = str | Path | tuple[str | Path, str] | FileMount
FileMountsInput = FileMountInput | Sequence[FileMountInput]


def normalise_mounts(given: FileMountsInput | None) -> list[FileMount]:
    """One or several mounts in any accepted form. A tuple of two paths is one mount."""
    if given is None:
        return []
    single = isinstance(given, str | os.PathLike | FileMount) or _is_pair(given)
    items: Any = [given] if single else given
    return [_normalise(item) for item in items]


def normalise_mount_path(path: str | Path) -> str:
    text = os.fspath(path).strip().replace("\\", "/")
    parts = [part for part in text.split("/") if part not in ("", ".")]
    if not parts or ".." in parts or "\0" in text:
        raise ValueError(f"A mount path must name a folder below /, without '..'; got {text!r}.")
    return "/" + "/".join(parts)


def existing_folder(path: str | Path) -> Path:
    folder = Path(os.path.realpath(os.path.expanduser(path)))
    if not os.fspath(path) or not folder.is_dir():
        raise ValueError(f"Cannot mount {os.fspath(path)!r}: it is not an existing folder.")
    return folder


def holding_mount(mount_paths: Iterable[str], path: str) -> str | None:
    """The innermost of these mounts that holds a path. All are sandbox paths."""
    folder = f"{posixpath.normpath(path)}/"
    return max((mount for mount in mount_paths if folder.startswith(f"{mount}/")), key=len, default=None)


def locate(mounts: Iterable[FileMount], path: str) -> tuple[FileMount, str] | None:
    """The mount that holds a sandbox path, and the path relative to it."""
    by_path = {mount.mount_path: mount for mount in mounts}
    holder = holding_mount(by_path, path)
    return None if holder is None else (by_path[holder], posixpath.normpath(path)[len(holder) + 1 :])


def _is_pair(value: object) -> bool:
    return (
        isinstance(value, tuple)
        and len(value) == 2
        and isinstance(value[0], str | os.PathLike)
        and isinstance(value[1], str)
    )


def _normalise(item: Any) -> FileMount:
    if isinstance(item, str | os.PathLike):
        item = FileMount(os.fspath(item), os.fspath(item))
    elif _is_pair(item):
        item = FileMount(*item)
    elif not isinstance(item, FileMount):
        raise TypeError(f"A mount is a path, a (host_path, mount_path) pair or a FileMount; got {item!r}.")
    if item.mode not in get_args(MountMode):
        raise ValueError(f"A mount's mode is one of {', '.join(get_args(MountMode))}; got {item.mode!r}.")
    limit = item.write_bytes_limit
    if limit is not None and (type(limit) is not int or limit < 0):
        raise ValueError(f"write_bytes_limit must be a whole number from 0, or None; got {limit!r}.")
    return FileMount(existing_folder(item.host_path), normalise_mount_path(item.mount_path), item.mode, limit)
