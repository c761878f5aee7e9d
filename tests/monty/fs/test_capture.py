import asyncio
import base64
import io
import os

import pytest

from codeact_app.monty import FileChange, FileMount, MontyExecuteCodeTool, UnsafeFile
from codeact_app.monty.fs import safe_files
from tests.monty.recorder import attached, invoke, texts

MIB = 1024 * 1024


@pytest.fixture
def root(tmp_path):
    (tmp_path / "root/a/b").mkdir(parents=True)
    (tmp_path / "root/a/b/file").write_text("inside")
    (tmp_path / "outside/a/b").mkdir(parents=True)
    (tmp_path / "outside/a/b/file").write_text("secret")
    return tmp_path / "root"


def swap_for_link(root, level):
    (root / level).rename(root / "moved")
    (root / level).symlink_to(root.parent / "outside" / level)


def writing(sizes):
    return "\n".join(f"open({name!r}, 'wb').write(b'x' * {size})" for name, size in sizes.items()) + "\nNone"


@pytest.mark.parametrize(
    ("sizes", "left_out"),
    [
        ({f"{n:02}": 0 for n in range(20)}, []),
        ({f"{n:02}": 0 for n in range(21, -1, -1)}, ["20", "21"]),
        ({"a": 5 * MIB, "b": 5 * MIB + 1, "c": 1}, ["b"]),
        ({"a": 5 * MIB, "b": 5 * MIB, "c": 5 * MIB, "d": 5 * MIB, "e": 1, "f": 0}, ["e"]),
        ({"a": 5 * MIB, "b": 5 * MIB, "c": 5 * MIB, "d": 4 * MIB, "e": MIB + 1, "f": MIB}, ["e"]),
    ],
)
async def test_attachments_keep_to_the_budget_and_one_summary_names_the_rest(tmp_path, sizes, left_out):
    contents = await invoke(MontyExecuteCodeTool(workspace_root=tmp_path), writing(sizes))
    assert attached(contents) == [f"/input/{name}" for name in sorted(sizes) if name not in left_out]
    summaries = [text for text in texts(contents) if "omitted" in text]
    assert len(summaries) == bool(left_out)
    assert all(f"/input/{name}" in summaries[0] for name in left_out)
    assert {path.name: path.stat().st_size for path in tmp_path.iterdir()} == sizes


async def test_the_budget_spans_mounts_and_changes_have_none(root):
    other = FileMount(root.parent / "outside", "/a", "read-write")
    tool = MontyExecuteCodeTool(workspace_root=root, file_mounts=other)
    code = writing({f"{folder}/{n:02}": 1 for folder in ("/input", "/a") for n in range(15)})
    assert attached(await invoke(tool, code))[14:] == ["/a/14", *(f"/input/{n:02}" for n in range(5))]
    assert len((await tool.execute(code)).changes) == 30


async def test_an_attachment_has_the_bytes_and_the_media_type(tmp_path):
    *_, file = await invoke(MontyExecuteCodeTool(workspace_root=tmp_path), "open('é.csv', 'w').write('é')")
    assert (file.media_type, base64.b64decode(file.uri.partition(",")[2])) == ("text/csv", "é".encode())


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("Path('a/b/file').read_text()", {}),
        ("Path('a/b/file').write_text('INSIDE')", {"a/b/file": False}),
        ("open('a/b/file', 'a').close()", {}),
        ("open('new', 'a').close()", {"new": False}),
        ("Path('a/b/file').unlink()", {"a/b/file": True}),
        ("Path('new').write_text('x')\nPath('new').unlink()", {}),
        ("Path('new').write_text('x')\nPath('new').rename('newer')", {"newer": False}),
        ("Path('a').rename('z')", {"a/b/file": True, "z/b/file": False}),
        ("Path('a').rename('z')\nPath('z').rename('a')", {}),
        ("Path('missing/new').write_text('x')", {}),
        ("Path('a').write_text('x')", {}),
        ("Path('missing').rename('a/b/file')", {}),
    ],
)
async def test_changes_are_outcomes_and_not_attempts(root, code, expected):
    outcome = await MontyExecuteCodeTool(workspace_root=root).execute(f"from pathlib import Path\n{code}")
    assert outcome.changes == tuple(FileChange(f"/input/{path}", gone) for path, gone in expected.items())


async def test_executions_that_share_a_mount_get_only_their_own_files(tmp_path):
    barrier = asyncio.Barrier(2)

    async def meet() -> None:
        await barrier.wait()

    tool = MontyExecuteCodeTool(tools=meet, workspace_root=tmp_path)
    scripts = [invoke(tool, f"await meet()\nopen({name!r}, 'w').write('x')\nawait meet()") for name in "ab"]
    assert [attached(contents) for contents in await asyncio.gather(*scripts)] == [["/input/a"], ["/input/b"]]


@pytest.mark.parametrize("level", ["a", "a/b", "a/b/file"])
async def test_a_path_that_became_a_link_after_the_write_is_not_attached(root, level):
    def swap() -> None:
        swap_for_link(root, level)

    tool = MontyExecuteCodeTool(tools=swap, workspace_root=root)
    assert attached(await invoke(tool, "open('a/b/file', 'w').write('x')\nawait swap()")) == []
    with pytest.raises(UnsafeFile), tool.open_file("/input/a/b/file"):
        pass
    with pytest.raises(UnsafeFile):
        safe_files.replace_regular(root, "a/b/file", io.BytesIO(b"new"))
    assert "a/b/file" not in safe_files.regular_files(root)
    assert list(safe_files.regular_files(root, "a/b/file")) == []
    assert (root.parent / "outside/a/b/file").read_text() == "secret"


@pytest.mark.parametrize("by_descriptor", [True, False])
@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("level", ["a", "a/b", "a/b/file", "another file", "a pipe"])
def test_a_path_swapped_while_it_is_opened_is_refused(root, monkeypatch, level, moment, by_descriptor):
    real_open = os.open

    def swap():
        if level.startswith("a/") or level == "a":
            return swap_for_link(root, level)
        os.mkfifo(root / "new") if level == "a pipe" else (root / "new").write_text("other")
        return (root / "new").replace(root / "a/b/file")

    def racing_open(path, *args, **kwargs):
        last = str(path).endswith("file")
        if last and moment == "before":
            swap()
        descriptor = real_open(path, *args, **kwargs)
        if last and moment == "after":
            swap()
        return descriptor

    monkeypatch.setattr(safe_files, "_BY_DESCRIPTOR", by_descriptor)
    monkeypatch.setattr(os, "open", racing_open)
    with pytest.raises(UnsafeFile), safe_files.open_regular(root, "a/b/file"):
        pass


@pytest.mark.parametrize("relative", ["", "a", "pipe", "../outside/a/b/file", "/etc/hostname", "a\0"])
def test_only_regular_files_inside_the_root_open(root, relative):
    os.mkfifo(root / "pipe")
    with pytest.raises(UnsafeFile), safe_files.open_regular(root, relative):
        pass
    assert list(safe_files.regular_files(root)) == ["a/b/file"]


@pytest.mark.parametrize(
    "path", ["/input/missing", "/input/a/b/file/x", "/input/../outside/a/b/file", "/inputs"]
)
def test_a_path_that_is_not_there_is_not_found(root, path):
    with pytest.raises(FileNotFoundError), MontyExecuteCodeTool(workspace_root=root).open_file(path):
        pass


def test_replacing_makes_folders_and_a_failed_write_loses_nothing(root):
    class Broken(io.BytesIO):
        def read(self, size=-1):
            raise OSError("lost")

    safe_files.replace_regular(root, "x/y/new", io.BytesIO(b"new"))
    with pytest.raises(OSError, match="lost"):
        safe_files.replace_regular(root, "a/b/file", Broken())
    contents = {path: (root / path).read_bytes() for path in safe_files.regular_files(root)}
    assert contents == {"a/b/file": b"inside", "x/y/new": b"new"}
