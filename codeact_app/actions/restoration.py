"""Putting a kept version of a file back into the shared folder that it came from."""

from pathlib import Path, PurePosixPath

from codeact_app.access import permissions
from codeact_app.errors import Conflict, SetupError
from codeact_app.models import Artifact, Mount, User
from codeact_app.monty.errors import UnsafeFile
from codeact_app.monty.fs import safe_files
from codeact_app.runs import artifacts, wire
from codeact_app.runs.change import changing
from codeact_app.storage import blobs, mounts


def is_restorable(artifact: Artifact) -> bool:
    return bool(artifact.shared_root) and artifact.kind != Artifact.Kind.DELETED


def restore_artifact(user: User, artifact_id: str) -> bool:
    """Write this version to its mount. Returns False if the file there already has this content."""
    artifact = permissions.get_artifact(user, artifact_id)
    permissions.require(permissions.can_decide(user), "restore files")
    if not is_restorable(artifact):
        raise Conflict("Only the content of a file in a shared mount can be restored.")
    root = _writable_root(artifact)
    relative = str(PurePosixPath(artifact.path).relative_to(artifact.mount_path))
    try:
        current = _store_current(root, relative)
        if current and current.sha256 == artifact.sha256:
            return False
        if current:
            _keep(artifact, current)  # Committed first, so no crash can lose what is overwritten.
        with blobs.open_blob(artifact.sha256) as source:
            safe_files.replace_regular(root, relative, source)
    except UnsafeFile as error:
        raise Conflict(f"{artifact.path} was not restored: {error}.") from None
    except OSError as error:
        raise Conflict(f"{artifact.path} was not restored: {error.strerror}.") from None
    with changing(artifact.run_id) as change:
        change.emit("artifact.restored", {**wire.artifact_json(artifact), "by": user.username})
    return True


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


def _store_current(root: Path, relative: str) -> blobs.Blob | None:
    try:
        with safe_files.open_regular(root, relative) as file:
            return blobs.store(file)
    except FileNotFoundError:
        return None


def _keep(artifact: Artifact, current: blobs.Blob) -> None:
    version = artifacts.Version(
        Artifact.Kind.EARLIER, artifact.path, artifact.mount_path, current, artifact.shared_root
    )
    with changing(artifact.run_id) as change:
        artifacts.record(change, version)
