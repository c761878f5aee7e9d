"""Putting a kept version of a file back into the shared folder that it came from."""

from pathlib import Path, PurePosixPath

from codeact_app.access import permissions
from codeact_app.errors import Conflict, SetupError
from codeact_app.models import Artifact, Mount, User
from codeact_app.monty.errors import UnsafeFile
from codeact_app.monty.fs import safe_files
from codeact_app.runs import artifacts, wire
from codeact_app.runs.change import changing
from codeact_app.runs.event_types import ArtifactRestored
from codeact_app.storage import blobs, mounts


def is_restorable(artifact: Artifact) -> bool:
    return bool(artifact.shared_root) and artifact.kind != Artifact.Kind.DELETED


def restore_artifact(user: User, artifact_id: str) -> bool:
    """Write this version to its mount, as the newest. Returns False if the file is already the same."""
    artifact = permissions.get_artifact(user, artifact_id)
    permissions.require(permissions.can_decide(user), "restore files")
    if not is_restorable(artifact):
        raise Conflict("Only the content of a file in a shared mount can be restored.")
    root = _writable_root(artifact)
    relative = str(PurePosixPath(artifact.path).relative_to(artifact.mount_path))
    try:
        current = _store_current(artifact, root, relative)
        mode = _mode_to_restore(artifact.mode, current.mode if current else None)
        if current and (current.blob.sha256, current.mode) == (artifact.sha256, mode):
            return False
        if current:
            with changing(artifact.run_id) as change:  # First, so no crash can lose what is overwritten.
                artifacts.record(change, current)
        with blobs.open_blob(artifact.sha256) as source:
            safe_files.replace_regular(root, relative, source, mode)
    except UnsafeFile as error:
        raise Conflict(f"{artifact.path} was not restored: {error}.") from None
    except OSError as error:
        raise Conflict(f"{artifact.path} was not restored: {error.strerror}.") from None
    version = _version(artifact, Artifact.Kind.RESTORED, blobs.Blob(artifact.sha256, artifact.size), mode)
    with changing(artifact.run_id) as change:
        artifacts.record(change, version).restored_by = user.username
        change.emit(ArtifactRestored(**vars(wire.artifact(artifact)), by=user.username))
    return True


def _mode_to_restore(kept: int | None, current: int | None) -> int | None:
    """The version's own, but a file that has been closed to someone since stays closed to them."""
    if kept is None or current is None:
        return current if kept is None else kept
    may_run = (current & 0o444) >> 2  # Whoever may read it.
    return kept & (current | may_run)


def _writable_root(artifact: Artifact) -> Path:
    """The run's agent must still have the folder: what is overwritten is shown to whoever sees the run."""
    reason = f"This run's agent no longer has the folder of {artifact.mount_path} as a read-write mount."
    for mount in Mount.objects.filter(agents=artifact.run.agent_id, mode=Mount.Mode.READ_WRITE):
        try:
            (root,) = mounts.resolve([mount])
        except SetupError as error:
            reason = str(error) if mount.mount_path == artifact.mount_path else reason
            continue
        if root == Path(artifact.shared_root):
            return root
    raise Conflict(f"{reason} Nothing was restored; you can still download this version.")


def _store_current(artifact: Artifact, root: Path, relative: str) -> artifacts.Version | None:
    try:
        with safe_files.open_regular(root, relative) as file:
            return _version(artifact, Artifact.Kind.EARLIER, blobs.store(file), safe_files.mode_of(file))
    except FileNotFoundError:
        return None


def _version(of: Artifact, kind: Artifact.Kind, blob: blobs.Blob, mode: int | None) -> artifacts.Version:
    return artifacts.Version(kind, of.path, of.mount_path, blob, of.shared_root, mode)
