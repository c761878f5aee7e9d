"""Adds this version's installations, on both databases, to the tests: `python -m tests.upgrade.make_folder`.

Run it once for each release, after setting the version. Never remake or remove a released one.
Their keys and tokens protect nothing else.
"""

import json
import sqlite3
import subprocess
import tarfile
import tempfile
import tomllib
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psycopg
import pydantic_monty

from tests.support import services
from tests.support.model_server import ModelServer
from tests.support.rest import ENDED, wait_for
from tests.support.site import ROOT, Site

KEY = "not-a-real-key"
CONNECTION = """
[connections.loopback]
kind = "openai"
endpoint = "{}"
model = "scripted-server"
secrets_from_env = {{ api_key = "FIXTURE_KEY" }}
"""
CONFIGURATION = """
[connections.scripted]
kind = "offline"

[tools.pay]
kind = "python"
function = "tests.upgrade.tools:pay"

[tools.confirm]
kind = "python"
function = "tests.upgrade.tools:confirm"

[tools.read_table]
kind = "python"
function = "codeact_app.builtin_tools:read_table"
read_only = true

# Never called. If a later version described these differently, the votes on `pair` would be lost.
[tools.refund]
kind = "http"
method = "POST"
url = "http://127.0.0.1:9/orders/{order}/refunds"
parameters = [{ name = "amount", type = "number" }]
secret_headers = ["Authorization"]
secrets_from_env = { Authorization = "FIXTURE_KEY" }

[tools.fetch]
kind = "http"
domains = ["http://127.0.0.1:9"]
methods = ["GET"]

[tools.query]
kind = "sql"
path = "mounts/shop.db"

[mounts.shared]
host_path = "mounts/shared"
mount_path = "/shared"
mode = "read-write"

[agents.keeper]
connection = "loopback"
tools = ["pay", "confirm"]
mounts = ["shared"]
approval_expiry_seconds = 2000000000

[agents.pair]
connection = "scripted"
tools = ["pay", "refund", "fetch", "query"]
required_approvals = 2
approval_expiry_seconds = 2000000000

[agents.analyst]
connection = "scripted"
tools = ["read_table", "pay"]
approval_expiry_seconds = 2000000000

[agents.tidier]
connection = "scripted"
mounts = ["shared"]

[rules.tidying]
agent = "tidier"
readable_mounts = ["shared"]
writable_mounts = ["shared"]
deletable_mounts = ["shared"]
movable_mounts = ["shared"]
"""

SHARED_FILES = {"old.txt": "old", "older.txt": "older", "batch-1": "10.50", "batch-2": "20"}
# It fails at the third, whose file is missing.
BATCH = """for name in ['batch-1', 'batch-2', 'batch-3']:
    print((await pay(customer=name, amount=open('/shared/' + name).read()))['id'])"""
GATHER = """paid = await asyncio.gather(*[pay(customer=f'{name}-{n}', amount=n) for n in (1, 2, 3)])
print(sum([each['amount'] for each in paid]))"""
GRANTED = "open('/shared/granted.txt', 'a').write('written ')"
ALLOWANCE = """await pay(customer='allowance-1', amount=1)
await confirm()
await pay(customer='allowance-2', amount=2)"""
TABLES = """before = await read_table(data=b'name,due\\ntable-1,1\\ntable-2,2\\n')
for row in before['rows']:
    await pay(customer=row['name'], amount=row['due'])
print((await read_table(data=b'name,due\\nlater,3\\n'))['rows'])"""


def prompt(*scripts):
    return "\n".join(f"```python\n{code}\n```" for code in scripts)


@contextmanager
def installation(folder, database, **env):
    """A site that has not been started, on "sqlite" or on an empty "postgresql", and its model server."""
    env |= {
        "CODEACT_TOOL_MODULES": "tests.upgrade.tools",
        "FIXTURE_KEY": KEY,
        "CODEACT_PRIVATE_HOSTS": "127.0.0.1",
    }
    with ExitStack() as stack:
        if database == "postgresql":
            env["DATABASE_URL"] = stack.enter_context(services.postgres())
            env["REDIS_URL"] = stack.enter_context(services.redis())
        yield stack.enter_context(Site(folder, **env)), stack.enter_context(ModelServer(api_key=KEY))


def at_rest(client, run):
    """Waits until the run has ended or needs a person, and returns its pending requests."""
    wait_for(lambda: client.run(run)["status"] in (*ENDED, "waiting"), "the run to wait or end")
    return client.pending(run)


def make_runs(operator, teammate):
    runs = {}

    def start(name, agent, *scripts):
        runs[name] = operator.ask(agent, prompt(*scripts))
        at_rest(operator, runs[name])

    def approve(name, person=operator, **fields):
        person.decide(person.next_approval(runs[name]), **fields).raise_for_status()
        return at_rest(person, runs[name])

    start("finished", "keeper", "open('/output/report.csv', 'w').write('région,total\\nnord,12\\n')")
    approve("finished")
    start("waiting", "keeper", "print(6 * 7)")
    start("queued", "keeper", "print('queued')")
    start("paused", "keeper", "total = 40\nprint('before')\nawait confirm()\nprint(total + 2)")
    approve("paused")
    start("gather", "keeper", f"name = 'gather'\n{GATHER}")
    approve("gather")
    start("gather, part decided", "keeper", f"name = 'part'\n{GATHER}")
    approve("gather, part decided")
    approve("gather, part decided")
    start("half voted", "pair", "print('voted')")
    approve("half voted")
    start("edited script", "pair", "print('as proposed')")
    approve("edited script", code="print('as edited')")
    start("edited arguments", "pair", "await pay(customer='edited', amount=900)")
    approve("edited arguments")
    approve("edited arguments", teammate)
    approve("edited arguments", arguments={"customer": "edited", "amount": "9"})
    start("grant", "keeper", f"{GRANTED}\nawait confirm()")
    approve("grant", grant=True)
    start("allowance", "keeper", ALLOWANCE)
    if approve("allowance")[0]["kind"] == "call":
        approve("allowance", allow_next=1)
    start("built-in tool", "analyst", TABLES)
    if approve("built-in tool")[0]["kind"] == "call":
        approve("built-in tool")
    start("rule", "tidier", "import os\nos.remove('/shared/old.txt')")
    start("file", "keeper", "open(''.join(reversed('txt.deksa/derahs/')), 'w').write('asked')")
    approve("file")
    start("batch", "keeper", BATCH)
    while approve("batch"):
        pass
    return runs


def store_database(site):
    """Leaves it in the data folder, with no trace of where that folder was."""
    elsewhere = f"replace(shared_root, '{site.data}', '/var/lib/codeact')"
    move = f"UPDATE codeact_app_artifact SET shared_root = {elsewhere}"
    if url := site.env.get("DATABASE_URL"):
        with psycopg.connect(url) as connection:
            connection.execute(move)
        dump = [services.postgres_programs() / "pg_dump", "--format=custom", "--compress=0"]
        subprocess.run([*dump, "--file", site.data / "database.dump", url], check=True)
    else:
        with closing(sqlite3.connect(site.data / "codeact.sqlite3")) as connection:
            connection.executescript(f"{move}; VACUUM")


def anonymous(entry):
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return None if entry.name.endswith((".lock", "-shm", "-wal")) else entry


def make(version, database, **env):
    with (
        tempfile.TemporaryDirectory() as folder,
        installation(folder, database, **env) as (site, model),
    ):
        (site.data / "mounts/shared").mkdir(parents=True)
        for name, text in SHARED_FILES.items():
            (site.data / "mounts/shared" / name).write_text(text)
        (site.data / "mounts/shop.db").touch()
        site.apply(CONNECTION.format(model.endpoint()) + CONFIGURATION)
        server = site.serve()
        worker = database == "postgresql" and site.worker()
        operator, teammate = site.person("operator"), site.person("teammate")
        runs = make_runs(operator, teammate)
        if worker:
            worker.stop()  # So that a job is left in the queue.
        operator.decide(operator.next_approval(runs["queued"])).raise_for_status()
        if not worker:
            operator.ended(runs["queued"])
        expected = {
            "monty": pydantic_monty.__version__,
            "tokens": [operator.token, teammate.token],
            "runs": runs,
            "events": {name: operator.events(run) for name, run in runs.items()},
            "pending": {name: operator.pending(run) for name, run in runs.items()},
        }
        server.stop()
        store_database(site)
        (site.folder / "expected.json").write_text(json.dumps(expected))
        with tarfile.open(Path(__file__).with_name(f"{version}-{database}.tar.xz"), "x:xz") as archive:
            for name in ("data", "expected.json"):
                archive.add(site.folder / name, name, filter=anonymous)


if __name__ == "__main__":
    for database in ("sqlite", "postgresql"):
        make(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"], database)
