import importlib
import json
from html import unescape

import pytest
from django.contrib.auth.models import Group
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import DatabaseError, connection, transaction

from codeact_app import tools
from codeact_app.actions import configuration
from codeact_app.configuration import SECTIONS, Entry, files
from codeact_app.errors import NotPermitted
from codeact_app.models import Agent, AuditEntry, Connection, Mount, Policy, Rule, Tool
from codeact_app.monty.execution import limits
from codeact_app.monty.prompt.descriptions import describe_tool
from codeact_app.storage import vault
from tests.dashboard.admin.helpers import SECRET, apply, controls, page_of, submit
from tests.support.model_server import ModelServer, Reply
from tests.tools import mcp_server
from tests.tools.web_server import WebServer

pytestmark = pytest.mark.slow


def test_saving_any_form_untouched_changes_nothing(everything, panel):
    before, entries = files.export(), AuditEntry.objects.count()
    for row in (row for section in SECTIONS.values() for row in section.model.objects.all()):
        response = submit(panel, page_of(row))
        if isinstance(row, Rule | Policy):
            response = panel.post(page_of(row), controls(response), follow=True)
        assert response.redirect_chain, f"{row}: {response.context['form'].errors}"
    assert (files.export(), AuditEntry.objects.count()) == (before, entries)


def test_the_agent_form_has_every_resource_limit(everything, panel):
    assert {f"resource_limits__{name}" for name in limits.DEFAULTS} <= set(
        controls(panel.get("/admin/agents/add/"))
    )


def test_a_new_agent_needs_only_a_name_and_is_audited(everything, panel):
    submit(panel, "/admin/agents/add/", name="plain", connection="scripted", resource_limits__max_memory="64")
    entry = AuditEntry.objects.first()
    assert (entry.actor, entry.action, entry.before) == ("admin", "created", None)
    assert entry.after == {
        "name": "plain",
        "connection": "scripted",
        "approval_mode": "always_require",
        "resource_limits": {"max_memory": 64 * 2**20},
    }


def test_adding_under_a_taken_name_does_not_replace_the_other(everything, panel):
    response = submit(panel, "/admin/connections/add/", name="local", kind="offline")
    assert "Another connection has this name" in response.text
    assert Connection.objects.get(name="local").model == "small"


def test_fields_of_another_kind_are_dropped(everything, panel):
    submit(panel, page_of(Connection.objects.get(name="azure")), kind="offline")
    row = Connection.objects.get(name="azure")
    assert (SECTIONS["connections"].dump(row), row.sealed_secrets) == ({"kind": "offline"}, "")


def test_a_form_opened_before_another_change_does_not_undo_it_unasked(everything, panel):
    page = page_of(Mount.objects.get(name="reports"))
    stale = controls(panel.get(page))
    submit(panel, page, mode="read-only")
    warned = panel.post(page, stale)
    assert "Someone changed this" in warned.text and Mount.objects.get(name="reports").mode == "read-only"
    panel.post(page, controls(warned))
    assert Mount.objects.get(name="reports").mode == "read-write"


def test_a_tool_changed_from_reading_to_writing_starts_to_ask(everything, panel):
    submit(panel, page_of(Tool.objects.get(name="fetch")), methods=["GET", "DELETE"])
    row = Tool.objects.get(name="fetch")
    assert (row.read_only, row.approval_mode) == (False, "always_require")


def test_a_refused_mount_says_why_beside_its_field(everything, panel):
    response = submit(panel, "/admin/mounts/add/", name="etc", host_path="/etc", mount_path="/etc")
    assert "outside the mount roots" in response.context["form"].errors["host_path"][0]
    response = submit(panel, page_of(Mount.objects.get(name="sales")), mount_path="/reports/sales")
    assert "The agent reporter could not use this" in response.text


def test_a_mount_lists_its_files_and_nothing_beyond(panel, settings, tmp_path):
    (tmp_path / "allowed/sales/2026").mkdir(parents=True)
    (tmp_path / "allowed/sales/2026/<b>.csv").write_text("a,b")
    (tmp_path / "allowed/private.txt").touch()
    (tmp_path / "allowed/sales/out").symlink_to(tmp_path / "allowed")
    settings.CODEACT_MOUNT_ROOTS = [tmp_path / "allowed"]
    page = page_of(apply(f'[mounts.s]\nhost_path = "{tmp_path}/allowed/sales"\nmount_path = "/s"')[0].row)
    assert "2026/" in panel.get(page).text
    assert "&lt;b&gt;.csv" in panel.get(f"{page}files/?path=2026").text
    for path in ("..", "out", "2026/../..", f"{tmp_path}/allowed", "%00"):
        response = panel.get(f"{page}files/?path={path}")
        assert response.status_code in (200, 404) and "private.txt" not in response.text


def test_the_test_button_names_the_fault(panel):
    with ModelServer() as server:
        server.script(Reply(status=401))
        fields = {"kind": "openai", "endpoint": server.endpoint("openai"), "model": "m", "api_key": SECRET}
        failed = submit(panel, "/admin/connections/add/", name="c", _test="", **fields)
        assert "The test failed" in failed.text and "refused the API key" in failed.text
        assert "The test passed" in submit(panel, page_of(Connection.objects.get()), _test="").text


def test_a_tool_shows_what_the_model_sees_and_can_be_tried(everything, panel):
    row = Tool.objects.get(name="lookup")
    assert describe_tool(tools.build(row)[0]) in unescape(panel.get(page_of(row)).text)
    assert submit(panel, page_of(row) + "try/", lookup_0_key="abc").context["result"] == '"ABC"'
    assert AuditEntry.objects.first().action == "tried"
    assert submit(panel, page_of(row) + "try/", lookup_0_key="x" * 2000).context["failure"]


def test_operations_are_imported_from_an_openapi_file(panel):
    with WebServer() as web:
        document = {
            "openapi": "3.0.0",
            "servers": [{"url": web.url}],
            "security": [{"key": []}],
            "components": {"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}}},
            "paths": {"/pets": {"get": {"operationId": "pets"}, "delete": {"operationId": "clear"}}},
        }
        file = SimpleUploadedFile("api.json", json.dumps(document).encode())
        listed = panel.post("/admin/tools/import/", {"file": file})
        chosen = controls(listed) | {"operation": ["0", "1"], "prefix": "shop ?", "secret": SECRET}
        refused = panel.post("/admin/tools/import/", chosen)
        assert "Nothing was changed" in refused.text and SECRET not in refused.text
        panel.post("/admin/tools/import/", controls(refused) | {"prefix": "shop_"})
        clear, pets = Tool.objects.all()
        assert (clear.name, clear.approval_mode, pets.read_only) == ("shop_clear", "always_require", True)
        assert vault.unseal(pets.credential.sealed_secrets) == {"value": SECRET}
        assert SECRET not in submit(panel, page_of(pets) + "try/").text
        assert web.requests[0]["headers"]["x-key"] == SECRET
    assert "has this name" in panel.post("/admin/tools/import/", chosen | {"prefix": "shop_"}).text
    assert panel.post("/admin/tools/import/", {"file": SimpleUploadedFile("a", b"{")}).context["form"].errors


def test_only_the_mcp_tools_that_the_admin_saw_are_enabled(panel):
    server = mcp_server.make_server()
    with mcp_server.serving(server) as url:
        assert "is enabled yet" in submit(panel, "/admin/tools/add/?kind=mcp", name="shop", url=url).text
        page = page_of(Tool.objects.get())
        seen = {one.tool.name: one.tool.fingerprint for one in panel.get(page + "review/").context["offers"]}
        server.remove_tool("slow")
        server.add_tool(lambda: 0, name="slow", description="Something else now.")
        response = panel.post(page + "review/", {"tool": [seen["add"], seen["slow"]]}, follow=True)
        assert "changed while you were reading" in response.text
        assert [function.name for function in tools.build(Tool.objects.get())] == ["shop_add"]
        assert submit(panel, page + "try/", shop_add_0_a="2").context["result"] == "3"
        stale = controls(panel.get(page + "review/"))
        submit(panel, page + "review/", tool=[])
        assert "someone changed this" in panel.post(page + "review/", stale, follow=True).text
        assert tools.build(Tool.objects.get()) == []


def test_what_is_in_use_is_not_deleted_from_under_an_agent(everything, panel):
    for row in (Connection.objects.get(name="scripted"), Group.objects.get(name="finance")):
        response = panel.post(page_of(row) + "delete/")
        assert response.status_code == 409 and "reporter" in response.text


def test_deleting_a_tool_is_logged_for_those_that_lose_it(everything, panel):
    page = page_of(Tool.objects.get(name="lookup")) + "delete/"
    assert "The agent reporter" in panel.get(page).text and Tool.objects.filter(name="lookup").exists()
    panel.post(page)
    rule, agent, tool = AuditEntry.objects.all()[:3]
    assert (tool.action, agent.after["tools"], rule.before["tools"]) == (
        "deleted",
        ["note", "refund"],
        ["lookup"],
    )


def test_only_an_admin_may_call_the_actions(everything, operator):
    with pytest.raises(NotPermitted):
        configuration.save(operator, Entry(SECTIONS["groups"], "mine", {}))
    with pytest.raises(NotPermitted):
        configuration.delete(operator, Agent.objects.get())


def test_a_list_is_searched_and_paged_but_not_filtered_by_hidden_columns(panel):
    AuditEntry.objects.bulk_create(
        AuditEntry(actor="a", action="x", kind="k", name=f"n{n}") for n in range(60)
    )
    assert "Page 2 of 2" in panel.get("/admin/audit/?p=2").text
    assert len(panel.get("/admin/audit/?q=n59").context["cl"].result_list) == 1
    assert panel.get("/admin/people/?password__startswith=p").status_code == 400
    assert panel.get("/admin/people/?q=%00").status_code == 422


@pytest.mark.parametrize("statement", ["UPDATE {} SET actor = 'x'", "DELETE FROM {}", "REPLACE or TRUNCATE"])
def test_the_database_refuses_to_alter_the_audit_log(everything, statement):
    guard = importlib.import_module("codeact_app.migrations.0002_audit_is_append_only")
    if statement == "REPLACE or TRUNCATE":
        statement = "REPLACE INTO {0} SELECT * FROM {0}" if connection.vendor == "sqlite" else "TRUNCATE {}"
    with pytest.raises(DatabaseError, match="append-only"), transaction.atomic():
        guard.create(connection)
        apply("[groups.more]")
        connection.cursor().execute(statement.format(guard.TABLE))


@pytest.mark.parametrize(
    ("model", "unused", "used"), [(Tool, "fetch", "lookup"), (Connection, "local", "scripted")]
)
def test_what_no_agent_uses_says_so(everything, panel, model, unused, used):
    assert "No agent uses this" in panel.get(page_of(model.objects.get(name=unused))).text
    assert "No agent uses this" not in panel.get(page_of(model.objects.get(name=used))).text


def test_an_agent_needs_no_connection_and_keeps_having_none(everything, panel):
    submit(panel, "/admin/agents/add/", name="outside", connection="")
    submit(panel, page_of(Agent.objects.get(name="outside")), description="For clients.")
    agent = Agent.objects.get(name="outside")
    assert (agent.connection, agent.description) == (None, "For clients.")
    submit(panel, "/admin/agents/add/", name="inside")
    assert Agent.objects.get(name="inside").connection.name == "azure"


def test_the_start_page_prefers_a_model_to_the_example(everything, panel):
    assert panel.get("/").context["chosen"].name == "reporter"
    apply('[agents.writer]\nconnection = "local"')
    assert panel.get("/").context["chosen"].name == "writer"
    assert panel.get("/?agent=reporter").context["chosen"].name == "reporter"
