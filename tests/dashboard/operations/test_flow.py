"""What a slow or greedy peer can make the server hold."""

import hashlib
import http.client
import socket
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from tests.support.rest import next_events, wait_for
from tests.support.site import Site

MB = 1024 * 1024
LIMIT_MB = 150


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    env = {"CODEACT_MAX_UPLOAD_MB": LIMIT_MB, "CODEACT_SEND_TIMEOUT": 2}
    with Site(tmp_path_factory.mktemp("site"), **env) as site:
        site.serve()
        yield site


@pytest.fixture(scope="module")
def operator(site):
    return site.person("operator")


@pytest.fixture
def server(site):
    return psutil.Process(site.processes[0].pid)


def connect(site):
    return closing(http.client.HTTPConnection(urlsplit(site.url).netloc, timeout=30))


def upload(operator, content):
    return operator.request(
        "POST", "/runs", data={"agent": "example", "prompt": "Hello"}, files={"files": ("big.bin", content)}
    )


def is_connected(server, client):
    return any(each.raddr and each.raddr.port == client.getsockname()[1] for each in server.net_connections())


def peak_mb(server):
    with open(f"/proc/{server.pid}/status") as status:
        return next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024


@pytest.mark.skipif(not psutil.LINUX, reason="Reads the peak memory from /proc.")
def test_a_large_file_goes_up_and_down_in_little_memory(site, operator, server):
    operator.ended(upload(operator, b"warm").json()["id"])
    before, content = peak_mb(server), bytes(range(256)) * (LIMIT_MB * MB // 256)
    run = upload(operator, content).raise_for_status().json()["id"]
    (artifact,) = operator.call("GET", f"/runs/{run}/artifacts?kind=uploaded")["items"]
    assert artifact["sha256"] == hashlib.sha256(content).hexdigest()

    with connect(site) as stalled:
        stalled.request("GET", f"/api/v1/artifacts/{artifact['id']}/download", headers=operator.headers)
        stalled.getresponse().read(1)
        assert operator.download(artifact) == content
        wait_for(lambda: not is_connected(server, stalled.sock), "the stalled download to be dropped")
    assert peak_mb(server) - before < 50


@pytest.mark.parametrize(
    ("content_type", "size", "limit"),
    [("multipart/form-data; boundary=x", 10**12, f"{LIMIT_MB} MB"), ("application/json", 9 * MB, "8 MB")],
)
def test_a_body_announced_as_too_large_is_refused_before_it_is_sent(site, content_type, size, limit):
    with connect(site) as client:
        client.request("POST", "/api/v1/runs", headers={"Content-Type": content_type, "Content-Length": size})
        response = client.getresponse()
        assert (response.status, limit in response.read().decode()) == (413, True)


def test_a_client_that_sends_too_much_anyway_reads_the_refusal(operator):
    for body in (b" " * (20 * MB), (b" " * MB for _ in range(20))):
        response = operator.request("POST", "/runs", content=body)
        assert (response.status_code, "8 MB" in response.json()["detail"]) == (413, True)
    assert operator.request("GET", "/runs").is_success


def test_an_oversized_websocket_message_closes_the_socket(operator):
    with operator.socket(operator.ask("example", "Hello")) as watcher, pytest.raises(ConnectionClosed):
        watcher.send("x" * 100_000)
        while True:
            next_events(watcher)


def test_a_watcher_that_stops_reading_is_dropped_and_holds_up_nobody(site, operator, server):
    run = operator.ask("example", "Hello")
    for _ in range(30):
        operator.ended(run)
        operator.follow_up(run, "\N{SNOWMAN}" * 100_000)
    operator.ended(run)
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        stalled.connect(("127.0.0.1", urlsplit(site.url).port))
        stalled.sendall(
            f"GET /ws/runs/{run}/ HTTP/1.1\r\nHost: {urlsplit(site.url).netloc}\r\nUpgrade: websocket\r\n"
            f"Connection: Upgrade\r\nSec-WebSocket-Key: {'A' * 22}==\r\nSec-WebSocket-Version: 13\r\n"
            f"Authorization: Bearer {operator.token}\r\n\r\n".encode()
        )
        assert b" 101 " in stalled.recv(20)
        last = operator.events(run)[-1]["seq"]
        with operator.socket(run) as watcher:
            while next_events(watcher)[-1]["seq"] < last:
                pass
        wait_for(lambda: not is_connected(server, stalled), "the stalled watcher to be dropped", timeout=18)
    assert "Traceback" not in site.logs
