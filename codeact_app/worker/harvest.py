"""Copies a script's files into the blob store, by the provider's safe read."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from codeact_app.agents.setup import load_setup
from codeact_app.errors import SetupError
from codeact_app.models import Artifact, Execution
from codeact_app.monty import UnsafeFile, holding_mount
from codeact_app.monty.fs import safe_files
from codeact_app.monty.supervision import FileChange
from codeact_app.runs import reports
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
        path = f"{self.mount_path}/{self.relative}"
        return Version(kind, path, self.mount_path, shared_root=str(self.root) if self.shared else "")

    def store(self, kind: Artifact.Kind) -> Version | None:
        """None where no regular file is."""
        with (
            suppress(UnsafeFile, FileNotFoundError),
            safe_files.open_regular(self.root, self.relative) as file,
        ):
            return self.version(kind)._replace(blob=blobs.store(file), mode=safe_files.mode_of(file))
        return None


def store_changes(changes: Iterable[FileChange], roots: dict[str, Path]) -> list[Version]:
    versions = []
    for change in changes:
        place = Place.of(change.path, roots)
        if change.deleted:
            versions.append(place.version(Artifact.Kind.DELETED))
        elif version := place.store(Artifact.Kind.WRITTEN):
            versions.append(version)
    return versions


def salvage(execution: Execution) -> list[Version]:
    """What a cut-off execution left at the paths that it had begun to change."""
    try:
        roots = load_setup(execution.run.agent_id).sandbox(execution.run_id).roots
    except SetupError:
        roots = folders.own_folders(execution.run_id)
    known = {each.path: each for each in execution.artifacts.order_by("id")}
    found: dict[str, Version] = {}
    for event in reports.trace(execution, "file.writing"):
        path, operation = event["data"]["path"], event["data"]["operation"]
        if event["data"]["mount_path"] not in roots or operation in ("mkdir", "rmdir"):
            continue
        place = Place.of(path, roots)
        for each in place.files():
            if version := each.store(Artifact.Kind.WRITTEN):
                found[version.path] = version
        if path in known and path not in found:
            found[path] = place.version(Artifact.Kind.DELETED)
    return [
        each for path, each in found.items() if path not in known or known[path].sha256 != each.blob.sha256
    ]
