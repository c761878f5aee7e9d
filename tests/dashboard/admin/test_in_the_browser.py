"""The panel and single sign-on, in Chromium against a real server."""

import json
import re
import sqlite3
from contextlib import closing

import httpx2
import pytest
from playwright.sync_api import expect

from tests.dashboard.admin.helpers import PASSWORD, SECRET
from tests.dashboard.admin.identity_provider import CLIENT_ID, CLIENT_SECRET, IdentityProvider
from tests.support.browser import PHONE, check_accessibility, intercept, sessions
from tests.support.site import Site
from tests.tools.web_server import WebServer


@pytest.fixture(scope="module")
def provider():
    with IdentityProvider() as provider:
        yield provider


@pytest.fixture(scope="module")
def site(tmp_path_factory, provider):
    settings = {
        "CODEACT_PRIVATE_HOSTS": "127.0.0.1",
        "CODEACT_PROXY_COUNT": 1,
        "CODEACT_OIDC_ISSUER": provider.issuer,
        "CODEACT_OIDC_CLIENT_ID": CLIENT_ID,
        "CODEACT_OIDC_CLIENT_SECRET": CLIENT_SECRET,
    }
    with Site(tmp_path_factory.mktemp("panel"), **settings) as site:
        site.serve()
        site.admin_session = sessions(site, admin="admin")["admin"]
        yield site


@pytest.fixture
def page(site, browse):
    return browse(site.url, site.admin_session)


@pytest.fixture
def sign_on(site, browse, provider):
    browse.allow("403")

    def sign_on(discovery=None, **claims):
        provider.claims, provider.discovery = claims, discovery or {}
        page = browse(site.url)
        page.goto("/runs/")
        page.get_by_role("link", name="Continue with single sign-on").click()
        page.wait_for_url(lambda url: "/accounts/login/" not in url)
        return page

    return sign_on


def test_an_admin_adds_an_http_tool_and_an_agent_uses_it(site, page):
    with WebServer() as web:
        page.goto("/admin/tools/")
        page.get_by_role("link", name="Add tool").click()
        page.get_by_role("link", name=re.compile("^HTTP")).click()
        page.get_by_label("Name").fill("find_order")
        page.get_by_label("URL", exact=True).fill(web.url + "/orders/{id}")
        expect(page.get_by_role("group", name="Methods")).to_be_hidden()
        parameters = page.get_by_role("group", name="Parameters", exact=True)
        parameters.get_by_role("button", name="Add a parameter").click()
        parameters.get_by_label("Name", exact=True).fill("id")
        parameters.get_by_label("Type").select_option("integer")
        headers = page.get_by_role("group", name="Secret headers")
        headers.get_by_role("button", name="Add a secret header").click()
        headers.get_by_label("Name").fill("Authorization")
        headers.get_by_label("Value").fill(SECRET)
        page.get_by_role("button", name="Save tool").click()
        expect(page.locator("#model-view")).to_contain_text("`id` (integer, required)")
        check_accessibility(page)

        page.get_by_role("link", name="Try it").click()
        page.get_by_label("id", exact=True).fill("7")
        page.get_by_role("button", name="Call find_order").click()
        expect(page.locator("#result")).to_contain_text("/orders/7")
        assert SECRET not in page.content()

        page.goto("/admin/agents/add/")
        page.get_by_label("Name").fill("shop")
        page.get_by_role("group", name="Tools", exact=True).get_by_label("find_order").check()
        page.get_by_label("Before a script runs").select_option("Never ask")
        page.get_by_role("button", name="Save agent").click()
        expect(page.get_by_text("shop is saved.")).to_be_visible()
        operator = site.person("operator")
        run = operator.ended(operator.ask("shop", "```python\nprint(await find_order(id=8))\n```"))
        assert "/orders/8" in run["answer"]
        assert [request["headers"]["authorization"] for request in web.requests] == [SECRET, SECRET]
    assert SECRET not in site.logs
    assert not any(SECRET.encode() in file.read_bytes() for file in site.data.glob("codeact.sqlite3*"))


def test_a_connection_shows_only_the_fields_of_its_kind(page):
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    page.goto("/admin/connections/add/")
    expect(page.get_by_label("API key")).to_be_hidden()
    page.get_by_label("Sign in with").select_option("Service principal")
    expect(page.get_by_label("Client secret")).to_be_visible()
    page.get_by_label("Kind").select_option("openai")
    expect(page.get_by_label("Client secret")).to_be_hidden()
    expect(page.get_by_label("API key")).to_be_visible()
    check_accessibility(page)


def test_a_new_person_follows_their_link_and_signs_in_again(site, page, browse):
    page.goto("/admin/people/add/")
    page.get_by_label("Username").fill("viewer")
    page.get_by_label("Viewer").check()
    page.get_by_role("button", name="Save person").click()
    theirs = browse(site.url)
    theirs.goto(page.get_by_label("Send them this link").input_value())
    theirs.get_by_label("New password", exact=True).fill(PASSWORD)
    theirs.get_by_label("Repeat the new password").fill(PASSWORD)
    theirs.get_by_role("button", name="Set password").click()
    theirs.get_by_label("Account: viewer").click()
    theirs.get_by_role("button", name="Sign out").click()
    theirs.get_by_label("Username").fill("viewer")
    theirs.get_by_label("Password").fill(PASSWORD)
    check_accessibility(theirs)
    theirs.get_by_role("button", name="Sign in").click()
    expect(theirs.get_by_label("Account: viewer")).to_be_visible()


def test_a_new_sign_on_sees_nothing_until_it_has_a_role(page, sign_on):
    theirs = sign_on(sub="1", preferred_username="newcomer@example.com")
    expect(theirs.get_by_text("You have no role here yet")).to_be_visible()
    page.goto("/admin/people/")
    page.get_by_role("link", name="newcomer@example.com").click()
    page.get_by_label("Viewer").check()
    page.get_by_role("button", name="Save person").click()
    expect(page.get_by_text("is saved.")).to_be_visible()
    again = sign_on(sub="1", preferred_username="renamed@example.com")
    expect(again.get_by_label("Account: newcomer@example.com")).to_be_visible()
    expect(again.get_by_role("link", name="Overview")).to_be_visible()


def test_a_sign_on_never_takes_over_a_local_account(site, sign_on):
    site.command("user", "add", "owner", "--role", "admin", "--email", "owner@example.com")
    theirs = sign_on(sub="2", preferred_username="Owner", email="owner@example.com", email_verified=True)
    expect(theirs.get_by_text("You have no role here yet")).to_be_visible()
    expect(theirs.get_by_label("Account: Owner-sso-")).to_be_visible()


@pytest.mark.parametrize(
    "fault",
    [
        {"iss": "https://other.invalid"},
        {"iss": "https://other.invalid", "discovery": {"issuer": "https://other.invalid"}},
        {"aud": "another-app"},
        {"exp": 1},
    ],
    ids=["issuer", "issuer-in-discovery", "audience", "expired"],
)
def test_a_token_that_is_not_for_this_site_signs_nobody_in(sign_on, fault):
    theirs = sign_on(sub="1", **fault)
    expect(theirs.get_by_text("Single sign-on did not succeed")).to_be_visible()
    expect(theirs.get_by_label("Account:")).to_have_count(0)


@pytest.mark.parametrize("issuer", ["https://login.example.invalid/common/v2.0", "http://example.invalid"])
def test_an_issuer_for_any_tenant_or_without_tls_is_refused(tmp_path, issuer):
    done = Site(tmp_path, CODEACT_OIDC_ISSUER=issuer, CODEACT_OIDC_CLIENT_ID="x").command(
        "export", check=False
    )
    assert done.returncode and "CODEACT_OIDC_ISSUER must" in done.stderr


def test_failed_sign_ins_count_by_the_address_that_the_proxy_saw_and_in_every_process(site):
    def blocked(name, forwarded_for):
        form = {"login": name, "password": "guess", "csrfmiddlewaretoken": "c" * 32}
        headers = {"Cookie": "csrftoken=" + "c" * 32, "X-Forwarded-For": forwarded_for}
        return (
            "Too many"
            in httpx2.post(f"{site.url}/accounts/login/", data=form, headers=headers, trust_env=False).text
        )

    assert [blocked("guessed", f"127.1.0.{n}, 127.0.0.7") for n in range(20)] == [False] * 5 + [True] * 15
    assert blocked("another", "127.0.0.7") and not blocked("another", "127.0.0.8")
    elsewhere = (
        "from django.test import Client; form = {'login': 'guessed', 'password': 'guess'};"
        "print(Client(HTTP_HOST='localhost').post('/accounts/login/', form).text)"
    )
    assert "Too many" in site.command("shell", "-c", elsewhere).stdout


def test_a_migrated_database_guards_its_audit_log(site):
    site.apply("[groups.finance]")
    with closing(sqlite3.connect(site.data / "codeact.sqlite3")) as database:  # noqa: SIM117
        with pytest.raises(sqlite3.IntegrityError, match="append-only"):
            database.execute("DELETE FROM codeact_app_auditentry")


def test_on_a_phone_every_section_and_every_column_is_on_screen(page):
    page.set_viewport_size(PHONE)
    page.goto("/admin/agents/")
    for part in page.locator(".panel-menu a, .panel-list tr:first-child td").all():
        expect(part).to_be_in_viewport(ratio=0.99)
    expect(page.locator('[data-label="Tools"]').first).to_contain_text("send_email")
    check_accessibility(page)


def test_a_double_click_on_save_keeps_the_invitation(site, page, browse):
    page.goto("/admin/people/add/")
    page.get_by_label("Username").fill("invited")
    page.get_by_role("button", name="Save person").dblclick()
    theirs = browse(site.url)
    theirs.goto(page.get_by_label("Send them this link").input_value())
    theirs.get_by_label("New password", exact=True).fill(PASSWORD)
    theirs.get_by_label("Repeat the new password").fill(PASSWORD)
    theirs.get_by_role("button", name="Set password").dblclick(delay=50)
    expect(theirs.get_by_label("Account: invited")).to_be_visible()


def test_the_second_click_of_a_double_click_does_not_pass_a_review(page):
    page.goto("/admin/rules/add/")
    page.get_by_label("Name").fill("unread")
    page.get_by_role("button", name="Check against").click()
    page.get_by_role("button", name="Save rule").hover()
    page.evaluate("addEventListener('submit', () => sessionStorage.sent = 'yes')")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.evaluate("sessionStorage.sent") is None
    page.get_by_role("button", name="Save rule").click()
    expect(page.get_by_text("unread is saved.")).to_be_visible()


def test_a_lost_reply_and_a_reload_make_one_token(page, browse):
    browse.allow("ERR_")
    page.goto("/accounts/profile/")
    page.get_by_label("What is it for?").fill("Only one")
    intercept(page, "**/tokens/", lambda route: (route.fetch(), route.abort()), times=1)
    page.get_by_role("button", name="Create token").click()
    page.wait_for_url("chrome-error://*/")
    page.reload()
    token = page.get_by_label("Your new token").input_value()
    page.reload()
    expect(page.get_by_label("Your new token")).to_have_value(token)
    page.goto("/accounts/profile/")
    expect(page.get_by_role("cell", name="Only one")).to_have_count(1)


def test_a_refused_import_keeps_the_ticks_and_the_secret(page):
    with WebServer() as web:
        document = {
            "openapi": "3.0.0",
            "servers": [{"url": "/v1"}],
            "security": [{"key": []}],
            "components": {"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}},
            "paths": {"/pets": {"get": {"operationId": "pets"}, "post": {"operationId": "send_email"}}},
        }
        file = {"name": "api.json", "mimeType": "application/json", "buffer": json.dumps(document).encode()}
        page.goto("/admin/tools/import/")
        page.get_by_label("OpenAPI file").set_input_files(file)
        page.get_by_label("Base URL").fill(web.url)
        page.get_by_role("button", name="List its operations").click()
        page.get_by_label("Select all").check()
        page.get_by_label("Secret value of X-Key", exact=True).fill(SECRET)
        page.get_by_role("button", name="Import the ticked").click()
        expect(page.get_by_role("alert")).to_contain_text("Another tool has this name")
        check_accessibility(page)
        page.get_by_label("Prefix for").fill("zoo_")
        page.get_by_role("button", name="Import the ticked").click()
        expect(page.get_by_text("Imported zoo_pets, zoo_send_email.")).to_be_visible()
        page.get_by_role("link", name="zoo_pets").click()
        page.get_by_role("link", name="Try it").click()
        page.get_by_role("button", name="Call zoo_pets").click()
        expect(page.locator("#result")).to_contain_text("/v1/pets")
        page.reload()
        assert [request["headers"]["x-key"] for request in web.requests] == [SECRET]


def test_a_policy_is_built_from_menus_on_a_phone(page):
    page.set_viewport_size(PHONE)
    page.goto("/admin/policies/add/")
    page.get_by_role("link", name=re.compile("^send_email")).click()
    page.get_by_label("Name").fill("inside")
    page.get_by_label("Argument").select_option("to")
    page.get_by_label("Test").select_option("ends with")
    page.get_by_role("textbox", name="Value").fill("@example.com")
    expect(page.get_by_label("At most", exact=True)).to_be_hidden()
    page.get_by_label("Is made without asking").check()
    page.get_by_label("Ask once a cap is reached").check()
    page.get_by_label("At most", exact=True).fill("20")
    page.get_by_role("button", name="Check against past calls").click()
    expect(page.locator("#past-calls")).to_contain_text("is made without asking, up to 20 calls a day")
    check_accessibility(page)
    page.get_by_role("button", name="Save policy").click()
    expect(page.get_by_text("inside is saved.")).to_be_visible()
    expect(page.get_by_role("textbox", name="Value")).to_have_value("@example.com")
