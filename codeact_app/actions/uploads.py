"""Files that come with a prompt."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import PureWindowsPath

from django.conf import settings
from django.core.files import File

from codeact_app import blobs, folders
from codeact_app.actions.artifacts import Version
from codeact_app.errors import TooLarge
from codeact_app.models import Artifact
from codeact_app.monty import safe_files

_NAME_BYTES = 200


def safe_name(name: str) -> str:
    """The file's own name, in any script, less whatever a path, a prompt or a page could misread."""
    name = unicodedata.normalize("NFC", PureWindowsPath(name).name)
    name = re.sub(r'[<>:"|?*]', "_", "".join(char if char.isprintable() else "_" for char in name)).strip(
        ". "
    )
    stem, suffix = PureWindowsPath(name).stem, PureWindowsPath(name).suffix[:20]
    return (stem.encode()[:_NAME_BYTES].decode(errors="ignore") or "upload") + suffix


def store_uploads(files: Sequence[File], disk_left: int) -> list[Version]:
    if len(files) > settings.CODEACT_MAX_UPLOAD_FILES:
        raise TooLarge(f"A prompt can carry at most {settings.CODEACT_MAX_UPLOAD_FILES} files.")
    size = sum(file.size for file in files)
    if size > settings.CODEACT_MAX_UPLOAD_BYTES:
        raise TooLarge(
            f"A prompt's files can have at most {settings.CODEACT_MAX_UPLOAD_BYTES >> 20} MB in all."
        )
    if files and size > disk_left:
        raise TooLarge("These files do not fit in what is left of the run's disk budget.")
    versions: dict[str, Version] = {}
    for file in files:
        wanted = PureWindowsPath(safe_name(file.name or ""))
        name, copy = wanted.name, 1
        while name.casefold() in versions:
            copy += 1
            name = f"{wanted.stem} ({copy}){wanted.suffix}"
        file.seek(0)
        path = f"{folders.INPUT}/{name}"
        versions[name.casefold()] = Version(Artifact.Kind.UPLOADED, path, folders.INPUT, blobs.store(file))
    return list(versions.values())


def place_uploads(run_id: str, versions: Sequence[Version]) -> None:
    for version in versions:
        with blobs.open_blob(version.blob.sha256) as source:
            name = version.path.removeprefix(f"{folders.INPUT}/")
            safe_files.replace_regular(folders.own_folders(run_id)[folders.INPUT], name, source)
