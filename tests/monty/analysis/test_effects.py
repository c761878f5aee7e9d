import ast
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codeact_app.monty import FileMount, MontyExecuteCodeTool
from codeact_app.monty.analysis.effects import EffectSummary, summarise
from codeact_app.monty.source import fstrings
from tests.monty.recorder import Recorder

TOOLS = ["send", "fetch", "fx-rate", "sum"]
IMPORTS = "import os; from pathlib import Path\n"


def test_a_summary_gives_tools_paths_and_unknowns_with_their_lines():
    code = """\
from pathlib import Path
OUT = Path("/output")
rows = open("/sales/./q1.csv").read().splitlines()
rate = await call_tool("fx-rate", to="EUR")
for row in rows:
    (OUT / f"report-{row}.csv").write_text(row)
    await send(text=row)
await send(text=eval(rows[0]))
"""
    summary = summarise(code, TOOLS)
    assert summary.to_dict() == {
        "tools": [
            {"name": "fx-rate", "lines": [4], "in_loop": False},
            {"name": "send", "lines": [7, 8], "in_loop": True},
        ],
        "reads": [{"path": "/sales/q1.csv", "lines": [3]}],
        "writes": [{"path": "/output/report-*.csv", "lines": [6]}],
        "deletes": [],
        "moves": [],
        "unknowns": [
            {"kind": "code", "reason": "It uses `eval`, which runs code that cannot be read here.", "line": 8}
        ],
    }
    assert summary.tool_names == {"fx-rate", "send"}
    assert EffectSummary.from_dict(json.loads(json.dumps(summary.to_dict()))) == summary


@pytest.mark.parametrize(
    ("code", "in_loop"),
    [
        ("await send()", False),
        ("alias = send", False),
        ("name = 'se' + 'nd'\nawait call_tool(name)", False),
        ("call = call_tool\nawait call('send')", False),
        ("for row in await send(): print(row)", False),
        ("rows = await send()\nfor n in range(3): print(rows)", False),
        ("[row for row in await send()]", False),
        ("async def once(): await send()\nawait once()", False),
        ("while await send(): pass", True),
        ("[send() for _ in rows]", True),
        ("list(map(lambda row: send(), rows))", True),
        ("alias = send\nfor _ in rows: await alias()", True),
        ("table = {'a': send}\nfor key in rows: await table[key]()", True),
        ("notify = lambda: send()\nfor _ in rows: await notify()", True),
        ("for name in ['send']: await call_tool(name)", True),
        ("def a(): send()\ndef b(): a()\nfor _ in rows: b()", True),
        ("def a(): send()\nsorted(rows, key=a)", True),
        ("def a(): send(); a()", True),
        ("async def each(f, n):\n    for _ in range(n): await f()\nawait each(send, 1000)", True),
        ("await each(lambda: send(), 1000)", True),
        ("await each(action=send)", True),
        ("def a(): send()\neach(a)", True),
        ("def a(): send()\ndef b(): a(); a()\nb()", True),
        ("def each(f=send): pass", True),
        ("def pick(): return send", True),
        ("job.action = send", True),
        ("for f in [send] * 1000: await f()", True),
        ("@retry\ndef a(): send()\na()", True),
        ("class A:\n    def __next__(self): send()", True),
        ("import functools\nfunctools.partial(each, send)()", True),
        ("import functools\nf = functools.partial(send, text='a')\nawait f()", False),
        ("def a(): b()\ndef b(): a(); c()\ndef c(): send()", True),
        ("class A:\n    def go(self): send()\nfor _ in rows: A().go()", True),
    ],
)
def test_a_tool_is_named_however_it_is_reached(code, in_loop):
    summary = summarise(code, TOOLS)
    assert [(tool.name, tool.in_loop) for tool in summary.tools] == [("send", in_loop)]
    assert summary.unknowns == ()


@pytest.mark.parametrize(
    "code", ["print('send')  # fetch", "mail.send(fetch=1)", "sum([1])", "def f(send): send()"]
)
def test_a_word_that_only_looks_like_a_tool_names_none(code):
    assert summarise(code, TOOLS) == EffectSummary()


@pytest.mark.parametrize(
    ("code", "reads", "writes"),
    [
        ("open('/a/x', 'rb'); open(file='//a/b/../y', mode='a')", "/a/x", "/a/y"),
        ("Path('/a', 'x').open('w')", "", "/a/x"),
        ("open('/a/x', mode)", "/a/x", "/a/x"),
        ("open('x', 'w')", "", "/desk/x"),
        ("p = '/a/in'\nopen(p)\np = '/a/out'\nopen(p, 'w')", "/a/in", "/a/out"),
        ("p = '/a/x'\nif c: p = '/a/y'\nopen(p, 'w')", "", "/a/x /a/y"),
        ("p = '/a/x'\nwhile c:\n    open(p, 'w')\n    p = '/a/y'", "", "/a/x /a/y"),
        ("for n in ('x', 'y'): open(os.path.join('/a', n + '.csv'), 'w')", "", "/a/x.csv /a/y.csv"),
        ("names = ['x']\nnames.append(c)\nfor n in names: open('/a/' + n, 'w')", "", "/a/*"),
        ("year = 2024\nopen(f'/a/{year}/{year + 1}-{c:02d}{c}.csv', 'w')", "", "/a/2024/*-*.csv"),
        ("year = '2024'\n(Path('/a') / year).mkdir()", "", "/a/2024"),
        ("open('/a/%s.txt' % c, 'w'); open('/a/{}.md'.format(c), 'w')", "", "/a/*.md /a/*.txt"),
        ("def save(text, path='/a/x'): open(path, 'w')\nsave(1)\nsave(1, path='/a/y')", "", "/a/x /a/y"),
        (
            "for f in sorted(Path('/a').glob('q?.csv')): f.with_suffix('.md').write_text(f.read_text())",
            "/a /a/q*.csv",
            "/a/q*.md",
        ),
        ("p = Path('/a/b/x')\np.parent.mkdir()\np.with_name('y').unlink()", "", "/a/b"),
        (
            "from os import remove as drop\ndrop('/a/x'); os.makedirs('/a/d'); os.listdir('/b')",
            "/b",
            "/a/d",
        ),
        ("write = open\nwrite('/a/x', 'w')", "", "/a/x"),
        ("'a'.replace('a', 'b'); day.replace(day=1); rows.remove(1)", "", ""),
        ('open(f"/a/{row["name"]}.csv", "w")', "", "/a/*.csv"),
    ],
)
def test_paths_are_followed(code, reads, writes):
    summary = summarise(IMPORTS + code, TOOLS, ["/desk"])
    assert sorted(use.path for use in summary.reads) == reads.split()
    assert sorted(use.path for use in summary.writes) == writes.split()
    assert summary.unknowns == ()


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("await call_tool(name)", "tool"),
        ("await call_tool(*arguments)", "tool"),
        ("run(call_tool)", "tool"),
        ("exec(text)", "code"),
        ("import helpers", "code"),
        ("getattr(Path('/a/x'), name)()", "code"),
        ("x = (", "code"),
        ("open(name)", "read"),
        ("open(f'/{folder}/x', 'w')", "write"),
        ("open(f'/out{rest}', 'w')", "write"),
        ("open(f'/data/{mount}/x', 'w')", "write"),
        ("open(f'{folder}/x', 'w')", "write"),
        ("(somewhere.parent / 'x').unlink()", "delete"),
        ("os.chdir(folder); open('x', 'w')", "write"),
        ("list(map(os.remove, names))", "delete"),
        ("list(map(Path.unlink, paths))", "delete"),
    ],
)
def test_what_reading_cannot_tell_is_said(code, kind):
    summary = summarise(IMPORTS + code, TOOLS, ["/data/sales"])
    assert [(unknown.kind, unknown.line) for unknown in summary.unknowns] == [(kind, 2)]
    assert summary.tools == summary.reads == summary.writes == ()


def test_a_relative_path_is_unknown_without_a_working_folder():
    assert [unknown.kind for unknown in summarise("open('x', 'w')", TOOLS).unknowns] == ["write"]


@pytest.mark.parametrize(
    ("path", "named"),
    [
        ("/out/r[1]-north.csv", True),
        ("/out/./r[1]-.csv", True),
        ("/out/r1-north.csv", False),
        ("/out/r[1]-a/b.csv", False),
        ("/out/r[1]-a.csv.exe", False),
        ("/out/r[1]-/../../etc/a.csv", False),
        ("/out/read.csv", False),
    ],
)
def test_a_computed_part_stays_within_one_name(path, named):
    summary = summarise("open(f'/out/r[1]-{x}.csv', 'w'); open('/out/read.csv')", TOOLS)
    assert summary.names("write", path) is named


async def test_the_summary_names_each_write_that_the_sandbox_then_reports(tmp_path):
    code = """
os.makedirs("/out/a/b")
for n in range(2):
    with open(os.path.join("a", f"part-{n}.csv"), "w") as file:
        file.write("x")
for part in Path("/out/a").glob("*.csv"):
    part.rename(part.with_suffix(".txt"))
Path("/out/a/b").rmdir()
"""
    tool, recorder = MontyExecuteCodeTool(file_mounts=FileMount(tmp_path, "/out", "read-write")), Recorder()
    assert (await tool.execute(IMPORTS + code, recorder)).error is None
    changed = {(access.effect, access.path) for access in recorder.accesses if access.writes}
    assert len(changed) == 8
    assert all(tool.summarise(IMPORTS + code).names(*change) for change in changed)


def test_deleting_and_moving_are_not_writing():
    code = "os.remove('/a/x'); Path('/a/d').rmdir(); Path('/a/y').rename('/a/z'); os.replace('/b/x', '/b/y')"
    summary = summarise(IMPORTS + code, TOOLS)
    assert summary.writes == ()
    assert [use.path for use in summary.deletes] == ["/a/d", "/a/x"]
    assert [use.path for use in summary.moves] == ["/a/y", "/a/z", "/b/x", "/b/y"]
    assert not summary.names("write", "/a/x")
    assert EffectSummary.from_dict({"tools": [], "reads": [], "writes": [], "unknowns": []}).deletes == ()


async def test_a_rename_onto_a_file_deletes_that_file(tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "c").touch()
    tool, recorder = MontyExecuteCodeTool(file_mounts=FileMount(tmp_path, "/m", "read-write")), Recorder()
    await tool.execute(IMPORTS + "os.rename('a', 'b'); os.replace('b', 'c')", recorder)
    assert [(each.effect, each.path, each.replaces) for each in recorder.accesses] == [
        ("move", "/m/a", False),
        ("move", "/m/b", False),
        ("move", "/m/b", False),
        ("delete", "/m/c", True),
    ]


def test_a_long_script_is_read_to_its_end():
    text = 'note = """\n' + "words\n" * 9000 + '"""\n'  # Longer than a piece that is parsed at once.
    code = text + "p = '/a/x'\n" + "p = p + p\nopen(p)\n" * 5500 + "await send()"
    assert summarise(code, TOOLS).tools[0].lines == (20_004,)


WORDS = (
    "open( Path( call_tool( send os.rename( ) ) , = p p / + f'{ }' '/a' 'w' * . [ ] : "
    + "lambda for in \n def \0 \\ 1"
)


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(WORDS.split(" ")), max_size=10).map(" ".join) | st.text(st.characters()))
def test_any_text_has_a_summary(code):
    summary = summarise(code, TOOLS)
    assert EffectSummary.from_dict(summary.to_dict()) == summary


@pytest.mark.parametrize(
    ("newer", "older"),
    [
        ('f"{a["k"]!r:>{w["x"]}} {{}}"', """f"{a['k']!r:>{w['x']}} {{}}\""""),
        ('f"{f"{a["k"]}"}"', '''f"""{f"{a['k']}"}"""'''),
        ('"it\'s" f"{a != {"k": "}"}["k"]}"  # f"{', '''"it's" f"{a != {'k': '}'}['k']}"'''),
        ('rf"\\d{a["k"]}\\{b}"', '''rf"\\d{a['k']}\\{b}"'''),
        ('x = f"{[\n1,  # one\n]}"', '(x) = f"{[1]}" \\\n\\\n""'),
    ],
)
def test_newer_f_strings_parse_to_the_same_tree(newer, older):
    parsed = fstrings.parse(newer + "\nlast", lambda code: ast.parse(code).body)
    expected = ast.parse(older + "\nlast").body
    assert list(map(ast.dump, parsed)) == list(map(ast.dump, expected))
    assert parsed[-1].lineno == expected[-1].lineno
