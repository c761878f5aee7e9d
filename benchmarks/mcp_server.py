"""Scripts over MCP, beside FastMCP's code mode. Nothing needs approval; we store everything, it nothing."""

import asyncio
import itertools
import statistics
import subprocess
import sys
from contextlib import AsyncExitStack

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from benchmarks import workload
from benchmarks.stage import runs_a_second, staged, table, timed
from tests.support.rest import wait_for
from tests.support.services import free_port
from tests.support.site import ROOT

ROUNDS = 60
AGENT = """
[tools.add]
kind = "python"
function = "benchmarks.workload:add"
approval_mode = "never_require"
read_only = true

[agents.outside]
tools = ["add"]
approval_mode = "never_require"
"""
numbers = itertools.count(1000)  # Each script differs, so that no cache answers for it.


def serve_peer(port):
    from fastmcp import FastMCP
    from fastmcp.experimental.transforms.code_mode import CodeMode

    server = FastMCP("peer", transforms=[CodeMode()])
    server.tool(workload.add)
    server.run(transport="http", port=port, show_banner=False, log_level="error")


async def ours(client, calls):
    n = next(numbers)
    code = f"n = {n}\nfor _ in range({calls}):\n    n = await add(a=n, b=1)\nn"
    result = (await client.call_tool("execute_code", {"code": code})).structured_content
    assert (result["status"], result["text"]) == ("completed", str(n + calls)), result


async def peers(client, calls):
    n = next(numbers)
    call = "(await call_tool('add', {'a': n, 'b': 1}))['result']"
    code = f"n = {n}\nfor _ in range({calls}):\n    n = {call}\nreturn n"
    result = await client.call_tool("execute", {"code": code})
    assert result.content[0].text == str(n + calls), result


async def connect(stack, url, token=""):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    http = await stack.enter_async_context(httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60))
    return await stack.enter_async_context(Client(streamable_http_client(url, http_client=http)))


async def compare(our_url, token, peer_url):
    async with AsyncExitStack() as stack:
        sides = [(peers, await connect(stack, peer_url)), (ours, await connect(stack, our_url, token))]
        rows = []
        for calls in (1, 40):
            times = [[await timed(run(client, calls)) for run, client in sides] for _ in range(ROUNDS + 5)][
                5:
            ]
            peer, our = (statistics.median(column) * 1000 for column in zip(*times, strict=True))
            rows.append(
                [
                    f"A script of {calls} read-only calls",
                    f"{peer:.1f} ms",
                    f"{our:.1f} ms",
                    f"{peer / our:.2f}x",
                ]
            )
        peer, our = [await runs_a_second(lambda r=run, c=client: r(c, 1), 400, 40) for run, client in sides]
        rows.append(["Scripts a second, 40 at once", f"{peer:.0f}", f"{our:.0f}", f"{our / peer:.2f}x"])
        table(["Work", "FastMCP", "Ours", "Times as fast"], rows)


def is_listening(url):
    try:
        return httpx2.get(url, trust_env=False)
    except httpx2.TransportError:
        return None


def main():
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.mcp_server", str(port)]
    with staged() as site, subprocess.Popen(command, cwd=ROOT) as peer:
        try:
            site.apply(AGENT)
            token = site.command("token", "create", "operator", "--scope", "mcp").stdout.strip()
            site.serve()
            wait_for(lambda: is_listening(f"http://127.0.0.1:{port}/"), "FastMCP to start")
            asyncio.run(compare(f"{site.url}/mcp/outside/", token, f"http://127.0.0.1:{port}/mcp"))
        finally:
            peer.kill()


if __name__ == "__main__":
    serve_peer(int(sys.argv[1])) if sys.argv[1:] else main()
