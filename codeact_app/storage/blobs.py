"""File contents, stored once under their SHA-256 and never changed."""

import hashlib
import os
import tempfile
from pathlib import Path
from typing import IO, BinaryIO, NamedTuple

from django.core.files.storage import default_storage

_CHUNK = 1024 * 1024


class Blob(NamedTuple):
    sha256: str
    size: int


def blob_name(sha256: str) -> str:
    return f"{sha256[:2]}/{sha256}"


def open_blob(sha256: str) -> BinaryIO:
    return open(default_storage.path(blob_name(sha256)), "rb")


def store(source: IO[bytes]) -> Blob:
    """Copy a file in. The hash is of the bytes copied, and a crash leaves no partial blob under it."""
    root = Path(default_storage.path(""))
    root.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256()
    with tempfile.NamedTemporaryFile(dir=root, prefix="incoming-", delete=False) as draft:
        try:
            while chunk := source.read(_CHUNK):
                digest.update(chunk)
                draft.write(chunk)
            blob = Blob(digest.hexdigest(), draft.tell())
            target = root / blob_name(blob.sha256)
            try:
                os.utime(target)  # Already stored. A prune in progress keeps a recently touched blob.
            except FileNotFoundError:
                draft.flush()
                os.fsync(draft.fileno())
                draft.close()
                target.parent.mkdir(exist_ok=True)
                os.replace(draft.name, target)
        finally:
            Path(draft.name).unlink(missing_ok=True)
    return blob
