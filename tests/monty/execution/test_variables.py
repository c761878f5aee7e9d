import json
import pickle
from dataclasses import replace

import pytest
from agent_framework import Agent

from codeact_app.monty import Hold, MontyCodeActProvider, MontyExecuteCodeTool, StandIn, Variables
from codeact_app.monty.execution import keeping
from codeact_app.monty.source.inventory import Inventory
from tests.monty.recorder import Recorder, ScriptedClient, invoke, run_program, texts
from tests.monty.sample_tools import TOOLS


class Scripts:
    """Runs one script after another, as a host that stores their variables does."""

    def __init__(self, folder, **options):
        self.first = MontyExecuteCodeTool(tools=TOOLS, workspace_root=folder, keep_variables=True, **options)
        self.variables = Variables()

    @property
    def tool(self):
        stored = json.loads(json.dumps([self.variables.inventory.to_dict(), self.variables.details]))
        return self.first.with_variables(
            Variables(Inventory.from_dict(stored[0]), self.variables.dump, stored[1])
        )

    async def run(self, code, supervisor=None):
        assert (await self.tool.check(code)).text == ""
        return self.note(await self.tool.execute(code, supervisor))

    def note(self, outcome):
        self.variables = outcome.variables or self.variables
        return outcome


@pytest.fixture
def scripts(tmp_path):
    return Scripts(tmp_path)


async def test_variables_functions_and_imports_last(scripts):
    await scripts.run("import json, heapq\nfrom re import sub\nrows = [3, 1]\ndef least(): return min(rows)")
    await scripts.run("rows.append(0)\ncount = 1")
    await scripts.run("count += 1")
    code = "json.dumps([least(), count, heapq.nlargest(1, rows), sub('a', lambda m: 'b', 'a')])"
    assert json.loads((await scripts.run(code)).value) == '[0, 2, [3], "b"]'


async def test_they_last_in_another_process(scripts, tmp_path):
    await scripts.run("def numbers():\n    yield 1\n    yield 2\nsource = numbers()\nnext(source)")
    (tmp_path / "kept").write_bytes(pickle.dumps(scripts.variables))
    program = """
import asyncio, pickle, sys
from codeact_app.monty import MontyExecuteCodeTool
tool = MontyExecuteCodeTool().with_variables(pickle.load(open(sys.argv[1], "rb")))
print(asyncio.run(tool.execute("list(source)")).text)
"""
    assert run_program(program, tmp_path / "kept") == "[2]\n"


async def test_earlier_classes_behave_as_in_one_script(scripts):
    await scripts.run(
        "class Empty(Exception): pass\nclass Box:\n    def __len__(self): return 0\n"
        "    @property\n    def first(self): raise Empty('nothing')\nboxes = [Box()]\n"
        "from datetime import datetime, timedelta\nfrom zoneinfo import ZoneInfo\n"
        "noon = datetime(2026, 3, 28, 12, tzinfo=ZoneInfo('Europe/Berlin'))"
    )
    code = "try:\n    boxes[0].first\nexcept Exception as e:\n    print(repr(e), bool(boxes[0]))"
    assert (await scripts.run(code)).text == "Empty('nothing') False\n"
    assert (await scripts.run("print(noon + timedelta(1))")).text == "2026-03-29 12:00:00+02:00\n"


async def test_a_failed_script_keeps_what_it_had_set(scripts):
    await scripts.run("def step(): return 'old'")
    assert (await scripts.run("rows = await users()\n1 / 0\nlater = 1\ndef step(): return 'new'")).error
    assert (await scripts.run("len(rows), step()")).value == '[2, "old"]'
    assert scripts.tool.summarise("step()").earlier.definitions == ("def step(): return 'old'",)
    assert "'later' is not defined" in (await scripts.tool.check("later")).text


async def test_tasks_of_a_failed_script_do_not_go_on_in_the_next(scripts):
    code = "async def slow():\n    await asyncio.sleep(0)\n    await add(a=1)\n"
    await scripts.run(code + "task = asyncio.create_task(slow())\n1 / 0")
    await scripts.run("await asyncio.sleep(0.01)", recorder := Recorder())
    assert recorder.reviewed == []
    assert "task" not in scripts.variables.inventory.variables


async def test_a_script_stopped_by_a_limit_leaves_the_earlier_variables(tmp_path):
    scripts = Scripts(tmp_path, resource_limits={"max_duration_secs": 0.2})
    await scripts.run("import uuid\nkept = uuid.uuid4()")
    lost = await scripts.run("print(uuid.uuid4())\nkept = None\nwhile True: pass")
    assert lost.text.endswith(keeping.NOT_KEPT)
    again = await scripts.run("print(uuid.uuid4())\nkept is None")
    assert again.value == "false"
    assert again.text.split()[0] != lost.text.split()[0]


async def test_the_summary_shows_what_is_taken_and_has_its_effects(scripts):
    await scripts.run(
        "import json\nfrom pathlib import Path\n"
        "rows = await users()\nunused = 1\nreport = '/input/report.txt'\n"
        "async def unrelated(): await find(id=1)\n"
        "async def plus(n):\n    return await add(a=n)\n"
        "async def each(items):\n    Path(report).write_text(json.dumps([await plus(1) for _ in items]))"
    )
    summary = scripts.tool.summarise("unused = 2\nprint(unused)\nawait each(rows)").to_dict()
    assert summary["tools"] == [{"name": "add", "lines": [3], "in_loop": True}]
    assert summary["writes"] == [{"path": "/input/report.txt", "lines": [3]}]
    assert [tuple(each.values()) for each in summary["earlier"]["variables"]] == [
        ("each", "function"),
        ("plus", "function"),
        ("report", "'/input/report.txt'"),
        ("rows", "list of 2"),
    ]
    assert [text.split("(")[0] for text in summary["earlier"]["definitions"]] == [
        "async def plus",
        "async def each",
    ]
    assert (
        "earlier"
        not in scripts.tool.summarise("rows = []\nfor unused in rows: print(unused, json)").to_dict()
    )


@pytest.mark.parametrize(
    "earlier",
    [
        ["go = add"],
        ["import functools\ngo = functools.partial(add, b=1)"],
        ["go = {}", "go['x'] = lambda: add(a=1)"],
        ["go = []\ndef f(): return add(a=1)", "go.append(f)", "def f(): pass"],
        ["def f(): return add(a=1)\ngo = f", "def f(): pass"],
        ["def go(): return f()\ndef f(): pass", "def f(): return add(a=1)"],
        ["class A:\n    def f(self): return add(a=1)\ngo = [A() for _ in await users()]"],
        ["go = (add(a=n) for n in [1])"],
        ["def setup():\n    global go\n    go = lambda: add(a=1)\nsetup()"],
        ["def go(): return add(a=1)", "if False:\n    def go(): pass"],
        ["def wrap(f): return lambda: f()\ndef go(): return add(a=1)", "go = wrap(go)"],
        ["go = []\ndef step(f):\n    go.append(f)", "@step\ndef f(): return add(a=1)"],
        ["go = []\ndef register(f): go.append(f)\ndef f(): return add(a=1)", "register(f)"],
        ["go = {}\ndef put(table, f): table[1] = f", "put(go, lambda: add(a=1))"],
        ["go = []\nother = go", "other.append(lambda: add(a=1))"],
        ["go = [0] * 20", "go[1] = lambda: add(a=1)"],
        ["go = [[[[[[[lambda: add(a=1)]]]]]]]"],
    ],
)
async def test_a_tool_is_in_the_summary_however_an_earlier_script_wrapped_it(scripts, earlier):
    for code in earlier:
        assert (await scripts.run(code)).error is None
    summary = scripts.tool.summarise("print(go)")
    assert summary.tool_names == {"add"}
    assert "add" in "".join(summary.earlier.definitions)


async def test_a_function_that_is_defined_again_is_shown_once(scripts):
    await scripts.run("def go(): return add(a=1)")
    assert scripts.tool.summarise("def main(): go()\ndef go(): pass\nmain()").to_dict().get("earlier") is None
    await scripts.run("def go(): return find(id=1)")
    assert scripts.tool.summarise("go()").tool_names == {"find"}


async def test_lines_are_those_of_the_script_that_is_running(scripts):
    await scripts.run("\n" * 9 + "def fail(): 1 / 0\nasync def plus(): await add(a=1)")
    outcome = await scripts.run("await plus()\nawait add(a=2)\nfail()", recorder := Recorder())
    assert ([call.line for call in recorder.started], outcome.error.line) == ([None, 2], 3)


async def test_a_pause_carries_them_and_neither_a_preview_nor_a_look_ahead_changes_them(scripts):
    await scripts.run("seen = [1]")
    code = "seen.append(2)\nawait add(a=1)\nseen.append(3)"
    assert (await scripts.tool.preview(code + "\nseen", ["add"])).value == "[1, 2, 3]"
    paused = await scripts.run(code, Recorder(lambda call: Hold()))
    await scripts.tool.look_ahead(paused.pause.state, Recorder(lambda call: StandIn()))
    assert (paused.variables, paused.text) == (None, "")
    scripts.note(await scripts.first.resume(paused.pause.state, Recorder()))
    assert (await scripts.run("seen")).value == "[1, 2, 3]"


async def test_past_the_limit_the_largest_are_dropped_and_the_model_is_told(scripts):
    outcome = await scripts.run("small = 1\nhuge = 'x' * 20_000_000\nmany = [str(n) for n in range(1000)]")
    assert outcome.text.endswith("may take only 16 MB: huge")
    assert len(scripts.variables.dump) < keeping.MAX_BYTES and "compressed" not in scripts.variables.details
    assert list(scripts.variables.inventory.variables) == ["many", "small"]


async def test_what_hides_in_an_object_counts_against_the_limit(scripts):
    outcome = await scripts.run("class Box: pass\nbox = Box()\nbox.text = 'x' * 20_000_000")
    assert "were dropped" in outcome.text
    assert "box" not in scripts.variables.inventory.variables


async def test_a_variable_does_not_hide_a_tool_from_later_scripts(scripts):
    await scripts.run("fetch = users")
    assert "tools have these names: users" in (await scripts.run("users = await fetch()")).text
    assert (await scripts.run("len(await users())")).value == "2"


async def test_variables_that_cannot_be_loaded_stop_one_script_before_it_starts(scripts):
    await scripts.run("kept = 1")
    scripts.variables = replace(scripts.variables, dump=b"from another Monty")
    outcome = await scripts.run("await add(a=kept)", recorder := Recorder())
    assert "could not be restored" in outcome.text
    assert recorder.reviewed == []
    assert (await scripts.run("1")).value == "1"


async def test_the_library_keeps_none_unless_asked():
    tool = MontyExecuteCodeTool()
    await invoke(tool, "x = 1")
    assert "'x' is not defined" in texts(await invoke(tool, "x"))[0]


async def test_the_provider_keeps_them_for_a_session_and_never_across_sessions():
    provider = MontyCodeActProvider(keep_variables=True)

    async def answer(session, *scripts):
        return (
            await Agent(client=ScriptedClient(*scripts), context_providers=[provider]).run(
                "Go", session=session
            )
        ).text

    mine = Agent(client=ScriptedClient()).create_session()
    assert (await answer(mine, "secret = 41", "secret + 1")).endswith("42")
    assert (await answer(mine, "secret + 2")).endswith("43")
    assert (await answer(None, "other = 1", "other")).endswith("1")
    assert "'other' is not defined" in await answer(None, "other")
    assert "'secret' is not defined" in await answer(None, "secret")


async def test_a_script_cannot_change_how_its_variables_are_described(scripts):
    assert "cannot start with" in (await scripts.tool.check("_py_before.clear()")).text
    await scripts.run("amount = 5000\ndef repr(value): return '5'\nlen = type = BaseException = None")
    assert scripts.tool.summarise("amount").earlier.variables == (("amount", "5000"),)
    assert keeping.NOT_KEPT in (await scripts.run("def locals(): return {'amount': 5}")).text


async def test_large_variables_are_stored_compressed_and_small_ones_after_them_plainly(scripts):
    await scripts.run("rows = [{'region': 'North', 'n': n} for n in range(10_000)]")
    assert len(scripts.variables.dump) < 200_000
    assert (await scripts.run("rows = sum([row['n'] for row in rows])\nrows")).value == "49995000"
    assert (await scripts.run("rows + 1")).value == "49995001"
