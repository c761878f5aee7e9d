"""The run socket, in this process, so that the layer can be made to drop messages."""

import json
import threading
from contextlib import asynccontextmanager

import pytest
from channels.layers import get_channel_layer
from channels.testing import WebsocketCommunicator
from django.contrib.auth.models import Group

from codeact_app.models import AgentGroup
from codeact_app.runs import events
from dashboard import sockets
from dashboard.sockets import watcher
from tests.support.desk import pending

pytestmark = pytest.mark.slow

CHATTY = "for n in range(1500):\n    print(await lookup(key=str(n)))"


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(watcher, "POLL_SECONDS", 0.2)


@pytest.fixture
def browser(operator):
    from django.test import Client

    browser = Client()
    browser.force_login(operator)
    return browser


@asynccontextmanager
async def opened(browser, path, origin=b"http://localhost:8000"):
    cookie = "; ".join(f"{name}={morsel.value}" for name, morsel in browser.cookies.items())
    headers = [(b"host", b"localhost:8000"), (b"cookie", cookie.encode()), (b"origin", origin)]
    socket = WebsocketCommunicator(sockets.application, path, headers=headers)
    socket.accepted, _ = await socket.connect(30)
    yield socket
    await socket.disconnect()


async def read_to_end(socket):
    seen = []
    while not seen or seen[-1]["data"] != {"status": "completed"}:
        seen += json.loads(await socket.receive_from(30))["events"]
    return seen


async def close_code(socket):
    while (message := await socket.receive_output(30))["type"] != "websocket.close":
        pass
    return message["code"]


@pytest.mark.parametrize("deliver_every", [1, 3, 10**9], ids=["all", "some", "none"])
async def test_every_event_arrives_once_and_in_order_whatever_the_layer_drops(
    desk, browser, monkeypatch, deliver_every
):
    layer, sent = get_channel_layer(), []
    real_send = layer.group_send

    async def lossy(group, message):
        sent.append(message)
        if len(sent) % deliver_every == 0:
            await real_send(group, message)

    monkeypatch.setattr(layer, "group_send", lossy)
    run = await desk.propose(CHATTY)
    async with opened(browser, f"/ws/runs/{run.pk}/?after=2") as socket:
        await desk.decide(pending(run)[0])
        assert await read_to_end(socket) == events.read(run.pk, after=2)
    async with opened(browser, f"/ws/runs/{run.pk}/") as socket:
        assert await read_to_end(socket) == events.read(run.pk)


@pytest.mark.parametrize("origin", [b"http://elsewhere.test", b"http://localhost:8001", b"null", b""])
async def test_a_cookie_counts_only_from_the_same_origin(desk, browser, origin):
    run = await desk.propose("print(1)")
    async with opened(browser, f"/ws/runs/{run.pk}/", origin) as socket:
        assert not socket.accepted


@pytest.mark.parametrize("query", ["after=-1", "after=x", "after=99999999999999999999"])
async def test_a_bad_position_is_refused(desk, browser, query):
    run = await desk.propose("print(1)")
    async with opened(browser, f"/ws/runs/{run.pk}/?{query}") as socket:
        assert not socket.accepted


async def test_signing_out_closes_the_socket(desk, browser):
    async with opened(browser, f"/ws/runs/{(await desk.propose('1')).pk}/") as socket:
        browser.logout()
        assert await close_code(socket) == 4401


async def test_losing_access_closes_the_socket(desk, browser):
    async with opened(browser, f"/ws/runs/{(await desk.propose('1')).pk}/") as socket:
        AgentGroup.objects.create(agent=desk.agent, group=Group.objects.create(name="finance"))
        assert await close_code(socket) == 4404


@pytest.mark.parametrize("path", ["/ws/runs/{}/", "/ws/inbox/"])
async def test_a_socket_does_not_wait_for_a_stuck_database(desk, browser, monkeypatch, path):
    unstuck = threading.Event()
    async with opened(browser, path.format((await desk.propose("1")).pk)) as socket:
        monkeypatch.setattr(watcher, "READ_SECONDS", 0.1)
        monkeypatch.setattr(watcher.Watcher, "signed_in_user", lambda _: unstuck.wait(60))
        try:
            assert await close_code(socket) == 4500
        finally:
            unstuck.set()


async def test_the_inbox_count_follows_requests_and_decisions(desk, browser):
    async def count_becomes(count):
        while (await socket.receive_json_from(30))["pending"] != count:
            pass

    async with opened(browser, "/ws/inbox/") as socket:
        assert await socket.receive_json_from(30) == {"pending": 0}
        run = await desk.propose("print(1)")
        await count_becomes(1)
        await desk.approve(run)
        await count_becomes(0)
