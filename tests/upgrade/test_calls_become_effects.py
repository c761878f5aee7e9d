"""`0.1.0-calls.tar.xz` is a data folder in which 0.1.0 ran scripts that call the desk's tools."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.site import Site


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("calls")
    with tarfile.open(Path(__file__).with_name("0.1.0-calls.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    expected = json.loads((folder / "expected.json").read_text())
    with Site(folder, CODEACT_TOOL_MODULES="tests.support.desk_tools") as site:
        site.serve()
        yield site, site.client(expected["token"]), expected["runs"]


def effects(client, **filters):
    return client.call("GET", "/effects", params=filters)["items"][::-1]


def test_a_batch_has_its_results_and_authorities_and_an_error_is_not_taken_for_a_failure(upgraded):
    _, client, runs = upgraded
    first, second, third = effects(client, run=runs["batch"])
    assert (first["arguments"], first["outcome"]) == ({"customer": "c1", "amount": "10.50"}, "done")
    assert first["result"] == {"id": "r-c1", "amount": "10.50"}
    assert [(each["authorised_via"], each["authorised_by"]) for each in (first, second)] == [
        ("person", "operator"),
        ("allowance", "operator"),
    ]
    assert third["outcome"] == "unknown" and "504" in third["error"]
    page = client.call("GET", "/effects", params={"run": runs["batch"], "limit": 2})
    assert client.call("GET", page["next"].removeprefix("/api/v1")) == {"items": [first], "next": None}


def test_reads_are_left_out_and_what_was_shortened_says_so(upgraded):
    _, client, runs = upgraded
    note, send = effects(client, run=runs["long"])
    assert note["arguments"]["text"].endswith("… [5,000 characters]")
    assert (note["from_events"], note["authorised_via"]) == (True, "script")
    assert send["arguments"]["to"] == "s" * 5000  # Its request had all of it.


def test_a_rejected_call_is_refused_and_one_that_was_cut_off_is_unknown(upgraded):
    _, client, runs = upgraded
    (refused,), (cut_off,) = effects(client, q="zelda"), effects(client, tool="hang")
    assert (refused["run"], refused["outcome"]) == (runs["rejected"], "refused")
    assert (cut_off["outcome"], cut_off["error"]) == ("unknown", None)


def test_a_batch_that_failed_before_the_upgrade_is_not_paid_again(upgraded):
    _, client, runs = upgraded
    (script,) = client.events(runs["batch"], "execution.proposed")
    client.follow_up(runs["batch"], f"```python\n{script['data']['code']}\n```")
    client.decide(client.next_approval(runs["batch"]))
    plan = client.next_approval(runs["batch"])
    assert [call["earlier"] for call in plan["calls"]][:3] == ["done", "done", "unknown"]


def test_the_old_rows_are_sealed_and_a_backup_made_while_serving_verifies(upgraded, tmp_path):
    site, _, runs = upgraded
    assert "7 effects" in site.command("verify").stdout
    site.command("backup", str(tmp_path / "data"))
    with Site(tmp_path) as restored:
        assert "would not show" not in restored.command("verify").stdout
        with closing(sqlite3.connect(restored.data / "codeact.sqlite3")) as database, database:
            database.execute("UPDATE codeact_app_effect SET arguments = replace(arguments, '20.50', '2.50')")
        failure = restored.command("verify", check=False)
    assert failure.returncode == 1 and runs["batch"] in failure.stdout and runs["batch"] in failure.stderr
