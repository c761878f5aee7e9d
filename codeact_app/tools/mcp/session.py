"""A short session with an MCP server, opened by Agent Framework's client."""

import json
import shlex
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import httpx2
from agent_framework import MCPStdioTool, MCPStreamableHTTPTool
from django.conf import settings
from mcp import Client

from codeact_app.monty.errors import ToolError
from codeact_app.tools import authorising, origins
from codeact_app.tools.kind import Spec
from codeact_app.tools.limits import too_large
from codeact_app.tools.mcp.config import Config, ReviewedTool
from codeact_app.tools.transport import GuardedTransport

MAX_PAGES = 100
_BAD_REQUEST_CODES = (-32601, -32602)  # JSON-RPC: no such method, and invalid parameters.
LISTING_BYTES = 4 * 1024 * 1024


class Refused(ToolError):
    """The server turned a request down without acting on it."""


@asynccontextmanager
async def connected(spec: Spec, config: Config) -> AsyncIterator[Client]:
    """Raises ToolError.

    Yields the SDK client inside the framework's, because the framework's own `call_tool` sends a call
    again after a lost connection, and an approved effect must happen at most once.
    """
    transport = _WatchedTransport(spec)
    options: dict[str, Any] = {"load_tools": False, "load_prompts": False, "request_timeout": None}
    server: MCPStdioTool | MCPStreamableHTTPTool
    async with AsyncExitStack() as stack:
        if config.command:
            line = settings.CODEACT_MCP_COMMANDS[config.command]
            command, *arguments = shlex.split(line) if isinstance(line, str) else line
            server = MCPStdioTool(spec.name, command, args=arguments, **options)
        else:
            # The SDK follows a redirect only within the origin, so the headers go nowhere else.
            secrets = origins.secret_header_values(spec, config.secret_headers)
            headers = {**config.headers, **secrets, "Accept-Encoding": "identity"}
            http = httpx2.AsyncClient(transport=transport, headers=headers, trust_env=False, timeout=None)
            await stack.enter_async_context(http)
            server = MCPStreamableHTTPTool(spec.name, config.url, http_client=http, **options)
        try:
            await stack.enter_async_context(server)
            yield server._require_connection().client  # type: ignore[misc]
        except ToolError:
            raise
        except Exception as error:
            cause = _cause(error)
            kind = Refused if getattr(cause, "code", None) in _BAD_REQUEST_CODES else ToolError
            message = f"The MCP server failed: {str(cause) or type(cause).__name__}"
            raise transport.fault or kind(message) from None


async def offered(client: Client, spec: Spec) -> list[tuple[ReviewedTool, bool]]:
    """The server's tools as it describes them now, each with whether it claims to be read-only."""
    scrubber = spec.scrubber()

    def as_text(schema: dict[str, Any] | None) -> str:
        return json.dumps(scrubber.value(schema), ensure_ascii=False) if schema else ""

    tools, cursor = [], None
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            # Not validated here: one tool's broken schema must not hide the others.
            described = ReviewedTool.model_construct(
                name=scrubber.text(tool.name),
                description=scrubber.text(tool.description or "").strip(),
                input_schema=as_text(tool.input_schema),
                output_schema=as_text(tool.output_schema),
            )
            tools.append((described, bool(tool.annotations and tool.annotations.read_only_hint)))
        if not (cursor := page.next_cursor):
            return tools
    raise ToolError(f"The MCP server lists more than {MAX_PAGES} pages of tools.")


def _cause(error: BaseException) -> BaseException:
    while inner := (error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__):
        error = inner
    return error


class _WatchedTransport(GuardedTransport):
    """Bounds each reply, and keeps the first fault, which the SDK reports as a closed connection."""

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.cap = spec.max_result_bytes
        self.credential = spec.credential
        self.fault: ToolError | None = None

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            response = await authorising.send_with(self.credential, request, super().handle_async_request)
        except ToolError as refusal:
            self.fault = refusal
            raise
        if response.status_code in (401, 403) and request.method == "POST":
            self.fault = Refused(f"The MCP server answered {response.status_code}. {self._advice(response)}")
        elif response.status_code == 429 and request.method == "POST":
            self.fault = Refused("The MCP server answered 429: it has had too many requests.")
        # The SDK reads whole bodies, so they are inflated and counted here.
        headers = [pair for pair in response.headers.multi_items() if pair[0] != "content-encoding"]
        return httpx2.Response(response.status_code, headers=headers, stream=_Bounded(response, self))

    def _advice(self, refusal: httpx2.Response) -> str:
        if self.credential:
            return f"Check the credential {self.credential.row}."
        if "resource_metadata" in refusal.headers.get("www-authenticate", ""):
            return "It wants OAuth: give the tool a credential of the kind oauth2-client."
        return "Check its credential or secret headers."


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, transport: _WatchedTransport) -> None:
        self.response = response
        self.transport = transport

    async def __aiter__(self) -> AsyncIterator[bytes]:
        # A result travels twice, as text and as structure, and escaped. The exact cap is applied later.
        room = 3 * self.transport.cap + LISTING_BYTES
        async for chunk in self.response.aiter_bytes():
            if (room := room - len(chunk)) < 0:
                self.transport.fault = too_large(self.transport.cap)
                raise httpx2.ReadError("The reply is too large.")
            yield chunk

    async def aclose(self) -> None:
        await self.response.aclose()
