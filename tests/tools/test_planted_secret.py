import base64
import html
import json
import logging
import re
from asyncio import to_thread
from urllib.parse import quote

from asgiref.sync import async_to_sync
from django.apps import apps
from django.test import Client

from codeact_app import tools
from codeact_app.actions import runs
from codeact_app.models import AuditEntry, Connection
from codeact_app.runtime.database import db
from tests.dashboard.admin.helpers import page_of, submit
from tests.support.desk import fenced, printed
from tests.support.model_server import ModelServer
from tests.tools import mcp_server
from tests.tools.rows import CORE, SECRET, row

ENCODED = base64.b64encode(SECRET.encode()).decode()
SCRIPT = """
print(await api(path="echo"))
print(await shop_whoami())
for attempt in (api(path="denied"), shop_whoami(fail=True)):
    try:
        await attempt
    except Exception as error:
        print(error)
await api(path="denied")
"""


async def text_of(page):
    return b"".join([chunk async for chunk in page]).decode() if page.streaming else page.text


def pages_of(admin, run, api, shop):
    """The text of each page that shows the run or its tools, after an admin has used the panel."""
    client = Client()
    client.force_login(admin)
    key = {"secret_query_0_value": SECRET}
    seen = {
        "saved": submit(client, page_of(api), description="Echoes.", **key),
        "refused": submit(client, page_of(api), url="nonsense", **key),
        "tried": client.post(f"{page_of(api)}try/", {"api-path": "echo"}),
        "denied": client.post(f"{page_of(api)}try/", {"api-path": "denied"}),
    }
    assert "is saved" in seen["saved"].text
    assert "[secret]" in seen["tried"].text and "[secret]" in seen["denied"].text
    parts = ("", "changes/", "receipt/", "receipt.json", "export.md", "export.json")
    addresses = [
        *(f"/runs/{run.pk}/{part}" for part in parts),
        f"/runs/{run.pk}/output/{run.executions.get().pk}/",
        *("/runs/?q=secret", "/overview/", "/admin/tools/", "/admin/audit/", f"{page_of(shop)}review/"),
        *map(page_of, (api, shop, run.agent, run.agent.connection, *AuditEntry.objects.all())),
    ]
    seen |= {address: client.get(address) for address in addresses}
    assert {name: page.status_code for name, page in seen.items()} == dict.fromkeys(seen, 200)
    # Also without its tags, since highlighting could split a secret between two of them.
    sources = {name: async_to_sync(text_of)(page) for name, page in seen.items()}
    return {name: html.unescape(source + re.sub("<[^>]*>", "", source)) for name, source in sources.items()}


async def test_a_secret_that_servers_echo_is_nowhere_after_a_run(
    web, make_agent, operator, admin, settle, caplog
):
    for name in ("", "httpx2", "httpcore2", "mcp.client", "agent_framework", "codeact_app"):
        caplog.set_level(logging.DEBUG, name or None)
    caplog.handler.addFilter(lambda record: not record.name.startswith(("mcp.server", "sse_", "uvicorn")))
    echoes = f"{SECRET} {quote(SECRET)} {json.dumps(SECRET)} {ENCODED}"
    web.routes["/denied"] = (403, {"x-seen": echoes}, echoes.encode())
    secrets = {"Authorization": f"Bearer {SECRET}", "key": SECRET}
    common = {"secret_headers": ["Authorization"], "approval_mode": "never_require"}

    with ModelServer() as model, mcp_server.serving(mcp_server.make_server()) as url:
        api = row("http", secrets, name="api", url=web.url + "/{path}", secret_query=["key"], **common)
        shop = row("mcp", secrets, name="shop", url=url, **common)
        offers = await tools.mcp.discover(shop)
        shop.config = tools.mcp.enable(shop, offers, [offer.tool.fingerprint for offer in offers])
        api.save()
        shop.save()
        connection = Connection.objects.create(name="m", kind="openai", endpoint=model.endpoint(), model="m")
        agent = make_agent(
            tools=[api, shop],
            connection=connection,
            approval_mode="never_require",
            include_detailed_errors=True,
        )
        run = await settle(await db(runs.start_run, operator, agent.name, fenced(SCRIPT)))
        pages = await to_thread(pages_of, admin, run, api, shop)

    assert run.status == "completed"
    assert printed(run).count("[secret]") == 8
    assert web.requests[0]["headers"]["authorization"] == f"Bearer {SECRET}"
    places = {
        "database": [list(table.objects.values()) for table in apps.get_models()],
        "logs": caplog.text,
        "model": model.requests,
        "run page": pages[f"/runs/{run.pk}/"],
    }
    for name, place in places.items():
        assert "[secret]" in str(place), name
    for name, place in (places | pages).items():
        assert CORE not in str(place) and ENCODED[:16] not in str(place), name
