"""A rewritten script is still the script that was written: its lines, its calls and its gate."""

import asyncio

import pytest

from codeact_app.monty import FileMount, Hold, MontyExecuteCodeTool, Refuse, StandIn
from codeact_app.monty.compat import library
from codeact_app.monty.compat.language import LIBRARY_MODULES
from codeact_app.monty.compat.translation import translate
from codeact_app.monty.source.script import Script
from tests.monty.plain_monty import failure
from tests.monty.recorder import Recorder
from tests.monty.sample_tools import TOOLS

REWRITTEN = "def pages():\n\n    # Only here so that the script is rewritten.\n    yield 'é😀'\n"


@pytest.fixture
def tool(tmp_path):
    return MontyExecuteCodeTool(tools=TOOLS, workspace_root=tmp_path)


async def through_pauses(tool, code):
    """Pauses once at every call. Gives the outcome, and the values of `a` in the calls that were made."""
    seen = set()

    def hold_once(call):
        return None if call.index in seen else seen.add(call.index) or Hold()

    outcome = await tool.execute(code, recorder := Recorder(hold_once))
    while outcome.pause:
        await tool.look_ahead(outcome.pause.state, Recorder(lambda call: StandIn()))
        outcome = await tool.resume(outcome.pause.state, recorder)
    return outcome, [call.arguments["a"] for call in recorder.started]


def test_a_script_that_needs_nothing_runs_exactly_as_written():
    code = """
import csv, json, re
from collections import Counter
with open("/input/a.csv", newline="", encoding="utf-8") as file:
    rows = list(csv.DictReader(file))
for number, row in enumerate(sorted(rows, key=lambda row: row["id"]), 1):
    if not re.fullmatch(r"\\d+", row["id"]):
        raise ValueError(f"row {number}")
await asyncio.gather(*(add(a=row["id"]) for row in rows))
print(json.dumps(Counter(row["kind"] for row in rows)), ", ".join(str(row) for row in rows))
"""
    translation = translate(Script(code))
    assert (translation.source, translation.library_files) == (code, [])


async def test_a_batch_from_a_generator_is_paid_once(tool):
    code = "from itertools import islice\ndue = (i for i in range(4))\n"
    code += "while batch := list(islice(due, 2)):\n    await add(a=sum(batch))"
    assert (await through_pauses(tool, code))[1] == [1, 5]


async def test_generators_exceptions_and_a_semaphore_survive_pauses_and_look_aheads(tool):
    code = """
class Odd(Exception): pass
async def numbers():
    for n in range(4):
        await add(a=n)
        yield n
one_at_a_time = asyncio.Semaphore(1)
async def pay(n):
    async with one_at_a_time:
        await add(a=10 + n)
        if n % 2:
            raise Odd(n)
print(await asyncio.gather(*[pay(n) async for n in numbers()], return_exceptions=True))
raise Odd("last")
"""
    outcome, made = await through_pauses(tool, code)
    assert made == [0, 1, 2, 3, 10, 11, 12, 13]
    assert outcome.text == "[None, Odd(1), None, Odd(3)]\nError on line 14: Odd: last"


async def test_a_tool_is_given_the_value_of_an_enums_member(tool):
    code = "from enum import IntEnum\nclass Level(IntEnum):\n    HIGH = 3\n"
    code += "[await add(a=Level.HIGH, b=1), Level.HIGH]"
    assert (await tool.check(code)).text == ""
    assert (await tool.execute(code)).value == "[4.0, 3]"


async def test_a_semaphore_that_is_never_released_ends_the_script(tool):
    assert "cannot happen" in (await tool.execute("await asyncio.Semaphore(0).acquire()")).text


@pytest.mark.parametrize(
    "lines",
    [
        "x = [\n    'é😀',\n    1 / 0,  # HERE\n]",
        "def f():\n    yield 1\n    yield {}['a']  # HERE\nlist(f())",
        "g = (\n    1 / n  # HERE\n    for n in [0]\n)\nnext(g)",
        "class A:\n    @property\n    def x(self):\n        raise KeyError(1)  # HERE\nA().x",
        "class E(Exception): pass\n\nraise E  # HERE",
        "if False:\n    pass\nelif [].pop():  # HERE\n    pass",
        "import heapq\n\nheapq.heappop([])  # HERE",
        "d = {}\ndel d['a']  # HERE",
        "x = 0\nprint(f'''\n{x}\n''')\nassert x  # HERE",
    ],
)
async def test_an_error_names_the_line_as_written(tool, lines):
    code = REWRITTEN + lines
    assert (await tool.execute(code)).error.line == code.partition("# HERE")[0].count("\n") + 1


async def test_calls_files_and_faults_have_the_lines_as_written(tool):
    code = REWRITTEN + "await asyncio.gather(\n    add(a=1),\n    add(a=2))\nopen('a', 'w', encoding='gbk')"
    await tool.execute(code, recorder := Recorder())
    assert [call.line for call in recorder.started] == [6, 7]
    assert {access.line for access in recorder.accesses} == {8}
    assert [fault.line for fault in (await tool.check(REWRITTEN + "\nbreak")).diagnostics] == [6]


@pytest.mark.parametrize(
    ("code", "effect", "path"),
    [
        ("shutil.copy('a.txt', 'b.txt')", "write", "/input/b.txt"),
        ("shutil.copy('a.txt', 'folder')", "write", "/input/folder/a.txt"),
        ("shutil.copytree('folder', 'other')", "write", "/input/other"),
        ("shutil.move('a.txt', 'b.txt')", "move", "/input/a.txt"),
        ("shutil.rmtree('folder')", "delete", "/input/folder/c.txt"),
        ("import xml.etree.ElementTree as T; T.ElementTree(T.Element('a')).write('b')", "write", "/input/b"),
        ("Path('b.txt').touch()", "write", "/input/b.txt"),
        ("Path('a.txt').write_text('é', encoding='cp1252')", "write", "/input/a.txt"),
        ("open('b.txt', 'x', encoding='utf-8-sig')", "write", "/input/b.txt"),
    ],
)
async def test_the_librarys_changes_to_files_are_summarised_and_gated(tool, tmp_path, code, effect, path):
    (tmp_path / "folder").mkdir()
    for name in ("a.txt", "folder/c.txt"):
        (tmp_path / name).write_text("kept")
    code = f"import shutil\nfrom pathlib import Path\n{code}"
    assert tool.summarise(code).names(effect, path)
    outcome = await tool.execute(code, recorder := Recorder(files=lambda use: use.writes and Refuse("No.")))
    assert (outcome.error.message, outcome.error.line) == ("PermissionError: No.", 3)
    assert (effect, path) in [(access.effect, access.path) for access in recorder.accesses]
    assert [each.read_text() for each in tmp_path.rglob("*.txt")] == ["kept", "kept"]


async def test_a_file_moves_between_mounts(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    (tmp_path / "a/x").write_text("moved")
    tool = MontyExecuteCodeTool(file_mounts=[FileMount(tmp_path / n, f"/{n}", "read-write") for n in "ab"])
    assert (await tool.execute("import shutil\nshutil.move('/a/x', '/b')")).value == '"/b/x"'
    assert [path.parent.name for path in tmp_path.rglob("x")] == ["b"]


@pytest.mark.parametrize(("status", "error"), [("", None), ("0", None), ("'No rows'", "SystemExit: No rows")])
async def test_exiting_is_a_failure_only_with_a_status(tool, status, error):
    outcome = await tool.execute(f"import sys\nsys.exit({status})\nprint('after')")
    assert (outcome.error and outcome.error.message, "after" in outcome.text) == (error, False)


@pytest.mark.slow
@pytest.mark.parametrize(
    "code",
    [
        "import difflib\ndifflib.SequenceMatcher(None, 'a' * 30_000, 'ab' * 15_000, False).ratio()",
        "import re\nre.compile('(a+)+b').match('a' * 60, 0)",
    ],
)
async def test_costly_work_for_the_host_is_stopped_and_leaves_the_loop_free(code):
    running = asyncio.create_task(
        MontyExecuteCodeTool(resource_limits={"max_duration_secs": 1}).execute(code)
    )
    turns = 0
    while not running.done():
        await asyncio.sleep(0.01)
        turns += 1
    assert "was stopped" in running.result().error.message
    assert turns > 10


async def test_many_small_calls_to_the_host_count_against_the_time_limit():
    tool = MontyExecuteCodeTool(resource_limits={"max_duration_secs": 0.2})
    code = "import difflib\nwhile True: difflib.SequenceMatcher(None, 'a' * 100, 'ab' * 50, False).ratio()"
    assert "time limit" in (await tool.execute(code)).error.message


@pytest.mark.parametrize(
    "call",
    [
        "'os.system', 'true'",
        "'call', 'os.getcwd', [], {}",
        "'decode', b'x', 'zlib', 'strict'",
        "'compare_sequences', '__init__', 'a', 'b', True",
        "'textwrap.dedent', [[0] * 10_000] * 10_000",
    ],
)
async def test_the_host_runs_only_its_listed_functions(tool, call):
    outcome = await tool.execute(f"import html\nlocals()['_py_'].bridge.host({call})")
    assert outcome.error.message.startswith(("TypeError", "LookupError", "ValueError"))


@pytest.mark.parametrize("module", sorted(LIBRARY_MODULES))
def test_monty_still_lacks_each_member_that_the_library_adds(monty, module):
    """When this fails, delete that member."""
    assert [
        name for name in library.members(module) if not failure(monty, f"from {module} import {name}")
    ] == []
