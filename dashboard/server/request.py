"""Request bodies: refused early when too large, and kept on disk until the application reads them."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from io import BytesIO
from typing import IO, Any

from daphne.http_protocol import WebRequest
from django.conf import settings

from codeact_app.storage.disk import explain_full_disk

MEGABYTE = 1024 * 1024
CHUNK_BYTES = 256 * 1024
# A client reads the refusal only once it has stopped sending, and closing earlier would reset it.
LINGER_SECONDS = 10

Receive = Callable[[], Awaitable[dict[str, Any]]]


class BoundedRequest(WebRequest):
    content: Any
    client: Any

    def __init__(self, channel: Any, *args: Any) -> None:
        # Twisted's own form parser would hold a whole upload in memory.
        super().__init__(channel, *args, parsePOSTFormSubmission=False)
        self.spooled: IO[bytes] | None = None
        self._refused = False

    def gotLength(self, length: int | None) -> None:
        self._limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        self._too_large = f"A request without files may be at most {self._limit // MEGABYTE} MB."
        if (self.getHeader(b"content-type") or b"").lower().startswith(b"multipart/form-data"):
            self._limit += settings.CODEACT_MAX_UPLOAD_BYTES
            megabytes = settings.CODEACT_MAX_UPLOAD_BYTES // MEGABYTE
            self._too_large = f"The files of one request may total at most {megabytes} MB."
        super().gotLength(length)
        if length and length > self._limit:
            self.requestHeaders.removeHeader(b"expect")
            self._refuse(413, self._too_large)

    def handleContentChunk(self, data: bytes) -> None:
        if self._refused:
            return
        if self.content.tell() + len(data) > self._limit:
            self._refuse(413, self._too_large)
            return
        try:
            self.content.write(data)
            self.content.flush()
        except OSError as error:
            self._refuse(507, explain_full_disk(error) or "The server could not store this request.")

    def process(self) -> None:
        if self._refused:
            self.transport.loseConnection()
            return
        self.requestHeaders.removeHeader(b"daphne-root-path")
        self._take_client_from_proxy()
        # Daphne would copy the whole file into its queue.
        if not isinstance(self.content, BytesIO):
            self.spooled, self.content = self.content, BytesIO()
        super().process()

    def _take_client_from_proxy(self) -> None:
        """Each trusted proxy appends its peer; what stands before those came from the client."""
        proxies = settings.CODEACT_PROXY_COUNT
        if proxies and (headers := self.requestHeaders.getRawHeaders(b"x-forwarded-for")):
            address = b",".join(headers).split(b",")[-proxies:][0]
            self.client = type(self.client)("TCP", address.strip().decode("latin-1"), 0)

    def _refuse(self, status: int, message: str) -> None:
        self._refused = True
        with suppress(OSError):
            self.content.close()
        self.content = BytesIO()
        body = json.dumps({"detail": message}).encode()
        self.transport.write(
            b"HTTP/1.1 %d Refused\r\nContent-Type: application/json\r\nContent-Length: %d\r\n"
            b"Connection: close\r\n\r\n%s" % (status, len(body), body)
        )
        asyncio.get_running_loop().call_later(LINGER_SECONDS, self.transport.abortConnection)


def receive_from_file(body: IO[bytes], receive: Receive) -> Receive:
    """Hands over the spooled body, then whatever daphne has queued: the body's end, and the disconnect."""

    async def receive_next() -> dict[str, Any]:
        if not body.closed and (chunk := body.read(CHUNK_BYTES)):
            await asyncio.sleep(0)
            return {"type": "http.request", "body": chunk, "more_body": True}
        body.close()
        return await receive()

    return receive_next
