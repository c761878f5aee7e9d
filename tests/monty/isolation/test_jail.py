import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from codeact_app.monty.isolation import helpers, jail
from tests.monty.isolation import inmate
from tests.monty.recorder import run_program

pytestmark = pytest.mark.skipif(
    bool(jail.obstacle()) and not os.environ.get("CI"), reason=f"No jail here: {jail.obstacle()}"
)


@pytest.fixture
def targets(tmp_path, monkeypatch):
    monkeypatch.setenv("PLANTED_KEY", "secret")
    key = tmp_path / "secret.key"
    key.write_text("secret")
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander,
    ):
        yield str(key), server.getsockname()[1], bystander.pid


def what_worked(attempts):
    return [name for name, worked in attempts.items() if worked]


def test_outside_a_jail_every_attempt_works(targets):
    attempts = inmate.attempts(*targets)
    assert what_worked(attempts) == list(attempts)


def test_a_workers_jail_allows_only_threads(targets):
    python = os.path.realpath(sys.executable)
    program = [python, "-IS", inmate.__file__, json.dumps(targets)]
    command = jail.command(program, readable=[f"{sys.base_prefix}/lib", inmate.__file__])
    done = subprocess.run(command, env=jail.environment(), capture_output=True, text=True, check=True)
    assert what_worked(json.loads(done.stdout)) == ["start a thread"]


async def test_a_helpers_jail_allows_only_threads(targets):
    helpers.close()
    assert what_worked(await helpers.run(inmate.attempts, *targets)) == ["start a thread"]


def test_a_helper_cannot_read_the_folder_that_holds_its_code(targets):
    beside_the_code = str(Path(inmate.__file__).parents[3] / "README.md")
    assert helpers.call(inmate.can_read, inmate.__file__)
    assert not helpers.call(inmate.can_read, beside_the_code)


def test_every_process_that_the_library_starts_is_jailed():
    program = """
import asyncio, pathlib, psutil
from codeact_app.builtin_tools import read_table
from codeact_app.monty import MontyExecuteCodeTool

def filters(pid):
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("Seccomp_filters:")[2].split()[0])

async def main():
    tool = MontyExecuteCodeTool(tools=read_table)
    code = "tables = [b'a\\\\n1']\\n(await read_table(data=max(tables)))['rows']"
    print((await tool.invoke(arguments={"code": code}))[0].text)
    children = psutil.Process().children()
    print(sorted({child.name()[:5] for child in children}))
    print({filters(child.pid) - filters("self") for child in children})
asyncio.run(main())
"""
    assert run_program(program).splitlines() == ['[{"a": 1}]', "['monty', 'pytho']", "{1}"]


def test_a_worker_starts_on_a_python_that_has_no_memfd_create(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)  # As in conda's builds.
    assert subprocess.run([jail.launcher_for(shutil.which("true"))]).returncode == 0


def test_without_a_jail_scripts_and_helpers_still_run():
    program = """
import asyncio
from codeact_app.builtin_tools import read_table
from codeact_app.monty import MontyExecuteCodeTool
from codeact_app.monty.isolation import jail
jail.obstacle = lambda: "it needs Linux"
code = "(await read_table(data=b'a\\\\n1'))['rows']"
print(asyncio.run(MontyExecuteCodeTool(tools=read_table).execute(code)).text)
"""
    assert run_program(program) == '[{"a": 1}]\n'
