import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from codeact_app.monty import FileMount
from codeact_app.monty.analysis import checker
from codeact_app.monty.analysis.check_worker import CheckWorker
from codeact_app.monty.compat.translation import Translation
from codeact_app.monty.source import syntax
from tests.monty.sample_tools import TOOLS


async def check(code, mounts=()):
    return await checker.check(code, TOOLS, mounts)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("x = = 1", "SyntaxError"),
        ("break", "'break' outside loop"),
        ("x = '\ud800'", "SyntaxError"),
        ("def f(): print((yield 1))", "statement of its own"),
        ("del rows.size", "Set it to None"),
        ("class Rows(list): pass", "cannot derive from `list`"),
        ("open('/a', 'r+')", "file modes"),
        ("import re; re.match(b'a', b'a')", "no patterns on bytes"),
        ("import os; os.getenv('A')", "no environment"),
        ("import dataclasses; dataclasses.dataclass(match_args=True)", "takes no `match_args=`"),
        ("import pathlib; pathlib.Path('a').as_uri()", "no `.as_uri`"),
        ("import io; io.StringIO().detach()", "no `.detach`"),
        ("fields = rows[0].__dict__", "only a copy"),
        ("bytearray(1) if rows else None", "Use `bytes`"),
        ("import pandas as pd", "csv.DictReader"),
        ("if rows: import zipfile", "No module named 'zipfile'"),
        ("from collections import ChainMap", "cannot import name 'ChainMap'"),
        ("from . import helper", "relative import"),
        ("import datetime as dt; dt.tzinfo", "no attribute 'tzinfo'"),
        ("asyncio.TaskGroup()", "asyncio.gather"),
        ("json.dumps(rows)", "Add `import json`"),
        ("await ad(a=1)", "Did you mean the tool 'add'"),
        ("await call_tool('ad', a=1)", "no tool named 'ad'"),
        ("await add(1, 2)", "keyword arguments only: add(a=..., b=...)"),
        ("await add(b=1)", "missing 'a'"),
        ("await add(a=1, c=2)", "unknown name 'c' (expected a, b)"),
        ("await add(a='one')", "a: expected float, got 'one'"),
        ("await add(a=None)", "got None"),
        ("await add(a=f'{rows}')", "got str"),
        ("await find(id=1.5)", "expected int"),
        ("await call_tool('add', a=[1])", "expected float"),
        ("plus = add; await plus(a='one')", "expected float"),
        ("await add(**{}, a='one')", "expected float"),
        ("await save(user={'id': 1, 'name': 'a'})", "user: missing 'joined'"),
        ("await save(user=rows[0], state='started')", "expected 'in progress' | 'done'"),
        ("await save(user=rows[0], tags=['a', 2])", "tags: in an item, expected str"),
        ("await save(user=rows)", "got list"),
        ("await add(a=rows[0]['name'])", "expected float, got str"),
        ("for row in rows: await call_tool('find', id=row['name'].upper())", "expected int, got str"),
        ("out = []; out.append(await add(a=rows[0]['name']))", "expected float, got str"),
        ("ids = [r['id'] for r in rows]; await save(user=rows[0], tags=ids)", "expected str, got int"),
        ("word = 'one'; await add(a=word)", "expected float"),
        ("await add(a=str(len(rows)))", "expected float, got str"),
        ("await save(user=rows[0], tags=[len(rows)])", "expected str, got int"),
        ("await add(a='one')  # type: ignore", "expected float"),
        ("""print(f"{rows[0]["id"]} {await add(a="one")}")""", "expected float"),
    ],
)
async def test_a_certain_fault_is_reported_on_its_line(line, expected):
    result = await check(f"rows = await users()\n\n{line}\nprint(rows)")
    assert [found.line for found in result.diagnostics] == [3]
    assert not result.ok
    assert "\nline 3: " in result.text
    assert expected in result.text


async def test_faults_come_in_line_order_whatever_the_line_ends():
    result = await check("await add()\r\nx = 1\r\nif x:\r\n    import ssl\r\n")
    assert [(found.line, found.column) for found in result.diagnostics] == [(1, 7), (4, 5)]


async def test_a_misspelt_tool_is_not_hidden_by_a_broad_handler():
    assert not (await check("try:\n    await ad(a=1)\nexcept Exception:\n    pass")).ok


async def test_a_module_must_be_in_a_mount_to_be_imported(tmp_path):
    (tmp_path / "helpers.py").write_text("RATE = 2")
    mounts = [FileMount(tmp_path, "/lib")]
    assert (await check("from helpers import RATE", mounts)).ok
    assert not (await check("import helpers")).ok
    assert not (await check("import numpy", mounts)).ok


async def test_nothing_runs_and_nothing_is_left_for_the_next_check(capfd):
    calls = TOOLS[0].invocation_count
    assert (await check("left = 1\nprint('ran')\nawait add(a=left)\nwhile True: pass")).ok
    assert capfd.readouterr().out == ""
    assert TOOLS[0].invocation_count == calls
    assert not (await check("await add(a=left)")).ok


async def assert_own_verdict(number):
    result = await check(
        "\n" * number + f"values = [{number if number % 2 else 'str(1)'}]\nawait add(a=values[0])"
    )
    assert [found.line for found in result.diagnostics] == ([] if number % 2 else [number + 2])


def test_checks_from_several_loops_at_once_get_their_own_verdicts():
    async def many():
        await asyncio.gather(*map(assert_own_verdict, range(20)))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: asyncio.run(many()), range(4)))


async def test_cancelled_checks_do_not_disturb_later_ones():
    for number in range(20):
        task = asyncio.create_task(assert_own_verdict(number + 1))
        await asyncio.sleep(number / 10_000)
        task.cancel()
        await assert_own_verdict(number)


async def test_closing_stops_the_processes_and_a_later_check_starts_them():
    await assert_own_verdict(2)
    running = len(psutil.Process().children())
    await checker.close()
    assert len(psutil.Process().children()) <= running - 2
    await assert_own_verdict(2)


def test_a_worker_whose_processes_died_recovers():
    others = set(psutil.Process().children())
    worker = CheckWorker()
    for _ in range(2):
        assert worker.syntax_fault(Translation("x = 1")) is None
        assert worker.type_findings("1 + ''")
        started = set(psutil.Process().children()) - others
        assert started
        for process in started:
            process.kill()
    worker.close()


async def test_long_scripts_are_checked_to_the_end_and_leave_the_loop_free():
    for round in range(4):  # Together they hold more names than one Monty session can.
        code = "".join(f"name_{round}_{n} = {n}\n" for n in range(20_000))
        task = asyncio.create_task(check(code + "await add(a='one')"))
        turns = 0
        while not task.done():
            await asyncio.sleep(0.001)
            turns += 1
        assert turns > 5
        assert [found.line for found in task.result().diagnostics] == [20_001]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("1\n" * (syntax.MAX_LINES + 1), "limit of 50,000 lines"),
        ("#" * (syntax.MAX_CHARACTERS + 1), "limit of 2,000,000 characters"),
        ("[" * 100_000 + "]" * 100_000, "nested"),
        ("1" + " + 1" * 100_000, "nested"),
    ],
    ids=["lines", "characters", "brackets", "operators"],
)
async def test_code_past_a_limit_is_refused(code, expected):
    assert expected in (await check(code)).text


async def test_a_running_total_needs_no_type_checker_unless_it_cannot_fit(monkeypatch):
    loop = "total = {}\nfor _ in range(3):\n    await add(a=total)\n    total = {}"
    assert "expected float" in (await check(loop.format("'a'", "str(1)"))).text
    monkeypatch.delattr(checker, "infer")
    assert (await check(loop.format("0", "await add(a=1)"))).ok


async def test_nesting_just_below_the_limit_is_checked():
    assert "expected float" in (await check("await add(a=" + "{'k': " * 190 + "1" + "}" * 190 + ")")).text


async def test_code_that_stalls_the_type_checker_passes_and_checking_goes_on():
    started = time.monotonic()
    assert (await check("x = 1\n" + "x = (x, x)\n" * 40 + "await add(a=len(x) + 1)")).ok
    assert time.monotonic() - started < 30
    await assert_own_verdict(2)
