"""A script's reads of whole files. The host holds several copies of each, so large ones take turns."""

import asyncio
import os
from codecs import BOM_UTF8
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from codeact_app.monty.errors import UnsafeFile
from codeact_app.monty.fs.mounts import Place
from codeact_app.monty.fs.overlay import MAX_FILE_BYTES, Overlay, read_whole
from codeact_app.monty.fs.overlay_os import OverlayOS
from codeact_app.monty.fs.text import decode_text, passes_for_utf8, size_as_text

T = TypeVar("T")

_SMALL_BYTES = 64 * 1024  # Below this, handing work to a thread costs more than doing it.
_LARGE_BYTES = 4_000_000


async def read_in_a_thread(read: Callable[..., T], *arguments: Any) -> T:
    """The thread's future would keep the content, as one more copy, while Monty sends it."""
    return (await asyncio.to_thread(lambda: [read(*arguments)])).pop()


class Reader:
    def __init__(
        self,
        overlays: dict[str, Overlay],
        legacy_encoding: str | None,
        take_turn: Callable[[], Awaitable[None]],
    ) -> None:
        self._overlays = overlays
        self.legacy_encoding = legacy_encoding
        self._take_turn = take_turn

    async def wait_for_turn(self, place: Place) -> int:
        """Returns the file's size."""
        size, overlay = 0, self._overlays.get(place.mount.mount_path)
        with suppress(OSError):
            info = (
                OverlayOS(overlay).path_stat(place.path) if overlay else os.stat(place.root / place.relative)
            )
            size = info.st_size
        if _LARGE_BYTES < size <= MAX_FILE_BYTES:
            await self._take_turn()
        return size

    async def text(self, place: Place) -> str | None:
        is_small = await self.wait_for_turn(place) <= _SMALL_BYTES
        return self.text_now(place) if is_small else await read_in_a_thread(self.text_now, place)

    def text_now(self, place: Place) -> str | None:
        """None where Monty is better placed to read it, or to say what is wrong."""
        if (data := self._content(place)) is None:
            return None
        if len(data) > _LARGE_BYTES and (size := self._size_if_utf8(data)):
            start = len(BOM_UTF8) if data.startswith(BOM_UTF8) else 0
            if not start and place.mount.mount_path not in self._overlays and not place.is_through_a_link():
                return None  # Monty makes no Python text of it, which would hold up the event loop.
            if size > MAX_FILE_BYTES:
                raise MemoryError(
                    f"{place.path} is too large to read as text. Read its bytes, and decode them."
                )
            return str(memoryview(data)[start:], "utf-8")
        try:
            return decode_text(data, self.legacy_encoding)
        except ValueError as error:
            raise ValueError(f"{place.path} is {error}. Name its encoding, or read it as bytes.") from None

    def _size_if_utf8(self, data: bytes) -> int | None:
        with suppress(UnicodeError):
            if not (self.legacy_encoding and passes_for_utf8(self.legacy_encoding)):
                return size_as_text(data)
        return None

    def _content(self, place: Place) -> bytes | None:
        if overlay := self._overlays.get(place.mount.mount_path):
            return overlay.content(overlay.file(place.path))
        try:
            try:
                return read_whole(place.root, place.relative)
            except UnsafeFile:
                return read_whole(place.root, place.link_target())
        except (OSError, ValueError):
            return None
