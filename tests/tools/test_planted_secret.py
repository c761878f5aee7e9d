import base64
import json
import logging
from urllib.parse import quote

from django.apps import apps

from codeact_app import tools
from codeact_app.actions import runs
from codeact_app.engine.database import db
from codeact_app.models import Connection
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


async def test_a_secret_that_servers_echo_is_nowhere_after_a_run(web, make_agent, operator, settle, caplog):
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

    assert run.status == "completed"
    assert printed(run).count("[secret]") == 8
    assert web.requests[0]["headers"]["authorization"] == f"Bearer {SECRET}"
    places = {
        "database": [list(table.objects.values()) for table in apps.get_models()],
        "logs": caplog.text,
        "model": model.requests,
    }
    for name, place in places.items():
        assert "[secret]" in str(place), name
        assert CORE not in str(place) and ENCODED[:16] not in str(place), name
