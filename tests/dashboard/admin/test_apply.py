import re
import tomllib
from pathlib import Path

import pytest
import tomli_w
from django.core.management import call_command
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from codeact_app.configuration import SECTIONS, files
from codeact_app.errors import Invalid, TooLarge
from codeact_app.models import Agent, AuditEntry, Connection, Mount, Tool
from tests.dashboard.admin.helpers import EVERYTHING, SECRET, apply
from tests.support.site import Site

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("installation")]

BASE = '[connections.c]\nkind = "offline"\n'
AGENT = BASE + '[agents.a]\nconnection = "c"\n'
HTTP = '[tools.t]\nkind = "http"\nurl = "https://example.invalid/x"\n'
PYTHON = 'kind = "python"\nfunction = "tests.support.desk_tools:lookup"\n'


def mount(name, host, path):
    return f'[mounts.{name}]\nhost_path = "mounts/{host}"\nmount_path = "{path}"\n'


def empty():
    call_command("flush", interactive=False)


@pytest.mark.parametrize("section", SECTIONS.values(), ids=SECTIONS)
def test_every_column_can_be_set_from_a_file(section):
    columns = {field.name for field in (*section.model._meta.fields, *section.model._meta.many_to_many)}
    elsewhere = {"id", "name", "updated_at", "sealed_secrets", "config", "permissions"}
    elsewhere |= {"agent_ids", "approver_ids", "created_at", "scanned_at"}
    elsewhere |= {"owner", "author_ids", "approval", "paused", "due_at", "skips"}  # A routine's state.
    assert columns - elsewhere <= {*section.columns, *section.other_keys}


def test_an_export_says_what_was_applied(everything):
    exported = tomllib.loads(files.export())
    wanted = tomllib.loads(EVERYTHING)
    limits = wanted["agents"]["reporter"]["resource_limits"]
    limits["max_feed_duration_secs"] = limits.pop("max_duration_secs")
    wanted["tools"]["orders"]["query"] = wanted["tools"]["orders"]["query"].strip()
    for section, tables in wanted.items():
        for name, table in tables.items():
            table.pop("secrets_from_env", None)
            assert {key: exported[section][name][key] for key in table} == table


def test_an_export_applies_to_an_empty_installation_and_names_the_missing_secrets(everything):
    first = files.export()
    empty()
    warnings = {saved.row.name: " ".join(saved.warnings) for saved in apply(first)}
    assert files.export() == first
    assert "api_key is not set" in warnings["local"] and "Authorization is not set" in warnings["refund"]


@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.text(st.characters(codec="utf-8", exclude_characters="\x00") | st.sampled_from("\"'\\\r\né")))
def test_any_text_survives_the_round_trip(text):
    apply(BASE + tomli_w.dumps({"agents": {"a": {"connection": "c", "instructions": text}}}))
    assert Agent.objects.get().instructions == text.replace("\r\n", "\n").replace("\r", "\n")
    assert {saved.action for saved in apply(files.export())} == {"unchanged"}


def test_applying_again_changes_and_logs_nothing(everything):
    stamps, entries = list(Tool.objects.values()), AuditEntry.objects.count()
    assert {saved.action for saved in apply(EVERYTHING)} == {"unchanged"}
    assert (list(Tool.objects.values()), AuditEntry.objects.count()) == (stamps, entries)


@pytest.mark.parametrize(
    "saved_as",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("cp1252"),
    ],
    ids=["bom", "crlf", "powershell", "ansi"],
)
def test_a_file_as_windows_saves_it_means_the_same(everything, saved_as):
    assert {saved.action for saved in apply(saved_as(EVERYTHING))} == {"unchanged"}


def test_a_key_left_out_returns_to_its_default_and_other_entries_stay(everything):
    (saved,) = apply('[agents.reporter]\nconnection = "local"')
    assert (saved.row.approval_mode, saved.row.tools.count(), Tool.objects.count()) == (
        "always_require",
        0,
        6,
    )
    entry = AuditEntry.objects.first()
    assert (entry.before["connection"], entry.after["connection"]) == ("scripted", "local")


@pytest.mark.parametrize(
    ("table", "read_only", "approval_mode"),
    [
        (HTTP, True, "never_require"),
        (HTTP + 'method = "post"', False, "always_require"),
        (HTTP + "read_only = false", False, "always_require"),
        ("[tools.t]\n" + PYTHON, False, "always_require"),
    ],
)
def test_what_may_change_things_asks_by_default(table, read_only, approval_mode):
    (saved,) = apply(table)
    assert (saved.row.read_only, saved.row.approval_mode) == (read_only, approval_mode)


def test_reviewed_mcp_tools_stay_enabled_until_the_server_is_another(everything):
    table = '[tools.stock]\nkind = "mcp"\nurl = "https://{}.example.invalid/mcp"'
    assert apply(table.format("stock"))[0].row.config["tools"][0]["name"] == "count"
    assert "tools" not in apply(table.format("other"))[0].row.config


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        (AGENT + 'approval_mode = "sometimes"', 'agents.a.approval_mode = "sometimes": It must be one of'),
        (
            AGENT + 'instruction = "x"',
            'agents.a.instruction = "x": There is no such key. Did you mean \'instr',
        ),
        (AGENT + 'allow_self_approval = "false"', 'allow_self_approval = "false": It must be true or false'),
        (AGENT + "max_tokens = true", "max_tokens = true: It must be a whole number"),
        (AGENT + "max_executions = 0", "max_executions = 0: Ensure"),
        (AGENT + "required_approvals = 99999", "required_approvals = 99999: It must be less than"),
        (AGENT + 'tools = ["nope"]', "agents.a.tools = [\"nope\"]: There is no tool named 'nope'"),
        (AGENT + 'tools = "one"', 'agents.a.tools = "one": It must be a list'),
        (AGENT + 'groups = ["x"]', "[groups.NAME]"),
        (AGENT + 'tool_description_format = {x = "json"}', "'x' is not among this agent's tools"),
        (AGENT + 'tool_description_format = {x = "yaml"}', "'yaml' is no format"),
        (AGENT + "resource_limits = {max_memory = -1}", "resource_limits: max_memory must be"),
        (AGENT + 'legacy_encoding = "klingon"', 'legacy_encoding = "klingon"'),
        (AGENT + 'instructions = "a\\u0000"', "cannot be stored"),
        (AGENT + "description = 2026-01-01", 'description = "2026-01-01": Use only text'),
        (BASE + "input_price = nan", "input_price = NaN"),
        (BASE + '[agents."two words"]\nconnection = "c"', "agents.two words: "),
        (BASE + '[tools.t]\nkind = "shell"\ncommand = "ls"', 'tools.t.kind = "shell"'),
        (BASE + '[tools.t]\nkind = "python"\nfunction = "os:system"', 'function = "os:system": The module'),
        (BASE + HTTP + 'function = "f"', 'tools.t.function = "f": There is no such key'),
        (BASE + HTTP + 'secrets_from_env = {X = "NOT_SET"}', "variable NOT_SET is not set"),
        (
            BASE + HTTP + 'secrets_from_env = {X = "PLANTED"}',
            "secrets_from_env.X: This tool has no such secret",
        ),
        (BASE + '[mounts.m]\nhost_path = "/etc"\nmount_path = "/m"', 'host_path = "/etc": /etc is outside'),
        (BASE + mount("m", "m", "/input"), 'mounts.m.mount_path = "/input"'),
        (
            mount("m", "m", "/m") + mount("n", "m/n", "/n") + AGENT + 'mounts = ["m", "n"]',
            "overlap on the host",
        ),
        (
            f'[tools.a-b]\n{PYTHON}[tools.a_b]\n{PYTHON}{AGENT}tools = ["a-b", "a_b"]',
            "both give a function a_b",
        ),
        (BASE + "[agent.a]", "agent: There is no such section. Did you mean 'agents'?"),
        (BASE + '[agents]\nconnection = "c"', "agents.connection: It must be inside a table"),
        (BASE + "[[agents]]", "agents: Write each entry as a table"),
        (BASE + "model = unquoted", "line 3"),
        pytest.param(BASE + "options = " + "[" * 5000, "nested", id="deep"),
    ],
)
def test_a_fault_names_its_key_and_value_and_changes_nothing(toml, message):
    with pytest.raises(Invalid) as caught:
        apply(toml)
    assert message in str(caught.value)
    assert (files.export(), AuditEntry.objects.count()) == ("", 0)


@pytest.mark.parametrize(
    "line",
    [
        'api_key = "{}"',
        'secrets_from_env = {{api_key = "{}"}}',
        'endpoint = "https://me:{0}@x.invalid/?key={0}"',
    ],
)
def test_an_error_does_not_repeat_a_secret_put_in_the_wrong_place(line):
    with pytest.raises(Invalid) as caught:
        apply('[connections.c]\nkind = "openai"\nmodel = "m"\n' + line.format(SECRET))
    assert "connections.c." in str(caught.value) and SECRET not in str(caught.value)


def test_an_export_is_utf_8_in_any_locale(tmp_path):
    site = Site(tmp_path, PYTHONIOENCODING="ascii")
    site.apply(AGENT + 'description = "5 €"')
    assert 'description = "5 €"' in site.command("export").stdout


def test_a_huge_file_is_refused():
    with pytest.raises(TooLarge):
        apply(b"#" * (files.MAX_BYTES + 1))


def test_a_mount_cannot_move_onto_another_of_its_agents_but_two_can_swap(everything):
    with pytest.raises(Invalid, match=r"agents\.reporter\.mounts.*overlap"):
        apply(mount("sales", "sales", "/reports"))
    apply(mount("sales", "sales", "/reports") + mount("reports", "reports", "/sales"))
    assert Mount.objects.get(name="sales").mount_path == "/reports"


def test_a_dry_run_says_what_would_change_and_saves_nothing(tmp_path, capsys):
    (path := tmp_path / "c.toml").write_text(AGENT)
    call_command("apply", path, "--dry-run")
    assert "created   agents.a" in capsys.readouterr().out
    assert not Connection.objects.exists() and not AuditEntry.objects.exists()


def test_the_manual_s_example_applies_and_every_variable_is_in_the_manual(monkeypatch):
    root = Path(__file__).parents[3]
    manual = (root / "docs/configuration.md").read_text()
    for variable in ("OPENAI_API_KEY", "SHOP_AUTHORIZATION"):
        monkeypatch.setenv(variable, SECRET)
    assert len(apply(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])) == 6
    source = "".join(path.read_text() for path in (root / "dashboard/settings").glob("*.py"))
    assert set(re.findall(r'\(\s*"(CODEACT_\w+)"', source)) <= set(re.findall(r"CODEACT_\w+", manual))
