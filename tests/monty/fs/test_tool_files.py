import os

import pytest

from codeact_app.monty import Allow, FileChange, FileMount, Hold, MontyExecuteCodeTool, Refuse
from tests.monty.fs.path_tools import join, shout
from tests.monty.recorder import Recorder

COPY = "await shout(path='/m/a.txt', to='/m/b.txt')"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "m").mkdir()
    (tmp_path / "m/a.txt").write_text("hello")
    return tmp_path / "m"


def mounted(folder, mode="read-write", limit=None, **options):
    return MontyExecuteCodeTool(
        tools=[shout, join], file_mounts=FileMount(folder, "/m", mode, limit), **options
    )


async def test_a_tools_read_and_write_are_reviewed_and_captured(folder):
    outcome = await mounted(folder).execute(COPY, seen := Recorder())
    assert outcome.value == '"HELLO"' and (folder / "b.txt").read_text() == "HELLO"
    assert [(each.operation, each.path, each.size) for each in seen.accesses] == [
        ("read", "/m/a.txt", 0),
        ("write", "/m/b.txt", 0),
        ("write", "/m/b.txt", 5),
    ]
    assert outcome.changes == (FileChange("/m/b.txt"),)
    assert seen.started[0].arguments == {"path": "/m/a.txt", "to": "/m/b.txt"}


@pytest.mark.parametrize("operation", ["read", "write"])
async def test_a_refused_path_keeps_the_tool_from_starting(folder, operation):
    seen = Recorder(files=lambda access: access.operation == operation and Refuse("Not yours."))
    assert "PermissionError: Not yours." in (await mounted(folder).execute(COPY, seen)).text
    assert seen.reviewed == seen.started == [] and not (folder / "b.txt").exists()


async def test_a_held_path_pauses_the_script_and_the_call_is_reviewed_once(folder):
    tool, holding = mounted(folder), Recorder(files=lambda access: access.writes and Hold())
    pause = (await tool.execute(COPY, holding)).pause
    assert [(each.operation, each.path) for each in pause.held] == [("write", "/m/b.txt")]
    assert holding.reviewed == []
    await tool.resume(pause.state, allowing := Recorder())
    assert len(allowing.reviewed) == 1 and (folder / "b.txt").read_text() == "HELLO"


async def test_a_path_that_a_reviewer_edits_in_is_reviewed_too(folder):
    seen = Recorder(
        calls=lambda call: Allow({"path": "/m/secret.txt"}),
        files=lambda access: "secret" in access.path and Refuse("Not yours."),
    )
    assert "Not yours." in (await mounted(folder).execute(COPY, seen)).text


async def test_an_overlay_shows_the_tool_what_the_script_wrote_and_keeps_what_the_tool_wrote(folder):
    code = f"open('/m/a.txt', 'w').write('new')\n{COPY}\nopen('/m/b.txt').read()"
    assert (await mounted(folder, "overlay").execute(code)).value == '"NEW"'
    assert os.listdir(folder) == ["a.txt"]


async def test_a_preview_holds_a_tools_write_aside(folder):
    preview = await mounted(folder).preview(COPY, ["shout"])
    assert [(change.path, change.after) for change in preview.changes] == [("/m/b.txt", b"HELLO")]
    assert os.listdir(folder) == ["a.txt"]


async def test_a_tool_that_fails_leaves_the_old_file(folder):
    outcome = await mounted(folder).execute("await shout(path='/m/a.txt', to='/m/a.txt', fail=True)")
    assert "voice" in outcome.text and (folder / "a.txt").read_text() == "hello" and not outcome.changes


@pytest.mark.parametrize(
    ("arguments", "options", "words"),
    [
        ("path='/m/none.txt'", {}, "FileNotFoundError: [Errno 2] No such file or directory: '/m/none.txt'"),
        ("path='/m'", {}, "IsADirectoryError"),
        ("path='/m/../outside.txt'", {}, "PermissionError"),
        ("path='/m/link'", {}, "Links and special files"),
        ("path='/m/link'", {"mode": "overlay"}, "Links and special files"),
        ("path='a.txt'", {}, "give a full path"),
        ("path='/m/a.txt', to='/m/link'", {}, "Links and special files"),
        ("path='/m/a.txt', to='/m/none/b.txt'", {}, "FileNotFoundError"),
        ("path='/m/a.txt', to='/m/b.txt'", {"mode": "read-only"}, "Read-only file system"),
        ("path='/m/a.txt', to='/m/b.txt'", {"limit": 4}, "disk write limit"),
    ],
)
async def test_a_tool_reaches_no_more_than_its_script(folder, arguments, options, words):
    (outside := folder.parent / "outside.txt").write_text("private")
    (folder / "link").symlink_to(outside)
    text = (await mounted(folder, **options).execute(f"await shout({arguments})")).text
    assert words in text and str(folder.parent) not in text
    assert sorted(os.listdir(folder)) == ["a.txt", "link"] and outside.read_text() == "private"


async def test_paths_may_be_nested_and_pass_through_middleware(folder):
    async def passing(context, call_next):
        await call_next()

    code = "from pathlib import Path\nawait join(parts={'a': Path('/m/a.txt'), 'b': ['/m/a.txt']})"
    tool = mounted(folder, middleware=passing)
    assert (await tool.check(code)).ok
    assert (await tool.execute(code)).value == '["hello", ["/m/a.txt"]]'


@pytest.mark.parametrize(
    ("code", "reads", "writes", "unknowns"),
    [
        (COPY, ["/m/a.txt"], ["/m/b.txt"], []),
        ("await call_tool('shout', path=f'/m/{n}.txt', to=None)", ["/m/*.txt"], [], []),
        ("for p in Path('/m').glob('*.txt'):\n    await shout(path=p)", ["/m", "/m/*.txt"], [], []),
        ("t = {'a': '/m/a.txt', 'b': [1]}\nawait join(parts=t)", ["/m/a.txt"], [], []),
        ("rows = [n for n in ns]\nawait join(parts={'a': rows, 'b': table['rows']})", [], [], []),
        ("await join(parts={n: f'/m/{n}' for n in ns})", ["/m/*"], [], []),
        ("def rows():\n    found = []\n    return found\nawait join(parts={'a': rows()})", [], [], []),
        ("def again():\n    return again() + 1\nawait shout(path=again())", [], [], ["read"]),
        ("t = {}\nt['a'] = name\nawait join(parts=t)", [], [], ["read"]),
        ("await shout(path='/m/a.txt', to=name)", ["/m/a.txt"], [], ["write"]),
        ("await shout(**given)", [], [], ["read", "write"]),
        ("later(shout)", [], [], ["read", "write"]),
    ],
)
def test_the_summary_names_the_paths_that_tools_are_given(folder, code, reads, writes, unknowns):
    summary = mounted(folder).summarise(f"from pathlib import Path\n{code}")
    assert [use.path for use in summary.reads] == reads
    assert [use.path for use in summary.writes] == writes
    assert [unknown.kind for unknown in summary.unknowns] == unknowns
