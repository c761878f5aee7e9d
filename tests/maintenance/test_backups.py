import os
import shutil
import subprocess
from contextlib import ExitStack

import httpx2
import pytest

from tests.support import services
from tests.support.browser import sessions
from tests.support.desk import fenced
from tests.support.rest import wait_for
from tests.support.site import Site

CONFIGURATION = """
    [connections.offline]
    kind = "offline"
    [connections.keyed]
    kind = "openai"
    endpoint = "http://127.0.0.1:1/v1"
    model = "any"
    secrets_from_env = {{ api_key = "KEY" }}
    [mounts.notes]
    host_path = "{data}/mounts/notes"
    mount_path = "/notes"
    [agents.reporter]
    connection = "offline"
    mounts = ["notes"]
"""
COPIES_THE_NOTE = "open('/output/copy.txt', 'w').write(open('/notes/note.txt').read())"


@pytest.fixture(params=["SQLite", "PostgreSQL"])
def new_site(request, tmp_path):
    with ExitStack() as stack:

        def make(name):
            env = {"KEY": "a-key"}
            if request.param == "PostgreSQL":
                env["DATABASE_URL"] = stack.enter_context(services.postgres())
                env["REDIS_URL"] = stack.enter_context(services.redis())
                env["PATH"] = f"{services.postgres_programs()}:{os.environ['PATH']}"
            return stack.enter_context(Site(tmp_path / name, **env))

        yield make


def start(site):
    if "DATABASE_URL" in site.env:
        site.worker()
    site.serve()


def test_a_backup_made_while_serving_opens_whole_elsewhere(new_site, tmp_path):
    original = new_site("original")
    (original.data / "mounts/notes").mkdir(parents=True)
    (original.data / "mounts/notes/note.txt").write_text("kept")
    (original.data / "database.dump").write_text("Left by an earlier restore.")
    original.apply(CONFIGURATION.format(data=original.data))
    start(original)
    operator = original.person("operator")
    finished, waiting, under_way = (
        operator.ask("reporter", fenced(script))
        for script in (COPIES_THE_NOTE, COPIES_THE_NOTE, "print('started')\nwhile True:\n    pass")
    )
    for run in (finished, under_way):
        operator.decide(operator.next_approval(run))
    operator.ended(finished)
    before = operator.next_approval(waiting)
    wait_for(lambda: operator.events(under_way, "execution.output"), "the script to start")
    events = operator.events(finished)

    original.command("backup", tmp_path / "backup")
    assert "is in use" in original.command("backup", tmp_path / "backup", check=False).stderr
    assert "outside the data folder" in original.command("backup", original.data / "in", check=False).stderr
    operator.decide(before)  # The backup cannot know of this.
    assert operator.ended(waiting)["status"] == "completed"
    for process in original.processes:
        process.destroy()
    shutil.rmtree(original.data)

    restored = new_site("restored")
    shutil.copytree(tmp_path / "backup", restored.data)
    if url := restored.env.get("DATABASE_URL"):
        subprocess.run(
            ["pg_restore", "--dbname", url, restored.data / "database.dump"], env=restored.env, check=True
        )
    start(restored)
    operator = restored.client(operator.token)
    assert operator.events(finished) == events
    again = operator.next_approval(waiting)
    assert again["restored"] and not before.get("restored")
    assert operator.decide(before).status_code == 409
    cookies = {"sessionid": sessions(restored, operator="operator")["operator"]}
    page = httpx2.get(f"{restored.url}/runs/{waiting}/", cookies=cookies, trust_env=False).text
    assert "This may have run already" in page and "from a backup, so the request was issued again" in page
    assert operator.decide(again).status_code == 200
    assert operator.ended(waiting)["status"] == "completed"
    for run in (finished, waiting):
        assert [operator.download(artifact) for artifact in operator.artifacts(run)] == [b"kept"]
    assert "when the backup was made" in operator.run(under_way)["error"]
    assert "ok     Connection keyed" in restored.command("doctor").stdout
