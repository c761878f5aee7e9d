"""Files that come with a prompt."""

import re
import shutil
import tempfile
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from django.conf import settings
from django.core.files import File

from codeact_app.errors import Conflict, TooLarge
from codeact_app.models import Artifact
from codeact_app.runs.artifacts import Version
from codeact_app.storage import blobs, folders

_NAME_BYTES = 200
_SUFFIX_BYTES = 20


def safe_name(name: str) -> str:
    """The file's own name, in any script, less whatever a path, a prompt or a page could misread."""
    name = unicodedata.normalize("NFC", PureWindowsPath(name).name)
    name = re.sub(r'[<>:"|?*]', "_", "".join(char if char.isprintable() else "_" for char in name)).strip(
        ". "
    )
    suffix = PureWindowsPath(name).suffix
    suffix = suffix if len(suffix.encode()) <= _SUFFIX_BYTES else ""
    return (name.removesuffix(suffix).encode()[:_NAME_BYTES].decode(errors="ignore") or "upload") + suffix


def names_in_use(run_id: str) -> set[str]:
    inputs = folders.own_folders(run_id)[folders.INPUT]
    return {path.name.casefold() for path in inputs.iterdir()}


def store_uploads(files: Sequence[File], disk_left: int, taken: Collection[str] = ()) -> list[Version]:
    """A name that is `taken`, or that comes twice, is numbered, so that no upload replaces a file."""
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
        while name.casefold() in versions or name.casefold() in taken:
            copy += 1
            name = f"{wanted.stem} ({copy}){wanted.suffix}"
        file.seek(0)
        path = f"{folders.INPUT}/{name}"
        versions[name.casefold()] = Version(Artifact.Kind.UPLOADED, path, folders.INPUT, blobs.store(file))
    return list(versions.values())


@contextmanager
def staged(run_id: str, versions: Sequence[Version]) -> Iterator[Callable[[], None]]:
    """Copy files to beside a run's input folder. Gives a quick function that moves them in."""
    if not versions:
        yield lambda: None
        return
    inputs = folders.own_folders(run_id)[folders.INPUT]
    names = {version.path.removeprefix(f"{folders.INPUT}/"): version.blob for version in versions}
    with tempfile.TemporaryDirectory(dir=inputs.parent) as aside:

        def move_in() -> None:
            if taken := [name for name in names if (inputs / name).exists()]:
                raise Conflict(f"The run has just got another {taken[0]}. Send the file again.")
            for name in names:
                Path(aside, name).replace(inputs / name)

        for name, blob in names.items():
            with blobs.open_blob(blob.sha256) as source, Path(aside, name).open("wb") as copy:
                shutil.copyfileobj(source, copy)
        yield move_in
