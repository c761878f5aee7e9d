import asyncio
import json
import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from websockets.sync.client import connect

from tests.dashboard.browser import journey
from tests.integration.nginx import nginx
from tests.support import services
from tests.support.desk import fenced
from tests.support.rest import next_events
from tests.support.site import Site


@pytest.fixture(scope="module")
def proxied(tmp_path_factory, authority):
    port = services.free_port()
    env = {"CODEACT_PUBLIC_URL": f"https://localhost:{port}", "CODEACT_TOOL_MODULES": journey.TOOL_MODULES}
    with (
        Site(tmp_path_factory.mktemp("site"), **env) as site,
        nginx(authority, port, site.serve().url) as url,
    ):
        direct = site.person("program")
        options = {"verify": authority.client(), "trust_env": False, "timeout": 60}
        with httpx2.Client(base_url=url, headers=direct.headers, **options) as https:
            yield SimpleNamespace(site=site, url=url, direct=direct, https=https, options=options)
        assert "Traceback" not in site.logs


def test_the_main_job_in_a_browser(proxied, browse):
    # Chromium cannot be given an authority for one profile. The other tests check the certificate.
    journey.do_the_main_job(proxied.site, browse, proxied.url, ignore_https_errors=True)
    secure = {cookie["name"] for cookie in browse.contexts[0].cookies() if cookie["secure"]}
    assert secure >= {"sessionid", "csrftoken"}
    assert "max-age" in proxied.https.get("/").headers["Strict-Transport-Security"]


def test_a_program_uploads_follows_the_socket_and_downloads(proxied, authority):
    content = os.urandom(9 * 2**20)  # Over nginx's default limit, and over the server's for a plain request.
    prompt = fenced("open('/output/copy.bin', 'wb').write(open('/input/big.bin', 'rb').read())")
    started = proxied.https.post(
        "/api/v1/runs", data={"agent": "example", "prompt": prompt}, files={"files": ("big.bin", content)}
    )
    run = started.raise_for_status().json()["id"]
    address, headers = f"{proxied.url.replace('https', 'wss')}/ws/runs/{run}/", proxied.direct.headers
    with connect(address, additional_headers=headers, ssl=authority.client(), proxy=None) as socket:
        proxied.direct.decide(proxied.direct.next_approval(run))
        events = next_events(socket)
        while events[-1]["data"].get("status") != "completed":
            events += next_events(socket)
    assert events == proxied.direct.events(run)
    (copy,) = proxied.direct.artifacts(run)
    assert proxied.https.get(f"/api/v1/artifacts/{copy['id']}/download").content == content


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_an_mcp_client_hears_of_the_wait_while_it_lasts_and_gets_its_file(proxied, mode):
    token = proxied.site.command("token", "create", "program", "--scope", "mcp").stdout.strip()
    code = f"open('/output/mode.txt', 'w').write({json.dumps(mode)})"

    async def approve_when_told(count, total, message):
        """If nginx held the progress back, the call would end as `waiting`."""
        if f"{proxied.url}/runs/" in message:
            for approval in proxied.direct.pending(message.partition("/runs/")[2].partition("/")[0]):
                proxied.direct.decide(approval)

    async def call():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, **proxied.options) as http,
            Client(
                streamable_http_client(f"{proxied.url}/mcp/example/", http_client=http), mode=mode
            ) as client,
        ):
            answer = await client.call_tool(
                "execute_code", {"code": code}, progress_callback=approve_when_told
            )
            assert answer.structured_content["status"] == "completed"
            (file,) = answer.structured_content["files"]
            assert file["url"].startswith(proxied.url)
            return (await http.get(file["url"])).text

    with ThreadPoolExecutor() as elsewhere:  # Playwright's loop runs in this thread.
        assert elsewhere.submit(asyncio.run, call()).result() == mode
