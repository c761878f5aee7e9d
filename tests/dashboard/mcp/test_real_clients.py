"""Other people's clients, with a person in a browser and a server that is killed while they wait."""

import os
import re
import socket
import socketserver
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.browser import check_accessibility, sessions
from tests.support.rest import wait_for
from tests.support.site import ROOT

SCRIPT = "await record(job='{job}', step='a')\nopen('/output/a.txt', 'w').write('from {job}')"
SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
]


@pytest.fixture(scope="module")
def people(outside):
    return sessions(outside.site, admin="admin")


@contextmanager
def started(command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("job", ["typescript", "framework"])
def test_a_script_is_approved_in_the_browser_across_a_restart(outside, people, browse, node_project, job):
    program = {
        "typescript": ["node", node_project / "client.mjs"],
        "framework": [sys.executable, Path(__file__).with_name("framework_agent.py")],
    }[job]
    with started([*program, outside.url(), outside.token, SCRIPT.format(job=job)]) as client:
        link = client.stdout.readline().strip()
        outside.server.kill()
        outside.server.start()
        page = browse(outside.site.url, people["admin"])
        page.goto(link)
        expect(page.locator(".facts")).to_contain_text("Editor")
        page.get_by_role("button", name="Approve and run", exact=True).click()
        assert client.communicate(timeout=60)[0] == f"completed from {job}\n"
    assert outside.recorded(job) == 1


def test_the_manuals_example(outside):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "mcp.md").read_text(), re.DOTALL)
    env = os.environ | {"URL": outside.url(), "TOKEN": outside.token}
    with started([sys.executable, "-c", example], env=env) as client:
        run = client.stdout.readline().split("/")[-2]
        outside.operator.decide(outside.operator.next_approval(run))
        wait_for(lambda: client.poll() is not None, "the example to end")
        assert client.stdout.read().split()[-1] == "42"


def test_the_agents_page_has_settings_to_paste(outside, people, browse):
    page = browse(outside.site.url, people["admin"])
    page.goto("/admin/agents/")
    page.get_by_role("link", name="careful", exact=True).click()
    page.get_by_role("link", name="Connect a client").click()
    expect(page.get_by_label("Claude Code")).to_have_value(re.compile(re.escape(outside.url())))
    check_accessibility(page)


@contextmanager
def adding_token(url, token):
    """The conformance suite cannot send a header, so it goes through this."""
    target = urlsplit(url)

    def pass_on(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                header = f"Authorization: Bearer {token}\r\n".encode()
                sink.sendall(re.sub(rb"\A[A-Z]+ \S+ HTTP/1.1\r\n", lambda line, h=header: line[0] + h, data))
            sink.shutdown(socket.SHUT_WR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection((target.hostname, target.port)) as server:
                threading.Thread(target=pass_on, args=[self.request, server], daemon=True).start()
                pass_on(server, self.request)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{relay.server_address[1]}{target.path}"
        finally:
            relay.shutdown()


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_official_conformance_suite(outside, node_project, scenario):
    with adding_token(outside.url(), outside.token) as url:
        command = [
            node_project / "node_modules/.bin/conformance",
            "server",
            "--url",
            url,
            "--scenario",
            scenario,
        ]
        done = subprocess.run(command, cwd=node_project, capture_output=True, text=True, timeout=90)
    assert done.returncode == 0 and ", 0 failed" in done.stdout, done.stdout + done.stderr
