"""Images that come with a prompt. The history holds a reference to each, and a request holds its bytes."""

import mimetypes
from collections.abc import Iterable, Sequence

from agent_framework import Content, Message, detect_media_type_from_base64

from codeact_app.models import Artifact, Connection
from codeact_app.storage import blobs

MAX_IMAGES = 10  # With one prompt, as are the bytes.
MAX_BYTES = 15 * 1024 * 1024
_SEEN_BY_MODELS = ("image/png", "image/jpeg", "image/gif", "image/webp")
_SCHEME = "blob:"


def references(uploads: Iterable[Artifact]) -> list[Content]:
    return [
        Content.from_uri(
            _SCHEME + each.sha256,
            media_type="image/*",
            additional_properties={"path": each.path, "size": each.size},
        )
        for each in uploads
        if _is_picture(each.path.lower())
    ]


def _is_picture(path: str) -> bool:
    kind = mimetypes.guess_type(path)[0] or ""
    return path.endswith((".webp", ".heic")) or (kind.startswith("image/") and "svg" not in kind)


def paths_in(history: Sequence[Message]) -> list[str]:
    return [each.additional_properties["path"] for message in history for each in _references(message)]


def _references(message: Message) -> list[Content]:
    return [content for content in message.contents if content.type == "uri"]


def attach(history: Sequence[Message], connection: Connection) -> tuple[list[Message], dict[str, str]]:
    """The history as it is sent, and why each image that is left out is, by its path."""
    sent = []
    unseen: dict[str, str] = {}
    for message in history:
        pictures: list[Content] = []
        left_out, room = {}, MAX_BYTES
        for reference in _references(message):
            path, size = (reference.additional_properties[key] for key in ("path", "size"))
            if not connection.sees_images:
                left_out[path] = "This agent's model cannot see images."
            elif size > room or len(pictures) == MAX_IMAGES:
                left_out[path] = f"A prompt can show {MAX_IMAGES} images, of {MAX_BYTES >> 20} MB in all."
            elif picture := _picture(reference):
                pictures.append(picture)
                room -= size
            else:
                left_out[path] = "It is not a PNG, JPEG, GIF or WebP image."
        sent.append(_rewritten(message, pictures, left_out) if pictures or left_out else message)
        unseen |= left_out
    return sent, unseen


def without(message: Message) -> Message:
    paths = paths_in([message])
    return _rewritten(message, [], paths) if paths else message


def _picture(reference: Content) -> Content | None:
    with blobs.open_blob((reference.uri or "").removeprefix(_SCHEME)) as file:
        data = file.read()
    kind = detect_media_type_from_base64(data_bytes=data)
    return Content.from_data(data, kind) if kind in _SEEN_BY_MODELS else None


def _rewritten(message: Message, pictures: list[Content], left_out: Iterable[str]) -> Message:
    note = f"\n\nYou are not shown these images: {', '.join(left_out)}" if left_out else ""
    return Message(message.role, [message.text + note, *pictures])
