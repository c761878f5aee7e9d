"""What a released version stored opens, whole, in every later one."""

import json
import tarfile
from pathlib import Path

import pydantic_monty
import pytest

from tests.support.site import Site

# Each released folder, and the Monty that made its pause.
RELEASED = {"0.1.0": "1.7."}


def approve_until_it_ends(client, run):
    """A later version may describe the same tools differently, and so ask once more."""
    if client.decide(client.next_approval(run)).status_code == 409:
        assert client.decide(client.next_approval(run)).is_success
    return client.ended(run)


def printed(client, run):
    return "".join(event["data"]["text"] for event in client.events(run, "execution.output"))


@pytest.mark.parametrize("version", RELEASED)
def test_a_released_data_folder_opens_whole_and_its_runs_go_on(version, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"{version}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_text())
    runs = expected["runs"]
    with Site(tmp_path) as site:
        site.serve()
        client = site.client(expected["token"])
        for name, events in expected["events"].items():
            assert client.events(runs[name])[: len(events)] == events
        (artifact,) = client.artifacts(runs["finished"])
        assert client.download(artifact).decode() == "région,total\nnord,12\n"
        assert "[agents.keeper]" in site.command("export").stdout
        site.command("rotate-keys")  # Has to decrypt each stored secret.

        client.follow_up(runs["finished"], "```python\nprint(open('/output/report.csv').read()[:6])\n```")
        for name, output in [("finished", "région\n"), ("waiting", "42\n")]:
            assert approve_until_it_ends(client, runs[name])["status"] == "completed"
            assert printed(client, runs[name]) == output

        paused = approve_until_it_ends(client, runs["paused"])
        if paused["status"] == "completed" or pydantic_monty.__version__.startswith(RELEASED[version]):
            assert printed(client, runs["paused"]) == "before\n42\n"
        else:
            assert ("interrupted" in paused["error"], printed(client, runs["paused"])) == (True, "before\n")
        assert "Verified" in site.command("verify").stdout
