import logging

import pytest

from codeact_app import tools
from codeact_app.models import Credential
from codeact_app.storage import vault
from codeact_app.tools import credentials
from tests.tools.mcp_server import make_server, serving
from tests.tools.rows import CORE, SECRET, call, faults, outcome_of, refusal, row, script
from tests.tools.token_server import TokenServer


def credential(origin, kind="header", secret=SECRET, **columns):
    made = Credential(name="shop", kind=kind, origin=origin, **columns)
    made.sealed_secrets = vault.seal({made.secret_name: secret})
    return made


def oauth(origin, server):
    return credential(origin, "oauth2-client", token_url=server.url, client_id="dashboard", scope="orders")


def tokens_sent(web):
    return [sent["headers"]["authorization"].removeprefix("Bearer ") for sent in web.requests]


@pytest.mark.parametrize("how", [{"header": "X-Key"}, {"kind": "query", "parameter": "key"}])
async def test_a_credential_goes_only_to_its_origin_and_never_to_the_script(web, other_web, how):
    web.routes["/away"] = (302, {"location": other_web.url}, b"")
    tool = row("http", domains=[web.url, other_web.url], credential=credential(web.url, **how))
    assert "[secret]" in (told := str(await call(tool, url=web.url))) and CORE not in told
    await call(tool, url=f"{web.url}/away")
    await call(tool, url=other_web.url)
    assert [CORE in str(sent) for sent in web.requests + other_web.requests] == [True, True, False, False]


def test_a_tool_for_another_origin_cannot_use_it():
    shop = credential("https://shop.example.com")
    assert "only for" in faults(row("http", url="https://example.com/", credential=shop))["credential"]
    assert "only for" in faults(row("http", domains=["*.example.com"], credential=shop))["credential"]
    python = row("python", function="codeact_app.examples.tools:compute", credential=shop)
    assert "Only an HTTP tool" in faults(python)["credential"]


@pytest.mark.parametrize("basic", [True, False])
async def test_tools_share_one_token_which_stays_out_of_results_and_logs(web, other_web, caplog, basic):
    caplog.set_level(logging.DEBUG)
    server = TokenServer(other_web, SECRET, basic)
    shared = oauth(web.url, server)
    rows = [row("http", name=name, url=web.url, credential=shared) for name in "ab"]
    told = await script("await asyncio.gather(a(), a(), b(), b())", *rows)
    assert tokens_sent(web) == server.issued * 4
    assert "Bearer [secret]" in told and server.issued[0] not in told
    assert all(
        server.issued[0] not in each.getMessage() for each in caplog.records if "oauthlib" not in each.name
    )


async def test_a_token_is_renewed_when_it_is_old_or_withdrawn(web, other_web):
    server = TokenServer(other_web, SECRET)
    tool = row("http", url=web.url, method="POST", credential=oauth(web.url, server))
    await call(tool)
    credentials.live(tool.credential).fresh_until -= 3500
    await call(tool)
    withdrawn = server.issued[-1]
    web.routes["/"] = lambda sent: (401 if withdrawn in str(sent) else 200, {}, withdrawn.encode())
    assert await call(tool) == "[secret]"
    assert tokens_sent(web) == [server.issued[n] for n in (0, 1, 1, 2)]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (None, "answered 401 (invalid_client)"),
        ((200, {}, b"<html>"), "got no token"),
        ((200, {}, b"[]"), "got no token"),
    ],
)
async def test_a_call_without_a_token_failed_and_says_why(web, other_web, reply, words):
    server = TokenServer(other_web, "another secret")
    other_web.routes["/token"] = reply or server.answer
    result = await outcome_of("await it()", row("http", url=web.url, credential=oauth(web.url, server)))
    assert (result.outcome, web.requests) == ("failed", [])
    assert words in result.error


async def test_an_mcp_server_that_wants_oauth_says_so_and_takes_a_token(web):
    tokens = TokenServer(web, SECRET)

    def protected(app):
        async def check(scope, receive, send):
            token = dict(scope.get("headers", ())).get(b"authorization", b"").decode().removeprefix("Bearer ")
            if scope["type"] != "http" or token in tokens.issued:
                return await app(scope, receive, send)
            challenge = (
                b"www-authenticate",
                b'Bearer resource_metadata="/.well-known/oauth-protected-resource"',
            )
            await send({"type": "http.response.start", "status": 401, "headers": [challenge]})
            return await send({"type": "http.response.body"})

        return check

    with serving(make_server(), protected) as url:
        tool = row("mcp", url=url, credential=oauth(url.removesuffix("/mcp"), tokens))
        offers = await tools.mcp.discover(tool)
        tool.config = tools.mcp.enable(tool, offers, [offer.tool.fingerprint for offer in offers])
        assert await call(tool, "it_whoami") == "You sent [secret]"
        tool.credential = None
        assert "It wants OAuth" in await refusal(tool, "it_whoami")
