"""One execution's file operations: reviewed, counted against limits, and served."""

import asyncio
import errno
import os
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath
from posixpath import join
from typing import Any

from pydantic_monty import NOT_HANDLED, ExternalSettledResult, MountDir
from pydantic_monty.os_access import path_from_arg

from codeact_app.monty.errors import UnsafeFile
from codeact_app.monty.fs import safe_files
from codeact_app.monty.fs.changes import ChangeLog
from codeact_app.monty.fs.mounts import FileMount, Place, locate
from codeact_app.monty.fs.overlay import FOLDER_BYTES, MAX_FILE_BYTES, Overlay, os_error
from codeact_app.monty.fs.overlay_os import OverlayOS
from codeact_app.monty.fs.reading import Reader, read_in_a_thread
from codeact_app.monty.script_exceptions import failure, refusal
from codeact_app.monty.supervision import Allow, FileAccess, Hold, Refuse, Supervisor

_MUTATIONS: dict[str, Any] = {
    "Path.create_exclusive": "write",
    "Path.write_text": "write",
    "Path.write_bytes": "write",
    "Path.append_text": "append",
    "Path.append_bytes": "append",
    "Path.write_bytes_at": "append",
    "Path.unlink": "delete",
    "Path.rename": "rename",
    "Path.mkdir": "mkdir",
    "Path.rmdir": "rmdir",
}
_MAX_PATH_BYTES, _MAX_NAME_BYTES, _MAX_DEPTH = 4096, 255, 64
_NO_PATH_CHARS = 100_000  # A text this long was passed by mistake. It is neither resolved nor repeated.


class MountUnavailable(Exception):
    """The text is for the model, and names no host path."""


class Files:
    """Monty serves read-only and read-write mounts, except for text reads. Overlays are ours."""

    def __init__(
        self,
        mounts: list[FileMount],
        supervisor: Supervisor,
        legacy_encoding: str | None,
        before_large_read: Callable[[], Awaitable[None]],
        *,
        hold_writes: bool = False,
    ) -> None:
        self.mounts = mounts
        self.log = ChangeLog()
        self.overlays = {
            mount.mount_path: Overlay(Path(mount.host_path), mount.mount_path)
            for mount in mounts
            if mount.mode == "overlay" or (hold_writes and mount.mode == "read-write")
        }
        self._supervisor = supervisor
        self.reader = Reader(self.overlays, legacy_encoding, before_large_read)
        self._written_bytes: dict[str, int] = {}

    def open_mounts(self, stack: ExitStack) -> list[MountDir]:
        opened = []
        for position, mount in enumerate(self.mounts):
            folder = os.path.join(mount.host_path, "")
            for other in self.mounts[:position]:
                # One mount's mode could be bypassed through the other's paths.
                if folder.startswith(outer := os.path.join(other.host_path, "")) or outer.startswith(folder):
                    raise MountUnavailable(f"{other.mount_path} and {mount.mount_path} overlap on the host")
            try:
                served = MountDir(
                    host_path=mount.host_path,
                    virtual_path=mount.mount_path,
                    mode=mount.mode,
                    memory_usage_limit=MAX_FILE_BYTES,
                )
            except (OSError, TypeError, ValueError) as error:
                raise MountUnavailable(f"the folder behind {mount.mount_path} cannot be opened") from error
            if mount.mount_path in self.overlays:
                served.close()
            else:
                opened.append(stack.enter_context(served))
        return opened

    def save(self) -> dict[str, Any]:
        return {"written": self._written_bytes, "overlays": {p: o.save() for p, o in self.overlays.items()}}

    def restore(self, saved: dict[str, Any]) -> None:
        self._written_bytes = saved["written"]
        for mount_path, changes in saved["overlays"].items():
            if changes:
                self.overlays[mount_path].restore(changes)

    async def answer(
        self, name: str, args: tuple[Any, ...], kwargs: dict[str, Any], line: int | None
    ) -> ExternalSettledResult | list[FileAccess] | None:
        """A result, or the accesses that are held, or None to leave the operation to Monty."""
        if any(len(str(path)) > _NO_PATH_CHARS for path in _paths_in(name, args)):
            return file_failure(os_error(errno.ENAMETOOLONG, ""), f"{str(args[0])[:100]}...")
        operation = _operation(name, args)
        places: list[Place] = []
        try:
            places = self.places(name, args)
            size = self.admit(operation, places, name, args) if places and operation != "read" else 0
        except (OSError, ValueError) as error:
            return file_failure(error, args[0])
        accesses = self._accesses(operation, places, size, line)
        if (objection := await self.review(accesses)) or not places or name == "import":
            return objection or None
        mount_path = places[0].mount.mount_path
        self._written_bytes[mount_path] = self._written_bytes.get(mount_path, 0) + size
        if operation != "read" and mount_path not in self.overlays:
            await self._supervisor.file_changing(_with_content(accesses[-1], name, args))
        try:
            return await self._serve(operation, places, name, args, kwargs)
        except (OSError, ValueError, MemoryError) as error:
            return file_failure(error, args[0])

    async def review(self, accesses: list[FileAccess]) -> ExternalSettledResult | list[FileAccess]:
        """The supervisor's refusal, or the accesses that it holds."""
        held = []
        for access in accesses:
            verdict = await self._supervisor.review_file(access)
            if isinstance(verdict, Refuse):
                return refusal(verdict)
            if isinstance(verdict, Hold):
                held.append(access)
            elif not isinstance(verdict, Allow):
                raise TypeError(f"A file access is allowed, refused or held; got {verdict!r}.")
        return held

    def module_source(self, *, name: str, args: tuple[Any, ...], **_: Any) -> Any:
        """Monty's `os` handler: an import asks it for a module's source before it asks the mounts."""
        place = self._place(args[0]) if name == "Path.read_text" else None
        if place is None or place.mount.mount_path not in self.overlays:
            return NOT_HANDLED
        try:
            return self.reader.text_now(place) or ""
        except OSError:
            raise os_error(errno.ENOENT, place.path) from None

    def _accesses(self, operation: Any, places: list[Place], size: int, line: int | None) -> list[FileAccess]:
        accesses = [FileAccess(str(at.path), at.mount.mount_path, operation, size, line) for at in places]
        if operation != "rename" or not places:
            return accesses
        source, target = accesses
        replaces = source.path != target.path and self.exists(places[1])
        return [
            replace(source, moved_to=target.path),
            replace(target, moved_from=source.path, replaces=replaces),
        ]

    def _place(self, target: Any) -> Place | None:
        path = path_from_arg(target)
        found = locate(self.mounts, str(path))
        return found and Place(*found, PurePosixPath(found[0].mount_path, found[1]))

    def places(self, name: str, args: tuple[Any, ...]) -> list[Place]:
        if name == "import":
            stems = [join(folder, args[0].rpartition(".")[2]) for folder in args[1]]
            paths = [PurePosixPath(stem + ending) for stem in stems for ending in ("/__init__.py", ".py")]
            return [place for place in map(self._place, paths) if place and self.exists(place)]
        targets = _paths_in(name, args)
        places = [place for place in map(self._place, targets) if place]
        if places and len(places) < len(targets):
            raise os_error(errno.EACCES, args[0])
        for place in places:
            _check_name(place)
        return places

    def exists(self, place: Place) -> bool:
        overlay = self.overlays.get(place.mount.mount_path)
        return (
            OverlayOS(overlay).path_exists(place.path)
            if overlay
            else os.path.exists(place.root / place.relative)
        )

    def admit(self, operation: str, places: list[Place], name: str, args: tuple[Any, ...]) -> int:
        """Refuse a change that cannot happen, before anyone is asked about it. Returns its size."""
        mount = places[0].mount
        for place in places:
            if place.mount.mode == "read-only":
                raise PermissionError(f"[Errno {errno.EROFS}] Read-only file system: {str(place.path)!r}")
            if not place.relative and operation in ("rename", "delete", "rmdir"):
                raise os_error(errno.EACCES, place.path)
            if place.mount != mount:
                raise OSError(f"cannot rename across mounts: read {args[0]} and write {args[1]} instead")
            if mount.mount_path not in self.overlays:
                # A write through a link would change a file other than the one reviewed and captured.
                checked = place.relative.rpartition("/")[0] if operation == "delete" else place.relative
                with suppress(FileNotFoundError):
                    safe_files.inspect(place.root, checked)
        if name == "Path.create_exclusive" and self.exists(places[0]):
            raise os_error(errno.EEXIST, places[0].path)
        size = self._size(places[0], name, args)
        limit = mount.write_bytes_limit
        if limit is not None and self._written_bytes.get(mount.mount_path, 0) + size > limit:
            raise OSError(f"disk write limit of {limit} bytes exceeded for {mount.mount_path}")
        return size

    def _size(self, place: Place, name: str, args: tuple[Any, ...]) -> int:
        if name == "Path.mkdir":
            levels = (self._place(path) for path in (place.path, *place.path.parents))
            return FOLDER_BYTES * sum(not self.exists(at) for at in levels if at and at.mount == place.mount)
        if name.endswith("_text"):
            return len(args[1].encode())
        return len(args[-1]) if "_bytes" in name else 0

    async def _serve(
        self, operation: str, places: list[Place], name: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> ExternalSettledResult | None:
        place = places[0]
        if name == "Path.read_text":
            text = await self.reader.text(place)
            return None if text is None else {"return_value": text}
        if name == "Path.read_bytes":
            await self.reader.wait_for_turn(place)
        if overlay := self.overlays.get(place.mount.mount_path):
            arguments = (*(place.path for place in places), *args[len(places) :])
            serve = OverlayOS(overlay).dispatch
            if name in ("Path.read_bytes", "Path.scan"):
                return {"return_value": await read_in_a_thread(serve, name, arguments, kwargs)}
            return {"return_value": serve(name, arguments, kwargs)}
        if operation == "rename":
            await asyncio.to_thread(self.log.renaming, place.mount, place.relative, places[1].relative)
        elif operation in ("mkdir", "rmdir"):
            self.log.touching_folder(place.mount, place.relative)
        elif operation == "delete" or (name == "open" and operation == "append"):
            self.log.touching(place.mount, place.relative)
        elif operation in ("write", "append"):
            self.log.writing(place.mount, place.relative)
        return None


def _paths_in(name: str, args: tuple[Any, ...]) -> tuple[Any, ...]:
    return args[: 2 if name == "Path.rename" else 1] if name == "open" or name.startswith("Path.") else ()


def _operation(name: str, args: tuple[Any, ...]) -> Any:
    if name == "open":
        return "write" if "w" in args[1] else "append" if "a" in args[1] else "read"
    return _MUTATIONS.get(name, "read")


def _with_content(access: FileAccess, name: str, args: tuple[Any, ...]) -> FileAccess:
    if name.endswith("_text"):
        return replace(access, content=args[1].encode())
    if "_bytes" in name:
        return replace(access, content=args[-1], offset=args[1] if name.endswith("_at") else None)
    return access


def _check_name(place: Place) -> None:
    if "\\" in place.relative or "\0" in place.relative:
        raise os_error(errno.EACCES, place.path)
    encoded = place.relative.encode()
    names = encoded.split(b"/")
    if len(encoded) > _MAX_PATH_BYTES or len(names) > _MAX_DEPTH or max(map(len, names)) > _MAX_NAME_BYTES:
        raise os_error(errno.ENAMETOOLONG, place.path)


def file_failure(error: Exception, path: object) -> ExternalSettledResult:
    if isinstance(error, UnsafeFile):
        return failure(PermissionError, f"Links and special files cannot be used here: {str(path)!r}")
    if isinstance(error, OSError) and error.errno:  # Its own file name may be the host's.
        error = os_error(error.errno, path)
    return failure(type(error), str(error))
