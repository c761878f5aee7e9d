import asyncio
import json
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from codeact_app.monty import FileAccess, FileMount, Hold, MontyExecuteCodeTool, Refuse
from codeact_app.monty.fs import safe_files
from codeact_app.monty.fs.text import decode_text
from tests.monty.recorder import Recorder

pytestmark = pytest.mark.slow

MODES = ["read-only", "read-write", "overlay"]
TABLE = "name;city;price\r\nJosé;Köln;5 €\r\nZoë;Besançon;7 €\r\n"
IMPORTS = "import os\nfrom pathlib import Path\n"


def mounted(folder, mode, limit=None, **options):
    return MontyExecuteCodeTool(file_mounts=FileMount(folder, "/m", mode, limit), **options)


def contents_of(folder):
    return {path: (folder / path).read_bytes() for path in safe_files.regular_files(folder)}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_text_reads_give_the_right_text_and_byte_reads_the_bytes(tmp_path, mode, encoding):
    (tmp_path / "t.csv").write_bytes(TABLE.encode(encoding))
    code = "import csv\nrows = list(csv.DictReader(open('t.csv'), delimiter=';'))\n"
    code += "[rows[0], open('t.csv', 'rb').read().hex()]"
    row, data = json.loads((await mounted(tmp_path, mode).execute(code)).value)
    assert row == {"name": "José", "city": "Köln", "price": "5 €"}
    assert data == TABLE.encode(encoding).hex()


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")))
@example("task,done\nreport,✓\n")
@example('<meta charset="windows-1252">é')
def test_any_utf_8_text_reads_back_unchanged(text):
    assert decode_text(text.encode()) == text


async def test_the_legacy_code_page_is_a_setting(tmp_path):
    (tmp_path / "t").write_bytes("Привет, это обычный текст".encode("cp1251"))
    outcome = await mounted(tmp_path, "read-only", legacy_encoding="cp1251").execute(
        "print(open('t').read())"
    )
    assert outcome.text == "Привет, это обычный текст\n"


@pytest.mark.parametrize("mode", MODES)
async def test_a_file_that_is_not_text_gets_an_error_that_names_it(tmp_path, mode):
    (tmp_path / "t.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(255)))
    assert "/m/t.png is not text" in (await mounted(tmp_path, mode).execute("open('t.png').read()")).text


async def test_long_loops_of_writes_and_reads_work(tmp_path):
    code = """
import csv
with open('rows.csv', 'w', newline='') as file:
    writer = csv.writer(file)
    for n in range(5000):
        writer.writerow([n])
open('small', 'w').write('x')
sum(len(open('small').read()) for n in range(600)) + len(open('rows.csv').readlines())
"""
    assert (await mounted(tmp_path, "read-write").execute(code)).value == "5600"


@pytest.mark.parametrize("mode", ["read-only", "overlay"])
async def test_only_read_write_mounts_change_the_host(tmp_path, mode):
    tool = mounted(tmp_path, mode)
    outcome = await tool.execute("open('a', 'w').write('x')\nopen('a').read()")
    assert ("PermissionError" if mode == "read-only" else '"x"') in outcome.text
    assert (outcome.changes, contents_of(tmp_path)) == ((), {})
    assert "FileNotFoundError" in (await tool.execute("open('a')")).text


@pytest.mark.parametrize("mode", ["read-write", "overlay"])
@pytest.mark.parametrize(
    ("code", "fits"),
    [
        ("Path('a').write_text('éé')\nPath('b').write_bytes(b'123456')", True),
        ("Path('a').write_text('éé')\nPath('a').write_bytes(b'1234567')", False),
        ("f = open('a', 'wb')\nf.write(b'123456')\nf.seek(0)\nf.write(b'12345')", False),
        ("os.mkdir('d')", False),
        ("os.makedirs('/m', exist_ok=True)", True),
    ],
)
async def test_the_write_limit_counts_every_byte(tmp_path, mode, code, fits):
    outcome = await mounted(tmp_path, mode, 10).execute(IMPORTS + code)
    assert outcome.error is None if fits else "write limit of 10 bytes" in outcome.error.message


async def test_a_supervisor_reviews_each_access_within_a_mount(tmp_path):
    (tmp_path / "helper.py").write_text("N = 1")
    recorder = Recorder()
    code = """Path('x/../a').write_text('é')
Path('a').rename('b')
Path('b').exists()
os.listdir('/m')
import helper
Path('b').unlink()
Path('/elsewhere').exists()"""
    await mounted(tmp_path, "read-write").execute(IMPORTS + code, recorder)
    expected = [
        ("/m/a", "write", 2, 3),
        ("/m/a", "rename", 0, 4, "/m/b"),
        ("/m/b", "rename", 0, 4, None, "/m/a"),
        ("/m/b", "read", 0, 5),
    ]
    expected += [("/m", "read", 0, 6), ("/m/helper.py", "read", 0, 7), ("/m/b", "delete", 0, 8)]
    assert recorder.accesses == [FileAccess(path, "/m", *rest) for path, *rest in expected]


async def test_a_refused_write_is_catchable_and_changes_nothing(tmp_path):
    (tmp_path / "a").write_text("kept")
    recorder = Recorder(files=lambda access: Refuse("The disk is full.", OSError))
    code = "try:\n    open('a', 'w')\nexcept OSError as error:\n    print(error)"
    outcome = await mounted(tmp_path, "read-write").execute(code, recorder)
    assert (outcome.text, outcome.changes, contents_of(tmp_path)) == (
        "The disk is full.\n",
        (),
        {"a": b"kept"},
    )


@pytest.mark.parametrize("mode", ["read-write", "overlay"])
@pytest.mark.parametrize(
    "code",
    [
        "open('link', 'w')",
        "open('folder-link/a', 'a')",
        "os.remove('folder-link/a')",
        "os.rename('d/a', 'link')",
    ],
)
async def test_changes_through_links_are_refused(tmp_path, mode, code):
    (tmp_path / "d").mkdir()
    (tmp_path / "d/a").write_text("kept")
    (tmp_path / "link").symlink_to("d/a")
    (tmp_path / "folder-link").symlink_to("d")
    assert "PermissionError" in (await mounted(tmp_path, mode).execute(IMPORTS + code)).text
    assert contents_of(tmp_path) == {"d/a": b"kept"}


@pytest.mark.parametrize("mode", MODES)
async def test_reads_never_leave_the_mount(tmp_path, mode):
    (tmp_path / "m").mkdir()
    (tmp_path / "secret").write_text("hunter2")
    (tmp_path / "m/out").symlink_to("../secret")
    (tmp_path / "m/up").symlink_to(tmp_path)
    for path in ["out", "up/secret", "../secret", "/m/../secret"]:
        for read in ["read_text", "read_bytes", "stat"]:
            outcome = await mounted(tmp_path / "m", mode).execute(f"{IMPORTS}Path({path!r}).{read}()")
            assert "PermissionError" in outcome.text
            assert str(tmp_path) not in outcome.text


async def test_text_is_decoded_through_a_link_within_the_mount(tmp_path):
    (tmp_path / "real").write_bytes(TABLE.encode("utf-16"))
    (tmp_path / "latest").symlink_to("real")
    assert "Köln" in (await mounted(tmp_path, "read-only").execute("print(open('latest').read())")).text


async def test_modules_import_from_an_overlay(tmp_path):
    (tmp_path / "old.py").write_text("N = 1")
    code = "open('new.py', 'w').write('N = 2')\nimport old, new\nprint(old.N + new.N)\nimport absent"
    outcome = await mounted(tmp_path, "overlay").execute(code)
    assert outcome.text.startswith("3\nError on line 4: ModuleNotFoundError")


async def test_unusable_mounts_give_an_error_without_host_paths(tmp_path):
    (tmp_path / "d").mkdir()
    overlapping = MontyExecuteCodeTool(workspace_root=tmp_path, file_mounts=(tmp_path / "d", "/d"))
    vanished = mounted(tmp_path / "d", "overlay")
    assert "/input and /d overlap" in (await overlapping.execute("1")).text
    (tmp_path / "d").rmdir()
    assert "the folder behind /m cannot be opened" in (await vanished.execute("1")).text


OPERATIONS = st.builds(
    str.format,
    st.sampled_from(
        [
            "Path({0!r}).write_text('é' + {1!r})",
            "open({0!r}, 'a').write('+')",
            "open({0!r}, 'wb').write(b'bytes')",
            "Path({0!r}).read_text()",
            "Path({0!r}).is_file() and Path({0!r}).stat().st_size",
            "str(Path({0!r}).resolve())",
            "os.mkdir({0!r})",
            "os.makedirs({0!r}, exist_ok=True)",
            "os.remove({0!r})",
            "os.rmdir({0!r})",
            "os.rename({0!r}, {1!r})",
            "os.rename({1!r}, {0!r})",
            "sorted(os.listdir({0!r}))",
        ]
    ),
    *[st.sampled_from(["a", "d", "d/a", "d/e", "d/e/a", "n", "n/a", "n/e"])] * 2,
)
ATTEMPT = "try:\n    print(repr({}))\nexcept OSError:\n    print('OSError')\n"
LISTING = "print(sorted((str(p), p.is_file() and p.read_text()) for p in Path('/m').glob('**/*')))"


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(OPERATIONS, min_size=3, max_size=12))
def test_overlays_previews_and_changes_agree_with_a_real_folder(operations):
    async def compare(original, real):
        code = IMPORTS + "".join(map(ATTEMPT.format, operations[:6])) + "Path('pause').exists()\n"
        code += "".join(map(ATTEMPT.format, operations[6:])) + LISTING
        before = contents_of(original)
        expected = await mounted(real, "read-write").execute(code)
        after = contents_of(real)
        differing = {
            f"/m/{p}": (before.get(p), after.get(p))
            for p in {*before, *after}
            if before.get(p) != after.get(p)
        }
        assert expected.error is None
        assert {change.path for change in expected.changes} >= differing.keys()

        overlay = mounted(original, "overlay")
        paused = await overlay.execute(
            code, Recorder(files=lambda access: access.path == "/m/pause" and Hold())
        )
        assert (await overlay.resume(paused.pause.state, Recorder())).text == expected.text

        preview = await mounted(original, "read-write").preview(code, [])
        assert {
            change.path: (change.before, change.after) for change in preview.changes if not change.is_folder
        } == differing
        folders = [
            {f"/m/{p.relative_to(root)}" for p in root.rglob("*") if p.is_dir()} for root in (original, real)
        ]
        assert {change.path for change in preview.changes if change.is_folder} == folders[0] ^ folders[1]
        assert {change.path for change in expected.folders} == folders[0] ^ folders[1]
        assert contents_of(original) == before

    with tempfile.TemporaryDirectory() as scratch:
        original = Path(scratch, "original")
        (original / "d/e").mkdir(parents=True)
        for name in ["a", "d/a", "d/e/a"]:
            (original / name).write_text(f"first {name}")
        asyncio.run(compare(original, shutil.copytree(original, Path(scratch, "real"))))
