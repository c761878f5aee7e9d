import re
import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from dashboard.cli import COMMANDS
from tests.support.services import free_port
from tests.support.site import ROOT, Site


def failure(site, *arguments):
    done = site.command(*arguments, check=False)
    assert done.returncode != 0
    assert "Traceback" not in done.stderr
    return done.stderr


def test_help_lists_the_products_commands_and_creates_nothing(site):
    listed = re.findall(r"^  (\S+)", site.command("--help").stdout, re.MULTILINE)
    shipped = {path.stem for path in (ROOT / "dashboard/management/commands").glob("[a-z]*.py")}
    assert set(listed) == shipped == set(COMMANDS)
    assert not site.data.exists()


def test_commands_that_start_together_on_an_empty_folder_all_succeed(site):
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda name: site.command("user", "add", name, "--role", "viewer"), "abc"))
    assert re.fullmatch(r"codeact_\S+\n", site.command("token", "create", "b").stdout)
    assert "[X] 0001_initial" in site.command("showmigrations", "codeact_app").stdout


POSTGRES = {"DATABASE_URL": "postgresql://codeact:hunter2@127.0.0.1:1/codeact"}


@pytest.mark.parametrize(
    ("env", "command", "cause"),
    [
        ({}, "sreve", "Did you mean serve?"),
        ({}, "worker", "set DATABASE_URL and REDIS_URL"),
        ({"CODEACT_MAX_UPLOAD_MB": "lots"}, "serve", "CODEACT_MAX_UPLOAD_MB must be a whole number"),
        ({"CODEACT_PUBLIC_URL": "codeact.example.com"}, "serve", "CODEACT_PUBLIC_URL must be"),
        ({"CODEACT_DATA_DIR": "/dev/null/data"}, "serve", "/dev/null/data: Not a directory"),
        ({"CODEACT_TIME_ZONE": "Mars"}, "doctor", "CODEACT_TIME_ZONE must be a zone such as"),
        ({"CODEACT_PRIVATE_HOSTS": "wiki,::1,wiki:8080"}, "doctor", "lists 'wiki:8080'"),
        ({"FOUNDRY_PROJECT_ENDPOINT": "ftp://x", "FOUNDRY_MODEL": "m"}, "doctor", "FOUNDRY_PROJECT_ENDPOINT"),
        ({"CODEACT_EMAIL_URL": "smtp://127.0.0.1"}, "serve", "CODEACT_EMAIL_FROM"),
        ({"DATABASE_URL": "mysql://127.0.0.1/codeact"}, "serve", "DATABASE_URL must look like"),
        (POSTGRES, "worker", "set REDIS_URL too"),
    ],
)
def test_a_failure_names_its_cause(tmp_path, env, command, cause):
    assert cause in failure(Site(tmp_path, **env), command)


def test_a_database_out_of_reach_is_named_without_its_password(tmp_path):
    url = f"postgresql://codeact:hunter2@127.0.0.1:{free_port()}/codeact"
    message = failure(Site(tmp_path, DATABASE_URL=url, REDIS_URL="redis://127.0.0.1"), "worker")
    assert "The database cannot be used" in message
    assert "refused" in message
    assert "hunter2" not in message


def test_a_missing_extra_is_named(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['procrastinate'] = None")
    site = Site(tmp_path, **POSTGRES, REDIS_URL="redis://127.0.0.1", PYTHONPATH=f"{tmp_path}:{ROOT}")
    assert 'pip install ".[cluster]"' in failure(site, "serve")


def test_a_busy_port_is_named(site):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on 127.0.0.1:{port}" in failure(site, "serve", "--port", port)


def test_a_database_from_a_newer_version_is_left_alone(site):
    site.command("export")
    with closing(sqlite3.connect(site.data / "codeact.sqlite3")) as database, database:
        database.execute("INSERT INTO django_migrations VALUES (NULL, 'codeact_app', '9999_later', '')")
    assert "newer version" in failure(site, "export")


@pytest.mark.parametrize(
    ("name", "content"), [("keys/signing.keys", ""), ("codeact.sqlite3", "?" * 4096)], ids=range(2)
)
def test_a_damaged_file_comes_with_its_fix(site, name, content):
    (site.data / "keys").mkdir(parents=True)
    (site.data / name).write_text(content)
    assert re.search("restore .*a backup", failure(site, "doctor"), re.IGNORECASE)


def test_doctor_names_each_fault_and_its_fix(site):
    (site.data / "mounts/sales").mkdir(parents=True)
    site.env["KEY"] = "a-key"
    site.apply("""
        [mounts.sales]
        host_path = "mounts/sales"
        mount_path = "/sales"
        [connections.local]
        kind = "openai"
        endpoint = "http://127.0.0.1:1/v1"
        model = "any"
        secrets_from_env = { api_key = "KEY" }
    """)
    assert "ok     Mount sales" in site.command("doctor").stdout

    (site.data / "mounts/sales").rmdir()
    (site.data / "keys/encryption.keys").unlink()
    site.env["CODEACT_TOOL_MODULES"] = "finance.tools"
    faults = failure(site, "doctor")
    assert re.search("Mount sales: .* is missing. Create it", faults)
    assert re.search("Connection local: .* Restore keys/encryption.keys", faults)
    assert re.search("Tool module finance.tools: .* PYTHONPATH", faults)
