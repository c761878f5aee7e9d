"""Copies a script's files into the blob store."""

from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path

from codeact_app.agents.setup import load_setup
from codeact_app.errors import SetupError
from codeact_app.models import Artifact, Execution
from codeact_app.monty.supervision import FileChange
from codeact_app.runs import reports
from codeact_app.runs.artifacts import Version
from codeact_app.storage import blobs, folders
from codeact_app.worker.own_copies import OwnCopies
from codeact_app.worker.places import Place


def store_changes(changes: Iterable[FileChange], roots: dict[str, Path], copies: OwnCopies) -> list[Version]:
    """Where the script has a copy, or removed the file itself, that counts and not what is there now."""
    deleted = {change.path: change.deleted or change.path in copies.removed for change in changes}
    versions = []
    for path, is_deleted in sorted((deleted | dict.fromkeys(copies.written, False)).items()):
        place = Place.of(path, roots)
        if version := place.version(Artifact.Kind.DELETED) if is_deleted else _written(place, copies):
            versions.append(version)
    copies.discard()
    return versions


def _written(place: Place, copies: OwnCopies) -> Version | None:
    if not (copy := copies.copy_of(place)):
        return place.store(Artifact.Kind.WRITTEN)
    with copy.open("rb") as file:
        return place.version(Artifact.Kind.WRITTEN)._replace(blob=blobs.store(file))


def salvage(execution: Execution) -> list[Version]:
    """What a cut-off execution left at the paths that it had begun to change."""
    try:
        roots = load_setup(execution.run.agent_id).sandbox(execution.run_id).roots
    except SetupError:
        roots = folders.own_folders(execution.run_id)
    known = {each.path: each for each in execution.artifacts.order_by("id")}
    found: dict[str, Version] = {}
    copies = OwnCopies(execution.run_id, execution.pk, roots)
    events = reports.trace(execution, "file.writing", "execution.started")
    # What it wrote before its last pause is stored already, and others may have changed those files since.
    for event in takewhile(lambda event: event["type"] == "file.writing", reversed(events)):
        path, operation = event["data"]["path"], event["data"]["operation"]
        if event["data"]["mount_path"] not in roots or operation in ("mkdir", "rmdir"):
            continue
        place = Place.of(path, roots)
        for each in place.files():
            if version := _written(each, copies):
                found[version.path] = version
        if path in known and path not in found:
            found[path] = place.version(Artifact.Kind.DELETED)
    copies.discard()
    return [
        each
        for path, each in sorted(found.items())
        if path not in known or known[path].sha256 != each.blob.sha256
    ]
