from contextlib import ExitStack

import httpx2
import psutil

from tests.support import services
from tests.support.browser import sessions
from tests.support.site import Site

SIZE = 40_000_000


def test_stalled_downloads_hold_neither_memory_nor_database_connections(tmp_path):
    with ExitStack() as stack:
        database, redis = stack.enter_context(services.postgres()), stack.enter_context(services.redis())
        site = Site(tmp_path, DATABASE_URL=database, REDIS_URL=redis, CODEACT_DATABASE_POOL=4)
        stack.enter_context(site).command("migrate")
        site.apply('[connections.scripted]\nkind = "offline"\n[agents.clerk]\nconnection = "scripted"')
        server, operator = psutil.Process(site.serve().pid), site.person("operator")
        form = {
            "data": {"agent": "clerk", "prompt": "Keep this"},
            "files": {"files": ("big.bin", bytes(SIZE))},
        }
        run = operator.call("POST", "/runs", **form)["id"]
        (file,) = operator.call("GET", f"/runs/{run}/artifacts?kind=uploaded")["items"]
        cookies = {"sessionid": sessions(site, operator="operator")["operator"]}
        browser = httpx2.Client(base_url=site.url, cookies=cookies, trust_env=False, timeout=25)
        assert stack.enter_context(browser).get("/runs/").status_code == 200
        before = server.memory_info().rss

        address = f"/artifacts/{file['id']}/download/"
        downloads = [stack.enter_context(browser.stream("GET", address)) for _ in range(5)]

        assert browser.get("/runs/").status_code == 200
        assert len(downloads[0].read()) == SIZE
        assert server.memory_info().rss - before < SIZE
