"""Adds this version's data folder to the tests: `python -m tests.upgrade.make_folder`.

Run it once for each release that changes a stored format. Never remake or remove a released folder.
Its keys and token protect nothing else.
"""

import json
import sqlite3
import tarfile
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

from tests.support.site import ROOT, Site

CONFIGURATION = """
[connections.scripted]
kind = "offline"

[connections.sealed]
kind = "openai"
endpoint = "http://127.0.0.1:9/v1"
model = "unused"
secrets_from_env = { api_key = "FIXTURE_KEY" }

[tools.send_email]
kind = "python"
function = "codeact_app.examples.tools:send_email"
approval_mode = "always_require"

[agents.keeper]
connection = "scripted"
tools = ["send_email"]
approval_expiry_seconds = 2000000000
"""

SCRIPTS = {
    "finished": "open('/output/report.csv', 'w').write('région,total\\nnord,12\\n')",
    "waiting": "print(6 * 7)",
    "paused": "total = 40\nprint('before')\n"
    "await send_email(to='ops@example.com', subject='s', body='b')\nprint(total + 2)",
}


def anonymous(entry):
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return None if entry.name.endswith((".lock", "-shm", "-wal")) else entry


def main():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    with tempfile.TemporaryDirectory() as folder, Site(folder, FIXTURE_KEY="not-a-real-key") as site:
        site.apply(CONFIGURATION)
        server = site.serve()
        client = site.person("operator")
        runs = {name: client.ask("keeper", f"```python\n{code}\n```") for name, code in SCRIPTS.items()}
        for name in ("finished", "paused"):
            client.decide(client.next_approval(runs[name]))
        client.ended(runs["finished"])
        for name in ("waiting", "paused"):
            client.next_approval(runs[name])
        expected = {
            "token": client.token,
            "runs": runs,
            "events": {n: client.events(r) for n, r in runs.items()},
        }
        server.stop()
        with closing(sqlite3.connect(site.data / "codeact.sqlite3")) as database:
            database.execute("VACUUM")
        (site.folder / "expected.json").write_text(json.dumps(expected))
        with tarfile.open(Path(__file__).with_name(f"{version}.tar.xz"), "w:xz") as archive:
            for name in ("data", "expected.json"):
                archive.add(site.folder / name, name, filter=anonymous)


if __name__ == "__main__":
    main()
