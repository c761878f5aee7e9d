"""Every page, endpoint and socket, asked by every role and by nobody."""

import base64
import json
import re

import httpx2
import pytest
from django.urls import URLResolver, get_resolver
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from dashboard import sockets
from dashboard.api.urls import api
from tests.dashboard.admin.routes import ANYONE, ENDPOINTS, MEMBERS, PAGES, READERS, ROLES, SOCKETS, Ask
from tests.support.browser import sessions
from tests.support.site import Site

CONFIGURATION = """
[groups.finance]
[connections.scripted]
kind = "offline"
[toolsets.shop]
[credentials.shop]
kind = "header"
origin = "http://127.0.0.1:9"
[tools.lookup]
kind = "python"
function = "tests.support.desk_tools:lookup"
[tools.remote]
kind = "mcp"
command = "quits"
[mounts.all]
host_path = "mounts"
mount_path = "/all"
[agents.reporter]
connection = "scripted"
groups = ["finance"]
[routines.weekly]
agent = "reporter"
code = "print(region)"
parameters = [{ name = "region" }]
[receivers.team]
kind = "email"
to = ["team@example.com"]
[rules.nothing]
agent = "other"
[policies.never]
tool = "lookup"
then = "deny"
[agents.other]
connection = "scripted"
"""
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)
SEED = """
import json
from django.contrib.auth.models import Group
from codeact_app.actions.people import create_token
from codeact_app.models import User
Group.objects.get().members.set(User.objects.exclude(username="outsider"))
create_token(None, User.objects.get(username="viewer"), "The first, to be revoked")
print(json.dumps({person.username: create_token(None, person) for person in User.objects.all()}))
"""
ONE_PAGE = (
    "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
    "3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]>>endobj\ntrailer<</Root 1 0 R>>"
)
CSRF = "c" * 32


def routes(patterns, prefix=""):
    for one in patterns:
        route = re.sub(r"\(\?P(<\w+>)[^)]*\)", r"\1", str(one.pattern))
        route = prefix + re.sub(r"(?<=<)\w+:|[\^$\\]", "", route)
        yield from routes(one.url_patterns, route) if isinstance(one, URLResolver) else [route]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    settings = {
        "CODEACT_TOOL_MODULES": "tests.support.desk_tools",
        "CODEACT_MCP_COMMANDS": json.dumps({"quits": ["true"]}),
    }
    with Site(tmp_path_factory.mktemp("routes"), **settings) as site:
        site.apply(CONFIGURATION)
        site.serve()
        with httpx2.Client(base_url=site.url, trust_env=False, timeout=60) as http:
            yield World(site, http)


class World:
    def __init__(self, site, http):
        self.url, self.http = site.url, http
        self.sessions = sessions(site, **ROLES)
        self.tokens = json.loads(site.command("shell", "-v0", "-c", SEED).stdout)
        requester, operator = (site.client(self.tokens[name]) for name in ("requester", "operator"))
        ended = requester.ask("reporter", "Hello")
        requester.ended(ended)
        run = requester.ask("reporter", f"```python\nopen('/output/a.png', 'wb').write({PNG!r})\n```")
        operator.decide(operator.next_approval(run))
        requester.ended(run)
        requester.follow_up(run, f"```python\nopen('/output/a.pdf', 'w').write({ONE_PAGE!r})\n```")
        operator.decide(operator.next_approval(run))
        requester.ended(run)
        requester.follow_up(run, "```python\nprint(1)\n```")
        approval = operator.next_approval(run)
        self.ids = {
            "pdf": operator.artifacts(run)[1]["id"],
            "run_id": run,
            "ended": ended,
            "approval_id": approval["id"],
            "execution_id": approval["execution"],
            "artifact_id": operator.artifacts(run)[0]["id"],
            "succeeded": operator.artifacts(run)[0]["execution"],
            "name": "weekly",
            "pk": "1",
            "person_id": "1",
            "token_id": "1",
            "token": "forged",
            "format": "md",
        }

    def path(self, route, ids):
        return "/" + re.sub(r"<(\w+)>", lambda name: ids.get(name[1], f"{{{name[1]}}}"), route).format(
            **self.ids
        )

    def cookie(self, who):
        return {"Cookie": f"csrftoken={CSRF}; sessionid={self.sessions.get(who, '')}", "Origin": self.url}

    def bearer(self, who):
        return {"Authorization": f"Bearer {self.tokens[who]}"} if who in self.tokens else {}

    def send(self, who, route, ask, **headers):
        body = {name: value.format(**self.ids) for name, value in ask.body.items()}
        if route in ENDPOINTS:
            options = {"headers": self.bearer(who), "json": body or None}
        else:
            options = {"headers": self.cookie(who) | {"X-CSRFToken": CSRF} | headers, "data": body}
        return self.http.request(ask.method, self.path(route, ask.ids), **options)


def refused(response):
    return response.status_code in (401, 403, 404) or "/accounts/login/" in response.headers.get(
        "location", ""
    )


def test_every_route_has_a_stated_expectation():
    assert set(routes(get_resolver().url_patterns)) == set(PAGES), "State it in routes.py."
    assert set(routes(sockets.routes)) == set(SOCKETS)
    operations = api.get_openapi_schema(path_prefix="api/v1/")["paths"]
    assert {
        (path.lstrip("/").replace("{", "<").replace("}", ">"), method.upper())
        for path, methods in operations.items()
        for method in methods
    } == {(route, ask.method) for route, asks in ENDPOINTS.items() for ask in asks}
    # The bare prefix is django-ninja's own, and always answers 404. The probe is open to anyone.
    assert set(routes(get_resolver("dashboard.api.urls").url_patterns)) == {*ENDPOINTS, "api/v1/", "healthz"}


@pytest.mark.parametrize("route", PAGES | ENDPOINTS)
def test_a_route_answers_exactly_those_that_it_should(world, route):
    for ask in (PAGES | ENDPOINTS)[route]:
        asked = ANYONE - ask.allowed if ask.destroys else ANYONE
        answers = {who: world.send(who, route, ask) for who in sorted(asked)}
        statuses = {who: response.status_code for who, response in answers.items()}
        assert {who for who in asked if not refused(answers[who])} == ask.allowed & asked, (ask, statuses)
        assert all(status < 500 and status != 405 for status in statuses.values()), statuses


@pytest.mark.parametrize("route", ["", "runs/", "inbox/", "overview/", "api/v1/runs", "api/v1/approvals"])
def test_a_list_shows_a_run_only_to_its_readers(world, route):
    for who in MEMBERS - READERS:
        text = world.send(who, route, Ask(MEMBERS)).text
        assert world.ids["run_id"] not in text and world.ids["approval_id"] not in text


def test_no_page_takes_a_post_from_another_site(world):
    for route, asks in PAGES.items():
        for ask in asks:
            if ask.method == "POST":
                assert world.send("admin", route, ask, Origin="https://elsewhere.invalid").status_code == 403


@pytest.mark.parametrize("route", SOCKETS)
@pytest.mark.parametrize("credential", [World.cookie, World.bearer])
def test_a_socket_speaks_exactly_to_those_that_it_should(world, route, credential):
    def hears(who):
        address = world.url.replace("http", "ws") + world.path(route, {})
        try:
            with connect(address, additional_headers=credential(world, who), proxy=None) as socket:
                return socket.recv(60)
        except (InvalidStatus, ConnectionClosed):
            return None

    assert set(filter(hears, ANYONE)) == SOCKETS[route]
