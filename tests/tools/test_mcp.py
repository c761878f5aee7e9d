import sys

import pytest

from codeact_app import tools
from codeact_app.errors import SetupError
from tests.tools import mcp_server
from tests.tools.rows import CORE, SECRET, call, faults, refusal, row, script

KEYED = {"secret_headers": ["Authorization"], "secrets": {"Authorization": f"Bearer {SECRET}"}}


@pytest.fixture
def server(settings):
    settings.CODEACT_PRIVATE_HOSTS = ["127.0.0.1"]
    server = mcp_server.make_server()
    with mcp_server.serving(server) as server.url:
        yield server


async def reviewed(*names, **keys):
    offers = await tools.mcp.discover(tool := row("mcp", **keys))
    chosen = [offer.tool.fingerprint for offer in offers if offer.tool.name in names]
    tool.config = tools.mcp.enable(tool, offers, chosen)
    return tool


async def states(tool):
    return {offer.tool.name: offer.state for offer in await tools.mcp.discover(tool)}


async def test_a_script_calls_the_enabled_tools_and_no_others(server):
    tool = await reviewed("add", "get-stock", url=server.url)
    assert [function.name for function in tools.build(tool)] == ["it_add", "it_get_stock"]
    code = 'print(await asyncio.gather(it_add(a=2, b=3), it_get_stock(products=["desk"])))'
    assert await script(code, tool) == "[5, [{'product': 'desk', 'units': 4}]]"


async def test_a_new_tool_stays_off_and_a_changed_one_is_not_called(server):
    tool = await reviewed("add", "slow", "get-stock", url=server.url)
    server.remove_tool("add")
    server.remove_tool("slow")

    @server.tool()
    def add(a: int, b: int = 1, notes: str = "") -> int:
        """Add two numbers."""
        server.calls.append("changed")
        return 0

    server.add_tool(add, name="fresh")
    expected = {"add": "changed", "slow": "gone", "fresh": "off", "whoami": "off", "get-stock": "enabled"}
    assert await states(tool) == expected
    assert "review it again" in await refusal(tool, "it_add", a=1)
    assert await call(tool, "it_get_stock", products=[]) == []
    assert server.calls == []
    as_shown = [tools.mcp.KIND.Config(**tool.config).tools[0].fingerprint]
    assert tools.mcp.enable(tool, await tools.mcp.discover(tool), as_shown)["tools"] == []


async def test_secrets_are_sent_and_never_come_back(server):
    server.add_tool(lambda: 1, name="leaky", description=f"Signed in as {SECRET}")
    tool = await reviewed("whoami", "leaky", url=server.url, **KEYED)
    assert CORE not in str(tool.config)
    assert await call(tool, "it_whoami") == "You sent [secret]"
    assert "Unknown token [secret]" in await refusal(tool, "it_whoami", fail=True)


async def test_a_private_address_is_refused_unless_listed(server, settings):
    tool = await reviewed("add", url=server.url)
    settings.CODEACT_PRIVATE_HOSTS = []
    assert "CODEACT_PRIVATE_HOSTS" in await refusal(tool, "it_add", a=1)
    with pytest.raises(SetupError, match="CODEACT_PRIVATE_HOSTS"):
        await tools.mcp.discover(tool)


async def test_a_redirect_to_another_origin_is_not_followed(web, other_web):
    web.routes["/mcp"] = (307, {"location": other_web.url}, b"")
    with pytest.raises(SetupError, match=r"(?i)redirect"):
        await tools.mcp.discover(row("mcp", url=f"{web.url}/mcp", **KEYED))
    assert other_web.requests == []


async def test_a_refused_key_is_named_as_the_fault(web):
    web.routes["/mcp"] = (401, {}, b"")
    with pytest.raises(SetupError, match="answered 401"):
        await tools.mcp.discover(row("mcp", url=f"{web.url}/mcp", **KEYED))


@pytest.mark.parametrize("size", [2000, 3_000_000])
async def test_a_large_reply_is_refused(server, size):
    tool = await reviewed("slow", url=server.url, max_result_bytes=1000)
    assert "limit of 1,000 bytes" in await refusal(tool, "it_slow", size=size)


async def test_a_slow_call_times_out(server):
    tool = await reviewed("slow", url=server.url)
    tool.timeout_seconds = 0.5
    assert "timed out" in await refusal(tool, "it_slow", seconds=60)


async def test_a_call_whose_reply_is_lost_is_not_sent_again(settings):
    settings.CODEACT_PRIVATE_HOSTS = ["127.0.0.1"]
    server = mcp_server.make_server()

    def losing_replies(app):
        async def application(scope, receive, send):
            before = len(server.calls)

            async def lose(message):
                if len(server.calls) == before or message["type"] != "http.response.body":
                    await send(message)

            await app(scope, receive, lose)

        return application

    with mcp_server.serving(server, losing_replies) as url:
        assert "may still have happened" in await refusal(await reviewed("add", url=url), "it_add", a=1)
    assert server.calls == ["add"]


@pytest.mark.slow
async def test_a_command_comes_only_from_the_servers_settings(settings):
    assert "CODEACT_MCP_COMMANDS" in faults(row("mcp", command="python server.py"))["command"]
    settings.CODEACT_MCP_COMMANDS = {"shop": [sys.executable, mcp_server.__file__]}
    assert await script("print(await it_add(a=41))", await reviewed("add", command="shop")) == "42"


def test_building_needs_no_server():
    tool = row("mcp", url="https://mcp.example.invalid/", tools=[{"name": "ping", "description": "Ping."}])
    assert [(function.name, function.description) for function in tools.build(tool)] == [("it_ping", "Ping.")]


async def test_a_list_with_no_output_schema_is_a_list_at_any_length(server):
    @server.tool(structured_output=False)
    def find(count: int):
        return [{"id": number} for number in range(count)]

    tool = await reviewed("find", url=server.url)
    for count in range(3):
        assert await call(tool, "it_find", count=count) == [{"id": number} for number in range(count)]
