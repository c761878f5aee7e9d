import hashlib
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import services
from tests.support.site import ROOT

WRITE = "```python\nopen('/output/é.txt', 'w').write('hello')\n```"


def test_a_run_from_prompt_to_file_and_receipt(client):
    started = client.request("POST", "/runs", json={"agent": "reporter", "prompt": WRITE})
    run = started.json()["id"]
    assert (started.status_code, started.json()["agent"]) == (201, "reporter")
    approval = client.next_approval(run)
    assert (approval["kind"], approval["run"], "é.txt" in approval["code"]) == ("code", run, True)

    assert client.decide(approval).json()["decided_by"] == "operator"
    assert client.run(run)["status"] != "waiting"
    assert client.ended(run)["answer"]
    (artifact,) = client.artifacts(run)
    assert (artifact["path"], artifact["sha256"]) == ("/output/é.txt", hashlib.sha256(b"hello").hexdigest())
    assert client.download(artifact) == b"hello"
    (receipt,) = client.call("GET", f"/runs/{run}/receipt")["executions"]
    assert (receipt["digest"], receipt["decided_by"], receipt["files"]) == (
        approval["digest"],
        "operator",
        [artifact],
    )


def test_an_idempotency_key_starts_one_run_even_in_a_race(client):
    key = {"Idempotency-Key": "nightly-1"}
    with ThreadPoolExecutor(6) as threads:
        runs = set(threads.map(lambda _: client.ask("reporter", "Hello", headers=key), range(6)))
    assert len(runs) == 1
    other = client.request("POST", "/runs", json={"agent": "reporter", "prompt": "Else"}, headers=key)
    assert other.status_code == 409


def test_an_idempotency_key_sends_one_follow_up(client):
    run, key = client.ask("reporter", "Hello"), {"Idempotency-Key": "more-1"}
    statuses = []
    for prompt in ("More", "More", "Else"):
        client.ended(run)
        sent = client.request("POST", f"/runs/{run}/messages", json={"prompt": prompt}, headers=key)
        statuses.append(sent.status_code)
    events = client.call("GET", f"/runs/{run}/events")["items"]
    assert statuses == [200, 200, 409]
    assert [each["data"]["text"] for each in events if each["type"] == "prompt"] == ["Hello", "More"]


def test_lists_are_paged_by_their_next_address(client):
    runs = [client.ask("reporter", f"paging {n}") for n in range(5)]
    seen, address = [], "/api/v1/runs?q=paging&limit=2"
    while address:
        page = client.call("GET", address.removeprefix("/api/v1"))
        seen += [run["id"] for run in page["items"]]
        address = page["next"]
    assert seen == runs[::-1]


@pytest.mark.parametrize(
    ("path", "options", "status"),
    [
        (
            "/runs",
            {"json": {"agent": "reporter", "prompt": "x"}, "headers": {"Authorization": "Bearer no"}},
            401,
        ),
        ("/runs", {"json": {"agent": "nobody", "prompt": "x"}}, 404),
        ("/runs", {"json": {"agent": "reporter", "prompt": " "}}, 422),
        ("/runs", {"json": {"agent": "reporter"}}, 422),
        ("/runs", {"content": b"{" * 100_000}, 422),
        ("/runs", {"content": b"\xff"}, 422),
        ("/runs", {"content": b"x", "headers": {"Content-Type": "multipart/form-data"}}, 422),
        ("/runs", {"json": {"agent": "reporter", "prompt": "x" * 200_001}}, 413),
        ("/runs", {"data": {"agent": "reporter", "prompt": "x"}, "files": {"files": b"x" * 2**21}}, 413),
        ("/runs/%00/cancel", {}, 404),
        ("/nothing", {}, 404),
        ("/agents", {}, 405),
        ("/approvals/x/decision", {"content": b"[" * 100_000}, 422),
    ],
)
def test_a_bad_request_gets_its_status_and_a_reason(client, path, options, status):
    response = client.request("POST", path, **options)
    assert (response.status_code, bool(response.json()["detail"])) == (status, True)


def test_only_an_explicit_decision_decides(client):
    run = client.ask("reporter", WRITE)
    approval = client.next_approval(run)
    for fields in [{"decision": "yes"}, {"decision": True}, {"cod": "print(1)"}]:
        assert client.decide(approval, **fields).status_code == 422
    assert client.decide(approval | {"digest": "old"}).status_code == 409
    assert client.pending(run) == [approval]
    assert client.cancel(run)["status"] == "cancelled"
    assert client.decide(approval).status_code == 409


def test_the_curl_example_in_the_docs_runs(client, tmp_path):
    if not (shutil.which("curl") and shutil.which("jq")):
        services.missing("curl or jq", "Install both.")
    (example,) = re.findall(r"(?ms)^```sh\n(.*?)^```$", (ROOT / "docs/api.md").read_text())
    environment = os.environ | {"URL": client.url, "TOKEN": client.token, "no_proxy": "127.0.0.1"}
    done = subprocess.run(
        ["sh", "-ec", example], env=environment, cwd=tmp_path, capture_output=True, timeout=90
    )
    assert done.stdout.endswith(b"approved\nREGION,TOTAL\nNORTH,12\n"), done.stderr


@pytest.mark.parametrize("path", ["/approvals?since=2030-01-01", "/runs?stauts=failed", "/agents?q=a"])
def test_a_filter_that_an_endpoint_lacks_is_refused(client, path):
    response = client.request("GET", path)
    assert response.status_code == 422 and "has no parameter" in response.json()["detail"]
