"""Every form is sent, its reply is lost, and it is sent again. A form with no scenario here fails."""

import json
import re
from copy import deepcopy
from dataclasses import dataclass

import pytest
from django.core.cache import cache
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from codeact_app.actions import people
from codeact_app.configuration import SECTIONS
from codeact_app.models import ApiToken, AuditEntry, Event, Run, User
from tests.dashboard.admin.helpers import PASSWORD, apply, controls, in_thread, page_of
from tests.dashboard.admin.routes import EDITABLE, PAGES
from tests.support.desk import pending
from tests.tools import mcp_server

pytestmark = pytest.mark.slow

NEW_PASSWORD = {"password": "another pass phrase", "again": "another pass phrase"}
TOKEN = {"csrfmiddlewaretoken": "as one page drew it"}
SCENARIOS = {}


@dataclass
class Sending:
    url: str
    data: dict
    acts: bool = True  # Whether the first sending changes anything.
    second: tuple | None = None  # The status and some text of the second reply, if it is not the first again.


def scenario(route):
    return lambda prepare: SCENARIOS.setdefault(route, prepare)


class Stage:
    """An admin at a browser. Pages are asked for in a thread, since the engine has this one."""

    def __init__(self, desk, admin, request):
        self.desk, self.admin, self.request, self.client = desk, admin, request, Client()
        self.client.force_login(admin)

    async def form(self, url, /, **changes):
        return Sending(url, controls(await in_thread(self.client.get, url)) | changes)

    async def post(self, sending):
        return await in_thread(self.client.post, sending.url, sending.data)

    async def card(self):
        return pending(await self.desk.propose("await note(text='once')"))[0]

    async def traces(self):
        """Every change leaves one of these. Sign-ins and previews are logged, and change nothing."""
        for run in Run.objects.all():
            await self.desk.settle(run)
        changes = AuditEntry.objects.exclude(action="signed in")
        return changes.count(), Event.objects.exclude(type__contains="preview").count(), len(self.desk.calls)


@scenario("")
async def start(stage):
    return Sending("/", {"agent": "reporter", "prompt": "Hello", "key": "k"})


@scenario("runs/<run_id>/again/")
async def again(stage):
    return Sending(f"/runs/{(await stage.desk.run('1')).pk}/again/", {"key": "k"})


@scenario("runs/<run_id>/follow-up/")
async def follow_up(stage):
    run = await stage.desk.run("1")
    return Sending(f"/runs/{run.pk}/follow-up/", {"prompt": "More", "key": run.last_seq})


@scenario("runs/<run_id>/cancel/")
async def cancel(stage):
    return Sending(f"/runs/{(await stage.card()).run_id}/cancel/", {}, second=(409, "ended"))


@scenario("runs/<run_id>/retry/")
async def retry(stage):
    stage.desk.configure(legacy_encoding="no such encoding")
    run = await stage.desk.propose("1")
    stage.desk.configure(legacy_encoding="cp1252")
    return Sending(f"/runs/{run.pk}/retry/", {}, second=(409, "failed run"))


@scenario("approvals/<approval_id>/decide/")
async def decide(stage):
    card = await stage.card()
    data = {"decision": "approve", "digest": card.digest}
    return Sending(f"/approvals/{card.pk}/decide/", data, second=(409, "approved"))


@scenario("approvals/<approval_id>/check/")
async def check(stage):
    return Sending(f"/approvals/{(await stage.card()).pk}/check/", {"code": "1"}, False, (200, ""))


@scenario("approvals/<approval_id>/plan/")
async def plan(stage):
    (card,) = pending(await stage.desk.run("await send(to='a')\nawait send(to='b')"))
    return Sending(f"/approvals/{card.pk}/plan/", {"digest": card.digest}, False, (200, "2 calls"))


@scenario("runs/<run_id>/withdraw-grant/")
async def withdraw_grant(stage):
    run = await stage.desk.approve(await stage.desk.propose("await send(to='a')"), grant=True)
    return Sending(f"/runs/{run.pk}/withdraw-grant/", {"grant": run.grants[0].id})


@scenario("approvals/<approval_id>/preview/")
async def preview(stage):
    return Sending(f"/approvals/{(await stage.card()).pk}/preview/", {}, False, (200, "note"))


@scenario("artifacts/<artifact_id>/restore/")
async def restore(stage):
    (stage.desk.mount("shared") / "a.txt").write_text("old")
    run = await stage.desk.run("open('/shared/a.txt', 'w').write('new')")
    return Sending(f"/artifacts/{run.artifacts.get(kind='earlier').pk}/restore/", TOKEN)


def a_routine(code="print(1)"):
    apply(f'[routines.weekly]\nagent = "reporter"\ncode = "{code}"')
    return "/routines/weekly/"


@scenario("runs/<run_id>/save/<execution_id>/")
async def save_as_routine(stage):
    script = (await stage.desk.run("print(1)")).executions.get()
    return await stage.form(f"/runs/{script.run_id}/save/{script.pk}/", name="weekly")


@scenario("routines/<name>/")
async def start_routine(stage):
    return Sending(a_routine(), {"key": "k"})


@scenario("routines/<name>/change/")
async def change_routine(stage):
    page = await in_thread(stage.client.get, url := a_routine() + "change/")
    return Sending(
        url, TOKEN | {"name": "renamed", "code": "2", "seen": page.context["form"]["seen"].value()}
    )


@scenario("routines/<name>/state/")
async def delete_routine(stage):
    return Sending(a_routine() + "state/", TOKEN | {"do": "delete"})


@scenario("runs/<run_id>/fix/")
async def fix(stage):
    await stage.post(Sending(a_routine("await note(wrong=1)"), {"key": "k"}))
    return Sending(f"/runs/{(await stage.desk.settle(Run.objects.get())).pk}/fix/", TOKEN)


def signed_out(stage):
    cache.clear()
    stage.client.logout()


@scenario("accounts/login/")
async def sign_in(stage):
    signed_out(stage)
    stage.admin.set_password(PASSWORD)
    stage.admin.save()
    return Sending("/accounts/login/", {"login": "admin", "password": PASSWORD}, acts=False)


@scenario("accounts/logout/")
async def sign_out(stage):
    return Sending("/accounts/logout/", TOKEN, acts=False)


@scenario("accounts/first-admin/<token>/")
async def first_admin(stage):
    signed_out(stage)
    stage.admin.delete()
    return Sending(people.first_admin_link(), {"username": "first", **NEW_PASSWORD}, second=(404, "sign in"))


@scenario("accounts/set-password/<person_id>/<token>/")
async def set_password(stage):
    signed_out(stage)
    return Sending(people.password_link(None, stage.admin), NEW_PASSWORD, second=(404, "sign in"))


@scenario("accounts/profile/password/")
async def change_password(stage):
    cache.clear()
    stage.admin.set_password(PASSWORD)
    stage.admin.save()
    stage.client.force_login(stage.admin)
    # The new session's cookie was in the lost reply, so they sign in again.
    data = TOKEN | {"current": PASSWORD, **NEW_PASSWORD}
    return Sending("/accounts/profile/password/", data, second=(302, ""))


@scenario("accounts/profile/tokens/")
async def make_token(stage):
    return Sending("/accounts/profile/tokens/", TOKEN)


def a_token(stage):
    people.create_token(None, stage.admin)
    return ApiToken.objects.get()


@scenario("accounts/profile/tokens/<token_id>/revoke/")
async def revoke_own(stage):
    return Sending(f"/accounts/profile/tokens/{a_token(stage).pk}/revoke/", TOKEN)


@scenario("admin/tokens/<pk>/")
async def revoke(stage):
    return await stage.form(page_of(a_token(stage)))


@scenario("admin/people/<pk>/link/")
async def password_link(stage):
    return Sending(page_of(stage.desk.operator) + "link/", TOKEN)


@scenario("admin/tools/<pk>/try/")
async def try_it(stage):
    return await stage.form(page_of(stage.desk.tools["note"]) + "try/", **{"note-text": "once"})


@scenario("admin/tools/import/")
async def import_operations(stage):
    document = {"openapi": "3.0.0", "servers": [{"url": "http://127.0.0.1:9"}], "paths": {"/a": {"get": {}}}}
    file = SimpleUploadedFile("api.json", json.dumps(document).encode())
    listed = await stage.post(Sending("/admin/tools/import/", {"file": file}))
    return Sending("/admin/tools/import/", controls(listed) | {"operation": "0"})


@scenario("admin/tools/<pk>/review/")
async def review(stage):
    serving = mcp_server.serving(mcp_server.make_server())
    url = serving.__enter__()
    stage.request.addfinalizer(lambda: serving.__exit__(None, None, None))
    page = page_of(apply(f'[tools.shop]\nkind = "mcp"\nurl = "{url}"')[0].row) + "review/"
    offered = await in_thread(stage.client.get, page)
    return Sending(page, controls(offered) | {"tool": offered.context["offers"][0].tool.fingerprint})


def least_fields(stage, slug):
    """What a new row needs besides its name."""
    return {
        "connections": {"kind": "offline"},
        "tools": {"function": "tests.support.desk_tools:lookup"},
        "credentials": {"kind": "header", "origin": "https://example.com"},
        "mounts": {"host_path": str(stage.desk.folder), "mount_path": "/all"},
        "policies": {"shape": "every", "then": "deny"},
        "notifications": {"kind": "email", "to": "team@example.com"},
    }.get(slug, {})


async def filled(stage, slug, url, name, **fields):
    sending = await stage.form(url, **{"username" if slug == "people" else "name": name}, **fields)
    if slug in ("rules", "policies"):  # The first sending only shows the review.
        sending.data = controls(await stage.post(sending))
    return sending


async def adding(stage, slug):
    return await filled(
        stage, slug, f"/admin/{slug}/add/?kind=python&tool=note", "extra", **least_fields(stage, slug)
    )


async def added(stage, slug):
    await stage.post(await adding(stage, slug))
    if slug == "people":
        return page_of(User.objects.get(username="extra"))
    return page_of(SECTIONS.get(slug, SECTIONS["receivers"]).model.objects.get(name="extra"))


def add_scenarios_of(slug):
    @scenario(f"admin/{slug}/add/")
    async def add(stage):
        return await adding(stage, slug)

    @scenario(f"admin/{slug}/<pk>/")
    async def change(stage):
        return await filled(stage, slug, await added(stage, slug), "renamed")

    @scenario(f"admin/{slug}/<pk>/delete/")
    async def delete(stage):
        return await stage.form(await added(stage, slug) + "delete/")


for slug in EDITABLE:
    add_scenarios_of(slug)


@pytest.fixture
def stage(installation, desk, admin, request):
    return Stage(desk, admin, request)


def test_every_form_route_has_a_scenario():
    posted_to = {route for route, asks in PAGES.items() if any(ask.method == "POST" for ask in asks)}
    assert set(SCENARIOS) == posted_to | {"accounts/login/", "accounts/logout/"}


@pytest.mark.parametrize("route", SCENARIOS)
async def test_a_form_that_is_sent_twice_acts_once(stage, route):
    sending = await SCENARIOS[route](stage)
    assert re.fullmatch(re.sub("<.*?>", "[^/]+", f"/{route}"), sending.url.partition("?")[0])
    before, cookies = await stage.traces(), deepcopy(stage.client.cookies)
    first = await stage.post(sending)
    after = await stage.traces()
    assert first.status_code < 400 and sending.acts == (after != before), first.text

    stage.client.cookies = cookies
    second = await stage.post(sending)
    assert await stage.traces() == after
    if sending.second:
        assert second.status_code == sending.second[0] and sending.second[1] in second.text, second.text
    else:
        assert (second.status_code, second.get("Location")) == (first.status_code, first.get("Location"))
        assert second.text == first.text


@pytest.mark.parametrize("slug", EDITABLE)
async def test_a_form_does_not_overwrite_a_newer_record(stage, slug):
    page = await added(stage, slug)
    mine = await filled(stage, slug, page, "mine")
    await stage.post(await filled(stage, slug, page, "theirs"))
    before = await stage.traces()
    refused = await stage.post(mine)
    assert "Someone changed this" in refused.text and 'value="mine"' in refused.text
    assert await stage.traces() == before
