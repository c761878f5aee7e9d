"""Tools whose servers have certificates from a private authority."""

import pytest

from codeact_app.tools import transport
from tests.integration.nginx import nginx
from tests.support import services
from tests.support.authority import Authority
from tests.tools import mcp_server
from tests.tools.rows import SECRET, outcome_of, row, script
from tests.tools.test_mcp import reviewed
from tests.tools.web_server import WebServer

KEYED = {"secret_headers": ["Authorization"], "secrets": {"Authorization": f"Bearer {SECRET}"}}


@pytest.fixture(autouse=True)
def trusting(settings, monkeypatch, authority):
    settings.CODEACT_PRIVATE_HOSTS = ["127.0.0.1"]
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    transport._tls.cache_clear()
    yield
    transport._tls.cache_clear()


def payment_tool(server):
    return row("http", url=f"https://localhost:{server.server_port}/pay", method="POST", **KEYED)


async def test_the_certificate_is_checked_against_the_name_though_the_address_is_dialled(authority):
    with WebServer(authority.server("localhost")) as server:
        told = await script("print((await it())['headers']['authorization'])", payment_tool(server))
    assert told == "[secret]"
    (request,) = server.requests
    assert request["headers"]["authorization"] == f"Bearer {SECRET}"


@pytest.mark.parametrize("fault", ["another name", "another authority"])
async def test_a_wrong_certificate_gets_no_request_and_is_a_certain_failure(authority, tmp_path, fault):
    tls = (
        authority.server("127.0.0.1") if fault == "another name" else Authority(tmp_path).server("localhost")
    )
    with WebServer(tls) as server:
        result = await outcome_of("await it()", payment_tool(server))
    assert (result.outcome, server.requests) == ("failed", [])
    assert "certificate" in result.error


async def test_an_mcp_tool(authority):
    with (
        mcp_server.serving(mcp_server.make_server()) as plain,
        nginx(authority, services.free_port(), plain.removesuffix("/mcp")) as url,
    ):
        tool = await reviewed("add", url=f"{url}/mcp", **KEYED)
        assert await script("print(await it_add(a=2, b=3))", tool) == "5"
