"""A page of a PDF, and the start of a docx file. Helper processes read them."""

from collections.abc import Callable
from typing import Any

from codeact_app.models import Artifact
from codeact_app.storage import blobs
from dashboard.rendering import document_parts
from dashboard.rendering.file_preview import NoPreview, from_helper

MAX_BYTES = 50 * 1024 * 1024


def pdf_page(artifact: Artifact, wanted: str) -> Any:
    number = int(wanted) if wanted.isdecimal() and len(wanted) < 9 else 1
    return _read(document_parts.pdf_page, artifact, number)


def pdf_image(artifact: Artifact, number: int) -> Any:
    return _read(document_parts.pdf_image, artifact, number)


def docx_start(artifact: Artifact) -> Any:
    return _read(document_parts.docx_start, artifact)


def _read(function: Callable[..., Any], artifact: Artifact, *arguments: Any) -> Any:
    if artifact.size > MAX_BYTES:
        raise NoPreview(f"Documents over {MAX_BYTES >> 20} MB are not shown here. Download it.")
    with blobs.open_blob(artifact.sha256) as file:
        return from_helper(function, file, *arguments)
