"""Responses that stream stored bytes. A browser never treats one as a page of this site."""

import asyncio
import re
import zipfile
from collections.abc import AsyncIterator, Generator, Iterable
from pathlib import PurePosixPath
from typing import IO, cast

from asgiref.sync import sync_to_async
from django.core.files.storage import default_storage
from django.db import connections
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from codeact_app.errors import NotFound
from codeact_app.models import Artifact
from codeact_app.runtime import database
from codeact_app.storage import blobs

CHUNK_BYTES = 512 * 1024
IMAGE_TYPES = {
    ".avif": "image/avif",
    ".bmp": "image/bmp",
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".webp": "image/webp",
}
# An SVG opened in a tab of its own gets no origin, script, form or request; only its own styles.
_SANDBOX = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
# Control characters, what Windows reads as a folder or drive, and marks that reverse how a name reads.
_MISLEADING = re.compile(r"[\x00-\x1f\x7f-\x9f\\:\u202a-\u202e\u2066-\u2069]")


def image_type(artifact: Artifact) -> str | None:
    return IMAGE_TYPES.get(PurePosixPath(artifact.path).suffix.lower())


def require_content(artifact: Artifact) -> None:
    if artifact.kind == Artifact.Kind.DELETED:
        raise NotFound(f"This version records that {artifact.path} was deleted, so it has no content.")
    if not default_storage.exists(blobs.blob_name(artifact.sha256)):
        raise NotFound(f"The content of {artifact.path} is missing from storage. Restore it from a backup.")


def attachment(artifact: Artifact) -> StreamingHttpResponse:
    require_content(artifact)
    response = stream(_content(artifact), artifact.name)
    response["Content-Length"] = artifact.size
    return response


def inline_image(artifact: Artifact) -> StreamingHttpResponse:
    content_type = image_type(artifact)
    if content_type is None:
        raise NotFound(f"{artifact.path} is not an image.")
    response = attachment(artifact)
    response["Content-Type"] = content_type
    if content_type != IMAGE_TYPES[".svg"]:  # <img> shows an attachment; a tab saves it.
        response["Content-Disposition"] = response["Content-Disposition"].replace("attachment", "inline", 1)
    return response


def archive(artifacts: list[Artifact], filename: str) -> StreamingHttpResponse:
    for artifact in artifacts:
        require_content(artifact)
    return stream(_zipped(artifacts), filename, "application/zip")


def stream(
    chunks: Generator[bytes, None, None], filename: str, content_type: str = "application/octet-stream"
) -> StreamingHttpResponse:
    return download(_off_loop(chunks), filename, content_type)


def download(chunks: AsyncIterator[bytes], filename: str, content_type: str) -> StreamingHttpResponse:
    headers = {
        "Content-Disposition": content_disposition_header(True, _MISLEADING.sub("_", filename)),
        "Content-Security-Policy": _SANDBOX,
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-cache",
    }
    return StreamingHttpResponse(_unpooled(chunks), content_type=content_type, headers=headers)


async def _unpooled(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Hands back the request's database connection first: a few slow downloads would empty the pool."""
    if database.POOLED:
        await sync_to_async(connections.close_all)()
    async for chunk in chunks:
        yield chunk


async def _off_loop(chunks: Generator[bytes, None, None]) -> AsyncIterator[bytes]:
    """Django would read a plain iterator whole before it sent a byte."""
    while (chunk := await asyncio.to_thread(next, chunks, None)) is not None:
        if chunk:
            yield chunk


def _content(artifact: Artifact) -> Generator[bytes, None, None]:
    with blobs.open_blob(artifact.sha256) as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


class _Outbox(list[bytes]):
    """A file that cannot seek, which makes `zipfile` write strictly in order."""

    def write(self, data: bytes) -> int:
        self.append(data)
        return len(data)

    def flush(self) -> None:
        pass

    def take(self) -> bytes:
        data = b"".join(self)
        self.clear()
        return data


def _zipped(artifacts: Iterable[Artifact]) -> Generator[bytes, None, None]:
    outbox = _Outbox()
    taken: set[str] = set()
    with zipfile.ZipFile(cast(IO[bytes], outbox), "w") as zipped:
        for artifact in artifacts:
            modified = timezone.localtime(artifact.created_at).timetuple()[:6]
            entry = zipfile.ZipInfo(_entry_name(artifact.path, taken), modified)
            entry.file_size = artifact.size  # Tells zipfile whether the entry needs ZIP64.
            entry.compress_type = zipfile.ZIP_DEFLATED
            entry.external_attr = 0o644 << 16
            with zipped.open(entry, "w") as target:
                for chunk in _content(artifact):
                    target.write(chunk)
                    yield outbox.take()
    yield outbox.take()


def _entry_name(sandbox_path: str, taken: set[str]) -> str:
    """A name that overwrites no other entry, even where the file system ignores case."""
    path = PurePosixPath(_MISLEADING.sub("_", sandbox_path).lstrip("/"))
    name, copy = str(path), 1
    while name.casefold() in taken:
        copy += 1
        name = str(path.with_name(f"{path.stem} ({copy}){path.suffix}"))
    taken.add(name.casefold())
    return name
