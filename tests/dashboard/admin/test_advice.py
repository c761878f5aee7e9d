"""What the panel refuses or warns of when it is saved, so that no run has to find it out."""

import json
import sqlite3
from contextlib import closing

import pytest
from psycopg.conninfo import conninfo_to_dict

from codeact_app import tools
from codeact_app.configuration import files
from codeact_app.errors import Invalid
from codeact_app.models import AuditEntry, Tool
from dashboard.admin.tools.trial import TrialForm
from tests.dashboard.admin.helpers import SECRET, apply, page_of, submit
from tests.tools import rows
from tests.tools.conftest import postgres_server  # noqa: F401

TOOL = '[tools.shop]\nkind = "{}"\nurl = "https://shop.example.invalid/a?{}"\n'


@pytest.mark.parametrize("kind", ["http", "mcp"])
@pytest.mark.parametrize("name", ["api_key", "apiKey", "page=1&access_token", "key"])
def test_a_key_in_a_url_is_refused_and_repeated_nowhere(installation, kind, name):
    with pytest.raises(Invalid, match="looks like a secret") as refusal:
        apply(TOOL.format(kind, f"{name}={SECRET}"))
    assert SECRET not in str(refusal.value) and not AuditEntry.objects.exists()


@pytest.mark.parametrize("query", ["key=colour", "page_token={token}", "code={code}", "sort_key=name"])
def test_an_ordinary_query_is_not_taken_for_a_key(installation, query):
    assert apply(TOOL.format("http", query))[0].action == "created"


def test_a_key_that_a_url_holds_already_stays_out_of_the_log_and_of_exports(installation):
    url = f"https://shop.example.invalid/a?token={SECRET}"
    Tool.objects.create(name="shop", kind="http", config={"url": url})
    assert SECRET not in files.export()
    apply(TOOL.format("http", "page=1"))
    assert SECRET not in str(AuditEntry.objects.values()) and AuditEntry.objects.count() == 1


@pytest.mark.parametrize("change", [{"read_only": "True"}, {"method": "GET"}])
def test_a_tool_that_asks_goes_on_asking_when_something_else_is_changed(everything, panel, change):
    assert "is saved" in submit(panel, page_of(Tool.objects.get(name="refund")), **change).text
    assert Tool.objects.get(name="refund").approval_mode == "always_require"


@pytest.mark.parametrize(
    ("secret", "warned"), [("sales", True), ("postgres", True), ("Bearer abc", True), (SECRET, False)]
)
def test_a_secret_that_real_data_may_hold_is_warned_of(everything, panel, secret, warned):
    page = submit(panel, page_of(Tool.objects.get(name="refund")), secret_headers_0_value=secret)
    assert ("short or a plain word" in page.text) == warned


def test_a_missing_sqlite_file_and_a_broken_query_are_warned_of(installation, settings, tmp_path):
    def warnings(query):
        toml = f'[tools.q]\nkind = "sql"\npath = "{tmp_path}/shop.db"\nquery = "{query}"'
        return " ".join(apply(toml)[0].warnings)

    settings.CODEACT_MOUNT_ROOTS = [tmp_path]
    assert "shop.db is missing" in warnings("")
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("CREATE TABLE orders (id)")
    assert "no such table: order_" in warnings("SELECT * FROM order_")
    assert warnings("SELECT * FROM orders WHERE id = :id;") == ""


def test_a_saved_query_can_be_tested_on_postgresql(panel, postgres_server):  # noqa: F811
    server = conninfo_to_dict(postgres_server)
    fields = {"name": "q", "host": server["host"], "port": server["port"], "database": "shop", "_test": ""}
    fields |= {"user": "reader", "password": rows.SECRET, "query": "SELECT * FROM nowhere"}
    assert "does not exist" in submit(panel, "/admin/tools/add/?kind=sql", **fields).text
    page = page_of(Tool.objects.get())
    assert "The test passed" in submit(panel, page, query="SELECT 1 WHERE 'a' = :a", _test="").text


def test_more_approvers_than_there_are_is_warned_of(everything, panel, operator, teammate, viewer):
    def page():
        return panel.get(page_of(agent)).text

    agent = Tool.objects.get(name="refund").agents.get()
    assert "needs 2 approvers, but 1 can decide" in page()
    agent.groups.get().members.add(operator, viewer)
    assert "besides the person who asked, and only 2" in page()
    agent.groups.get().members.add(teammate)
    assert "A request needs" not in page()


def test_the_review_of_a_rule_says_that_it_replaces_the_approvers(everything, panel):
    page = submit(panel, "/admin/rules/add/", name="quick").text
    assert "needs 2 approvers other than the person who asked. This rule replaces them" in page


def test_a_bad_name_gets_a_good_one_suggested(panel):
    page = submit(panel, "/admin/connections/add/", name="My Model", kind="offline").text
    assert "as in my_model" in page and "slug" not in page


@pytest.mark.parametrize(
    "schema", [{"type": ["string", "null"]}, {"anyOf": [{"type": "string"}, {"type": "null"}]}]
)
def test_a_nullable_string_is_tried_as_plain_text(installation, schema):
    parameters = f"parameters = [{{ name = 'note', json_schema = '{json.dumps(schema)}' }}]"
    (function,) = tools.build(apply(TOOL.format("http", "a=1") + parameters)[0].row)
    for typed, sent in (("plain words", "plain words"), ("", None)):
        form = TrialForm(function, {"shop-note": typed})
        assert form.is_valid() and form.arguments() == {"note": sent}
