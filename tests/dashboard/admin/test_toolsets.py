import json
import tomllib

import pytest
from asgiref.sync import async_to_sync
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from codeact_app.actions.configuration import snapshot
from codeact_app.agents.setup import load_setup
from codeact_app.configuration import files
from codeact_app.errors import Invalid
from codeact_app.models import Agent, AuditEntry, Credential, Tool
from tests.dashboard.admin.helpers import apply, controls, page_of, submit
from tests.tools.test_openapi_habits import FILE
from tests.tools.web_server import WebServer

FIRST, SECOND = "Bearer first-secret-1", "Bearer second-secret-2"
AGENT = '[connections.c]\nkind = "offline"\n[agents.a]\nconnection = "c"\ntoolsets = ["shop"]'


@pytest.fixture
def web(settings):
    settings.CODEACT_PRIVATE_HOSTS = ["127.0.0.1"]
    with WebServer() as server:
        yield server


def listing(panel, web, names, toolset="", summary=None, **more):
    summary = toolset if summary is None else summary
    paths = {f"/{name}": {"post": {"operationId": name, "summary": f"{name} {summary}"}} for name in names}
    document = {
        "openapi": "3.0.0",
        "info": {"title": "Shop"},
        "servers": [{"url": web.url}],
        "paths": paths,
        **more,
    }
    file = SimpleUploadedFile("api.json", json.dumps(document).encode())
    return controls(panel.post("/admin/tools/import/", {"file": file, "toolset": toolset}))


@pytest.fixture
def shop(panel, web):
    """From a file that, like GitHub's, says nothing of signing in."""
    chosen = {"operation": ["0", "1", "2"], "prefix": "s_", "sign_in": "secret", "secret": FIRST}
    panel.post("/admin/tools/import/", listing(panel, web, ["add", "drop", "old"]) | chosen)
    apply(AGENT)
    return Agent.objects.get(name="a")


def functions(agent):
    return load_setup(agent.pk).functions


def test_a_secret_is_changed_once_for_all_the_tools_of_an_import(panel, web, shop):
    before = load_setup(shop.pk)
    async_to_sync(before.functions["s_add"].invoke)(arguments={})
    submit(panel, page_of(Credential.objects.get(name="shop")), value=SECOND)
    for function in functions(shop).values():
        async_to_sync(function.invoke)(arguments={})
    assert [sent["headers"]["authorization"] for sent in web.requests] == [FIRST, SECOND, SECOND, SECOND]
    assert load_setup(shop.pk).capabilities == before.capabilities
    assert "secret-" not in str(list(AuditEntry.objects.values())) + files.export()


def test_no_query_is_made_for_each_tool_while_an_import_holds_the_write_lock(panel, web):
    def queries_under_the_lock(count, toolset=""):
        form = listing(panel, web, [f"op{n}" for n in range(count)], toolset, summary="")
        chosen = {"operation": [*map(str, range(count))], "name": f"of{count}", "prefix": f"of{count}_"}
        depth, made = len(connection.atomic_blocks), []

        def note(execute, *query):
            made.append(len(connection.atomic_blocks) > depth)
            return execute(*query)

        with connection.execute_wrapper(note):
            assert panel.post("/admin/tools/import/", form | chosen).status_code == 302
        return sum(made)

    assert queries_under_the_lock(3) == queries_under_the_lock(30)
    assert queries_under_the_lock(3, "of3") == queries_under_the_lock(30, "of30")
    logged = AuditEntry.objects.get(name="of30_op7")
    assert (logged.action, logged.after) == ("created", snapshot(Tool.objects.get(name="of30_op7")))


def test_a_credential_in_use_is_neither_moved_nor_deleted(panel, shop):
    page = page_of(Credential.objects.get())
    assert "must be given again" in submit(panel, page, origin="https://example.com").text
    assert "uses this credential" in submit(panel, page, origin="https://example.com", value=SECOND).text
    assert "s_add, s_drop, s_old" in panel.post(f"{page}delete/").text


def test_an_update_reaches_the_agent_and_keeps_what_an_admin_decided(panel, web, shop):
    submit(panel, page_of(Tool.objects.get(name="s_add")), idempotency_header="Key", repeatable="on")
    form = listing(panel, web, ["add", "drop", "new"], "shop")
    assert form["operation"] == ["0", "1"]
    done = panel.post(
        "/admin/tools/import/", form | {"operation": ["0", "2"], "remove": ["s_old"]}, follow=True
    )
    assert "Imported s_new. Changed: 1. Deleted: 2." in done.text
    assert list(functions(shop)) == ["s_add", "s_new"]
    add = Tool.objects.get(name="s_add")
    assert (add.description, add.repeatable, add.config["idempotency_header"]) == ("add shop", True, "Key")
    assert add.credential == Credential.objects.get()


def test_a_tool_that_leaves_a_set_stays_only_with_agents_that_name_it(panel, shop):
    apply(AGENT + '\ntools = ["s_add"]')
    assert tomllib.loads(files.export())["agents"]["a"]["tools"] == ["s_add"]
    for name in ("s_add", "s_drop"):
        submit(panel, page_of(Tool.objects.get(name=name)), toolset="")
    assert list(functions(shop)) == ["s_add", "s_old"]
    apply(AGENT.replace('"shop"', ""))
    assert functions(shop) == {}


def test_deleting_a_set_deletes_its_tools(panel, shop):
    page = f"{page_of(shop.toolsets.get())}delete/"
    assert "its 3 tools, deleted too, the agent a" in panel.get(page).text
    panel.post(page)
    assert (functions(shop), Tool.objects.count()) == ({}, 0)


def test_an_import_without_the_secret_that_it_needs_makes_nothing(panel, web):
    secured = {"security": [{"k": []}], "components": {"securitySchemes": {"k": {"type": "http"}}}}
    refused = panel.post("/admin/tools/import/", listing(panel, web, ["add"], **secured) | {"operation": "0"})
    assert "Enter the credential" in refused.text
    assert not Tool.objects.exists()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ('kind = "header"\norigin = "http://example.com"', "unencrypted"),
        ('kind = "header"\norigin = "*.example.com"', "one host"),
        ('kind = "oauth2-client"\norigin = "example.com"\nclient_id = "a"', "token_url: It is required"),
        ('kind = "header"\norigin = "example.com"\nscope = "a"', "Only the kind oauth2-client"),
    ],
)
def test_a_fault_in_a_credential_is_named(db, keys, words):
    with pytest.raises(Invalid, match=words):
        apply(f"[credentials.shop]\n{keys}")


def test_saving_an_imported_tool_untouched_changes_nothing(panel, web):
    listed = panel.post("/admin/tools/import/", {"file": SimpleUploadedFile("a", FILE), "base_url": web.url})
    panel.post("/admin/tools/import/", controls(listed) | {"operation": list("012345"), "secret": FIRST})
    pages = [submit(panel, page_of(tool)).text for tool in Tool.objects.all()]
    assert ["Nothing was changed" in page for page in pages] == [True] * 6
