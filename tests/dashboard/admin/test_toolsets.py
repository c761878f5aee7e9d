import json
import tomllib

import pytest
from asgiref.sync import async_to_sync
from cryptography.fernet import Fernet
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from codeact_app.actions import audit
from codeact_app.agents.setup import load_setup
from codeact_app.configuration import files
from codeact_app.errors import Invalid
from codeact_app.models import Agent, AuditEntry, Credential, Tool, Toolset
from codeact_app.storage import vault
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


def test_no_query_is_made_for_each_tool_while_a_set_holds_the_write_lock(panel, web):
    def queries_under_the_lock(page, form):
        depth, made = len(connection.atomic_blocks), []

        def note(execute, *query):
            made.append(len(connection.atomic_blocks) > depth)
            return execute(*query)

        with connection.execute_wrapper(note):
            assert panel.post(page, form).status_code == 302
        return sum(made)

    def life_of_a_set(count):
        name = f"of{count}"

        def importing(toolset, summary, kept):
            form = listing(panel, web, [f"op{n}" for n in range(count)], toolset, summary)
            form |= {"operation": [*map(str, range(kept))], "name": name, "prefix": f"{name}_"}
            sign_in = {} if toolset else {"sign_in": "secret", "secret": FIRST}
            return queries_under_the_lock("/admin/tools/import/", form | sign_in)

        made = importing("", "first", count)
        apply(AGENT.replace("shop", name))
        return {
            "made": made,
            "unchanged": importing(name, "first", count),
            "changed": importing(name, "second", count),
            "halved": importing(name, "second", count // 2),
            "deleted": queries_under_the_lock(f"{page_of(Toolset.objects.get(name=name))}delete/", {}),
        }

    assert life_of_a_set(4) == life_of_a_set(30)
    for name in ("of30_op7", "of30_op27"):
        made, changed, deleted = AuditEntry.objects.filter(name=name).order_by("id")
        assert (made.action, changed.action, deleted.action) == ("created", "changed", "deleted")
        assert (made.after, changed.after, deleted.after) == (changed.before, deleted.before, None)


def test_an_update_does_not_undo_what_an_admin_saved_while_it_was_checked(panel, web, shop, monkeypatch):
    def entering_late(actor):
        monkeypatch.undo()
        submit(panel, page_of(Tool.objects.get(name="s_add")), repeatable="on")
        return audit.administering(actor)

    form = listing(panel, web, ["add", "drop", "old"], "shop")
    monkeypatch.setattr(audit, "administering", entering_late)
    assert "someone has just changed s_add" in panel.post("/admin/tools/import/", form).text
    assert Tool.objects.get(name="s_add").repeatable


def test_an_import_stores_nothing_if_the_keys_were_rotated_while_it_was_checked(panel, web, monkeypatch):
    def entering_late(actor):
        monkeypatch.undo()
        rotated = [Fernet.generate_key().decode(), *vault.keys()]
        monkeypatch.setattr(vault, "keys", lambda: rotated)
        return audit.administering(actor)

    form = listing(panel, web, ["add"]) | {"operation": ["0"]}
    monkeypatch.setattr(audit, "administering", entering_late)
    assert "keys have just been rotated" in panel.post("/admin/tools/import/", form).text
    assert not Toolset.objects.exists()


def test_an_update_that_takes_an_argument_from_a_policy_is_refused(panel, web):
    def importing(toolset, parameters):
        paths = {"/pay": {"post": {"operationId": "pay", "parameters": parameters}}}
        form = listing(panel, web, [], toolset, paths=paths) | {"operation": ["0"], "prefix": ""}
        return panel.post("/admin/tools/import/", form)

    importing("", [{"name": "amount", "in": "query", "schema": {"type": "number"}}])
    apply('[policies.large]\ntool = "pay"\nwhen = "amount > 5"\nthen = "deny"')
    assert "policies.large" in importing("shop", []).text
    assert Tool.objects.get().config["parameters"]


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
    assert "<li>Its 3 tools, which are deleted too</li><li>The agent a</li>" in panel.get(page).text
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
