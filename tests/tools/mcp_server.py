"""An MCP server on the official SDK. Run as a program, it speaks over stdio."""

import asyncio
import socket
import threading
from contextlib import contextmanager

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel


class Stock(BaseModel):
    product: str
    units: int


def make_server():
    server = MCPServer("shop", log_level="CRITICAL")
    server.calls = []

    @server.tool()
    def add(a: int, b: int = 1) -> int:
        """Add two numbers."""
        server.calls.append("add")
        return a + b

    @server.tool(name="get-stock", annotations={"readOnlyHint": True})
    def stock(products: list[str]) -> list[Stock]:
        return [Stock(product=product, units=len(product)) for product in products]

    @server.tool()
    def whoami(ctx: Context, fail: bool = False) -> str:
        token = ctx.request_context.request.headers["authorization"].removeprefix("Bearer ")
        if fail:
            raise ToolError(f"Unknown token {token}")
        return f"You sent {token}"

    @server.tool()
    async def slow(size: int = 0, seconds: float = 0) -> str:
        server.calls.append("slow")
        await asyncio.sleep(seconds)
        return "x" * size

    return server


@contextmanager
def serving(server, wrap=lambda app: app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        app = wrap(server.streamable_http_app())
        web = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none", timeout_graceful_shutdown=0.1))
        thread = threading.Thread(target=web.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            web.should_exit = True
            thread.join(10)


if __name__ == "__main__":
    make_server().run()
