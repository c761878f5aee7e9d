import os
import re
import signal

import httpx2
import psutil
import pytest

from tests.support.desk import fenced
from tests.support.rest import wait_for
from tests.support.services import free_port
from tests.support.site import ROOT, Process, Site

UNASKED = """
    [connections.offline]
    kind = "offline"
    [agents.unasked]
    connection = "offline"
    approval_mode = "never_require"
"""
SPINS_FOR = (
    "import time\nprint('started')\nend = time.time() + {}\nwhile time.time() < end:\n    pass\n'finished'"
)


def get(server, path, **headers):
    return httpx2.get(server.url + path, headers=headers, trust_env=False)


@pytest.fixture(scope="module")
def behind_proxy(tmp_path_factory):
    env = {"CODEACT_PUBLIC_URL": "https://CodeAct.example.com:443/", "CODEACT_LOG_LEVEL": "debug"}
    with Site(tmp_path_factory.mktemp("site"), **env, CODEACT_METRICS_TOKEN="scrape") as site:
        yield site.serve()


def test_the_first_start_prints_a_link_that_opens_and_refuses_a_second_server(site):
    server = site.serve()
    link = re.search(r"http://\S+/first-admin/\S+", server.log)[0]
    assert link.startswith(server.url)
    assert "password" in httpx2.get(link, trust_env=False).text
    assert server.url in site.command("user", "add", "teammate", "--role", "viewer").stdout
    assert get(server, "/metrics").status_code == 404
    assert "/healthz" not in server.log

    second = site.command("serve", "--port", "0", check=False)
    assert second.returncode == 1
    assert "Another `codeact serve` is already using" in second.stderr
    server.kill()
    server.start()


@pytest.mark.skipif(not psutil.LINUX, reason="Needs a second loopback address.")
def test_a_server_answers_to_the_address_that_it_was_given(site):
    port = free_port()
    server = Process(site, ["serve", "--host", "127.0.0.2", "--port", str(port)], f"http://127.0.0.2:{port}")
    site.processes.append(server.start())
    assert get(server, "/accounts/login/").status_code == 200
    assert f"is at {server.url}/" in server.log


def start_spinning(site, seconds):
    site.apply(UNASKED)
    server = site.serve()
    operator = site.person("operator")
    run = operator.ask("unasked", fenced(SPINS_FOR.format(seconds)))
    wait_for(lambda: operator.events(run, "execution.output"), "the script to start")
    return server, operator, run, psutil.Process(server.pid).children(recursive=True)


@pytest.mark.parametrize(
    "interrupt",
    [lambda pid: os.kill(pid, signal.SIGTERM), lambda pid: os.killpg(pid, signal.SIGINT)],
    ids=["SIGTERM", "Ctrl-C"],
)
def test_a_stop_lets_a_script_finish_and_leaves_no_sandbox(site, interrupt):
    server, operator, run, sandboxes = start_spinning(site, 2)
    with operator.socket(run):
        interrupt(server.pid)
        wait_for(lambda: not server.alive, "the server to stop")
    assert server.stop() == 0
    assert sandboxes
    assert not [each for each in sandboxes if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]
    assert "Traceback" not in server.log

    server.start()
    assert operator.ended(run)["status"] == "completed"
    assert [event["data"]["status"] for event in operator.events(run, "execution.finished")] == ["succeeded"]


def test_a_second_signal_stops_at_once(site):
    server, operator, run, sandboxes = start_spinning(site, 600)
    server.signal(signal.SIGTERM)
    wait_for(lambda: "Interrupt again" in server.log, "the drain to begin")
    assert server.stop(timeout=15) == 0
    assert not [each for each in sandboxes if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]
    server.start()
    assert "interrupted" in operator.ended(run)["error"]


def test_only_the_public_name_and_the_servers_own_are_answered(behind_proxy):
    assert get(behind_proxy, "/readyz", Host="codeact.example.com").text == "ok\n"
    for path in ("/", "/api/v1/runs", "/static/css/base.css"):
        refusal = get(behind_proxy, path, Host="elsewhere.example.com")
        assert (refusal.status_code, "CODEACT_PUBLIC_URL" in refusal.text) == (400, True)


def test_an_https_address_makes_cookies_secure(behind_proxy):
    page = get(
        behind_proxy, "/accounts/login/", **{"Host": "codeact.example.com", "X-Forwarded-Proto": "https"}
    )
    assert "Secure" in page.headers["set-cookie"]


@pytest.mark.parametrize(
    "path", ["/accounts/login/", "/api/v1/runs", "/mcp/example/", "/static/css/base.css"]
)
def test_every_kind_of_answer_has_hsts_over_https_only(behind_proxy, path):
    secure = get(behind_proxy, path, **{"X-Forwarded-Proto": "https"})
    assert secure.headers.get_list("strict-transport-security") == ["max-age=15552000"]
    assert "strict-transport-security" not in get(behind_proxy, path).headers


def test_the_access_log_believes_only_the_proxy_and_hides_one_time_links(behind_proxy):
    path = re.search(r"https://codeact.example.com(/accounts/first-admin/\S+)", behind_proxy.log)[1]
    get(behind_proxy, path, **{"X-Forwarded-For": "192.0.2.1, 192.0.2.2"})
    wait_for(lambda: "192.0.2.2:0 GET 200 /accounts/first-admin/[hidden]" in behind_proxy.log, "the log line")
    assert behind_proxy.log.count(path) == 1


def test_static_files_are_revalidated(behind_proxy):
    first = get(behind_proxy, "/static/css/base.css")
    assert (first.headers["cache-control"], first.headers["content-type"][:8]) == ("no-cache", "text/css")
    again = get(behind_proxy, "/static/css/base.css", **{"If-None-Match": first.headers["etag"]})
    assert again.status_code == 304
    assert get(behind_proxy, "/static/%2e%2e/pyproject.toml").status_code == 404


def test_metrics_need_the_token(behind_proxy):
    assert get(behind_proxy, "/metrics").status_code == 401
    assert get(behind_proxy, "/metrics", Authorization="Bearer guess").status_code == 401
    assert (
        'codeact_runs{status="waiting"} 0.0'
        in get(behind_proxy, "/metrics", Authorization="Bearer scrape").text
    )


def test_tool_modules_are_imported_before_any_run_needs_them(site):
    (site.folder / "heavy.py").write_text("import threading\nprint('on', threading.current_thread().name)")
    site.env |= {"CODEACT_TOOL_MODULES": "heavy,missing", "PYTHONPATH": f"{site.folder}:{ROOT}"}
    log = site.serve().log
    assert "on MainThread" in log
    assert "The module missing cannot be imported" in log
