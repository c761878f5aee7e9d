"""Which host folders a sandbox may see. Checked when a mount is saved, and again at each step of a run."""

import os
import posixpath
import sys
import sysconfig
from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from pathlib import Path

from django.conf import settings

from codeact_app.errors import SetupError
from codeact_app.models import Mount
from codeact_app.storage.folders import INPUT, OUTPUT


class MountRefused(SetupError):
    def __init__(self, mount: Mount, field: str, reason: str) -> None:
        super().__init__(f"The mount {mount.name!r} cannot be used. {reason}")
        self.field = field
        self.reason = reason


def resolve(mounts: Sequence[Mount]) -> list[Path]:
    """The real folders of one agent's mounts, in order."""
    folders = [locate(mount) for mount in mounts]
    for mount, folder in zip(mounts, folders, strict=True):
        if not os.path.isdir(folder):
            reason = f"The folder {folder} is missing. Create it, or correct the mount's host path."
            raise MountRefused(mount, "host_path", reason)
    _refuse_overlaps(mounts, folders)
    return [Path(folder) for folder in folders]


def check_together(mounts: Sequence[Mount]) -> None:
    """Refuses mounts that one agent cannot have at once."""
    _refuse_overlaps(mounts, [_real_folder(mount) for mount in mounts])


def locate(mount: Mount) -> str:
    """The real path of a mount that is allowed. The folder itself need not exist yet."""
    if reason := _why_not_sandbox_path(mount.mount_path):
        raise MountRefused(mount, "mount_path", reason)
    folder = _real_folder(mount)
    if reason := _why_not_host_folder(folder, mount.mode) or _why_not_near_code(folder):
        raise MountRefused(mount, "host_path", reason)
    return folder


def _real_folder(mount: Mount) -> str:
    return os.path.realpath(os.path.join(settings.CODEACT_DATA_DIR, os.path.expanduser(mount.host_path)))


def _within(path: str, folder: str, separator: str = os.sep) -> bool:
    return path == folder or path.startswith(folder.rstrip(separator) + separator)


def _overlap(first: str, second: str, separator: str = os.sep) -> bool:
    return _within(first, second, separator) or _within(second, first, separator)


def _refuse_overlaps(mounts: Sequence[Mount], folders: Sequence[str]) -> None:
    for (first, here), (second, there) in combinations(zip(mounts, folders, strict=True), 2):
        if _overlap(first.mount_path, second.mount_path, "/"):
            field, where = "mount_path", f"in the sandbox ({first.mount_path} and {second.mount_path})"
        elif _overlap(here, there):
            field, where = "host_path", f"on the host ({here} and {there})"
        else:
            continue
        reason = f"The mounts {first.name!r} and {second.name!r} overlap {where}. Move one, or take one off."
        raise MountRefused(second, field, reason)


def _why_not_sandbox_path(path: str) -> str | None:
    plain = path.startswith("/") and not path.startswith("//") and posixpath.normpath(path) == path
    if not plain or path == "/" or "\\" in path or not path.isprintable():
        return "The path in the sandbox must be a plain absolute folder, such as /sales."
    for own in (INPUT, OUTPUT):
        if _within(path, own, "/"):
            return f"{own} belongs to each run. Choose another path in the sandbox."
    return None


def _why_not_host_folder(folder: str, mode: str) -> str | None:
    data = str(settings.CODEACT_DATA_DIR)
    if _within(data, folder):
        return f"{folder} holds the data folder, with the database and the keys. Mount a narrower folder."
    if _within(folder, os.path.join(data, "examples")):
        writable = mode == Mount.Mode.READ_WRITE
        return "The example files cannot be mounted read-write. Choose another mode." if writable else None
    if _within(folder, data) and not _within(folder, os.path.join(data, "mounts")):
        return f"{folder} is inside the data folder, where only mounts/ may be mounted. Move it there."
    roots = [str(root) for root in settings.CODEACT_MOUNT_ROOTS]
    if not any(_within(folder, root) for root in roots):
        return (
            f"{folder} is outside the mount roots ({', '.join(roots)}). "
            "Move it under one, or add a root to CODEACT_MOUNT_ROOTS on the server."
        )
    if any(_overlap(folder, private) for private in _private_folders(data)):
        return f"{folder} holds the dashboard's keys, run folders or artifacts. Mount another folder."
    return None


@lru_cache(maxsize=8)
def _private_folders(data: str) -> list[str]:
    """The real paths of the folders that no script may see. Each may be a link to another disk."""
    return [os.path.realpath(os.path.join(data, name)) for name in ("keys", "runs", "artifacts")]


def _why_not_near_code(folder: str) -> str | None:
    search_path, installed = _code_folders(tuple(sys.path))
    if any(_overlap(folder, code) for code in installed) or any(
        _within(entry, folder) or (_within(folder, entry) and _in_package(folder, entry))
        for entry in search_path
    ):
        return f"{folder} holds code that the server can import. Mount a folder that holds only data."
    return None


@lru_cache(maxsize=8)
def _code_folders(search_path: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The real paths of Python's search path, and of the folders that hold installed code."""
    project = Path(__file__).resolve().parents[2]
    installed = [
        *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib", "scripts")),
        *(str(project / name) for name in ("codeact_app", "dashboard", "templates", "static")),
    ]
    return [os.path.realpath(path) for path in search_path], [os.path.realpath(path) for path in installed]


def _in_package(folder: str, search_entry: str) -> bool:
    """Whether a folder below an entry of the search path belongs to a package or a tool module."""
    name = os.path.relpath(folder, search_entry).split(os.sep)[0]
    top = os.path.join(search_entry, name)
    if os.path.exists(os.path.join(top, "__init__.py")):
        return True
    return any(module.partition(".")[0] == name for module in settings.CODEACT_TOOL_MODULES)
