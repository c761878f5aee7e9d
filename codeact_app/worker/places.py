"""A sandbox path on the host, read by the provider's safe read."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from codeact_app.models import Artifact
from codeact_app.monty import UnsafeFile, holding_mount
from codeact_app.monty.fs import safe_files
from codeact_app.runs.artifacts import Version
from codeact_app.storage import blobs, folders


class Place(NamedTuple):
    """A path in a mount."""

    mount_path: str
    root: Path
    relative: str

    @classmethod
    def of(cls, path: str, roots: dict[str, Path]) -> "Place":
        mount_path = holding_mount(roots, path) or ""
        return cls(mount_path, roots[mount_path], path[len(mount_path) + 1 :])

    @property
    def path(self) -> str:
        return f"{self.mount_path}/{self.relative}"

    @property
    def shared(self) -> bool:
        return self.mount_path not in (folders.INPUT, folders.OUTPUT)

    def files(self) -> Iterator["Place"]:
        """The regular files here, or under here."""
        return (self._replace(relative=each) for each in safe_files.regular_files(self.root, self.relative))

    def size(self) -> int:
        with suppress(OSError), safe_files.open_regular(self.root, self.relative) as file:
            return file.seek(0, 2)
        return 0

    def version(self, kind: Artifact.Kind) -> Version:
        return Version(kind, self.path, self.mount_path, shared_root=str(self.root) if self.shared else "")

    def store(self, kind: Artifact.Kind) -> Version | None:
        """None where no regular file is."""
        with (
            suppress(UnsafeFile, FileNotFoundError),
            safe_files.open_regular(self.root, self.relative) as file,
        ):
            return self.version(kind)._replace(blob=blobs.store(file), mode=safe_files.mode_of(file))
        return None
