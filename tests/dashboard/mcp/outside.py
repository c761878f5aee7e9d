"""An installation whose agents have no model, and an outside client of it."""

from contextlib import asynccontextmanager, contextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.site import Site

CONFIGURATION = """
[tools.fetch_data]
kind = "python"
function = "codeact_app.examples.tools:fetch_data"
approval_mode = "never_require"
read_only = true

[tools.record]
kind = "python"
function = "tests.chaos.ledger:record"
approval_mode = "never_require"

[groups.finance]

[agents.careful]
instructions = "Mind the books."
tools = ["fetch_data", "record"]

[agents.trusted]
tools = ["fetch_data", "record"]
approval_mode = "never_require"

[agents.closed]
groups = ["finance"]
"""


class Outside:
    @classmethod
    @contextmanager
    def opened(cls, folder):
        env = {"CODEACT_TOOL_MODULES": "tests.chaos.ledger", "LEDGER": folder / "ledger"}
        with Site(folder, CODEACT_MCP_WAIT_SECONDS=2, **env) as site:
            yield cls(site)

    def __init__(self, site):
        self.site = site
        (site.folder / "ledger").touch()
        site.apply(CONFIGURATION)
        self.server = site.serve()
        self.operator = site.person("operator")
        self.token = self.mcp_token("operator")

    def mcp_token(self, name):
        return self.site.command(
            "token", "create", name, "--scope", "mcp", "--label", "Editor"
        ).stdout.strip()

    def url(self, agent="careful"):
        return f"{self.site.url}/mcp/{agent}/"

    def recorded(self, job):
        return (self.site.folder / "ledger").read_text().count(f'"{job}"')

    @asynccontextmanager
    async def connected(self, agent="careful", token=None, **options):
        headers = {"Authorization": f"Bearer {token or self.token}"}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(self.url(agent), http_client=http), **options) as client,
        ):
            yield client


async def execute(client, code, **arguments):
    return (await client.call_tool("execute_code", {"code": code, **arguments})).structured_content


async def ended(client, result):
    while result["status"] == "waiting":
        result = (
            await client.call_tool("wait_for_result", {"execution": result["execution"]})
        ).structured_content
    return result


async def finish(client, code, **arguments):
    return await ended(client, await execute(client, code, **arguments))
