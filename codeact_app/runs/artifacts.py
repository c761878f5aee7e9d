"""Recording versions of files whose bytes are already in the blob store."""

from typing import NamedTuple

from codeact_app.models import Artifact
from codeact_app.runs import wire
from codeact_app.runs.change import Change
from codeact_app.runs.event_types import ArtifactCreated, ArtifactDeleted, ArtifactPreserved
from codeact_app.storage.blobs import Blob

_EVENTS: dict[str, type[ArtifactCreated | ArtifactPreserved | ArtifactDeleted]] = {
    Artifact.Kind.WRITTEN: ArtifactCreated,
    Artifact.Kind.EARLIER: ArtifactPreserved,
    Artifact.Kind.DELETED: ArtifactDeleted,
}


class Version(NamedTuple):
    kind: Artifact.Kind
    path: str
    mount_path: str
    blob: Blob = Blob("", 0)
    shared_root: str = ""
    mode: int | None = None


def record(change: Change, version: Version, execution_id: str | None = None) -> Artifact:
    artifact = Artifact(
        id=change.run.next_id(),
        run_id=change.run.pk,
        execution_id=execution_id,
        kind=version.kind,
        path=version.path,
        mount_path=version.mount_path,
        shared_root=version.shared_root,
        sha256=version.blob.sha256,
        size=version.blob.size,
        mode=version.mode,
    )
    change.track(artifact)
    change.run.disk_bytes += artifact.size
    if event := _EVENTS.get(version.kind):
        change.emit(event(**vars(wire.artifact(artifact))))
    return artifact
