"""An artifact holds what its own script wrote, whatever others do to the file meanwhile."""

import random

import pytest

from codeact_app.actions import runs
from codeact_app.runtime.database import db
from codeact_app.storage import folders
from tests.support.desk import printed, until
from tests.worker.test_files import versions

# The script waits, in a way that needs no tool, until the test has had its turn.
WAIT = "print('waiting')\nwhile not Path('/team/go').exists():\n    await asyncio.sleep(0.01)"


@pytest.fixture
def team(desk):
    desk.configure(approval_mode="never_require")
    return desk.mount("team")


async def waiting_after(desk, script):
    run = await desk.start(f"from pathlib import Path\n{script}\n{WAIT}")
    await until(lambda: printed(run))
    return run


def own(run):
    return [version for version in versions(run) if version[0] != "earlier"]


async def test_two_runs_write_one_file(desk, team):
    first = await waiting_after(desk, "Path('/team/f').write_text('first')")
    second = await desk.propose("open('/team/f', 'w').write('second')")
    (team / "go").touch()
    await desk.settle(first)
    assert (own(first), own(second)) == (
        [("written", "/team/f", b"first")],
        [("written", "/team/f", b"second")],
    )
    assert list((folders.run_folder(first.pk) / "writing").iterdir()) == []


async def test_others_changes_are_not_taken_for_the_scripts(desk, team):
    for name in ("log", "old", "gone", "opened"):
        (team / name).write_text(f"{name} ")
    run = await waiting_after(
        desk,
        "open('/team/log', 'a').write('mine')\nPath('/team/old').rename('/team/new')\n"
        "Path('/team/gone').unlink()\nPath('/team/made').write_text('mine')",
    )
    for name in ("log", "new", "gone", "go"):
        (team / name).write_text("theirs")
    (team / "made").unlink()
    await desk.settle(run)
    assert own(run) == [
        ("deleted", "/team/gone", ""),
        ("written", "/team/log", b"log mine"),
        ("written", "/team/made", b"mine"),
        ("written", "/team/new", b"old "),
        ("deleted", "/team/old", ""),
    ]


async def test_a_cancelled_script_keeps_its_own_bytes_too(desk, team):
    run = await waiting_after(desk, "Path('/team/f').write_text('mine')")
    (team / "f").write_text("theirs")
    await db(runs.cancel_run, desk.operator, run.pk)
    assert await until(lambda: own(run)) == [("written", "/team/f", b"mine")]


OPERATIONS = [
    "Path({a}).write_text('é{n}')",
    "Path({a}).write_bytes(b'{n}' * 40_000)",
    "open({a}, 'a').write('+{n}')",
    "open({a}, 'a').close()",
    "f = open({a}, 'w'); f.write('one'); f.write('two{n}')",
    "f = open({a}, 'wb'); f.write(b'abcd'); f.seek(1); f.write(b'{n}')",
    "Path({a}).unlink()",
    "Path({a}).rename({b})",
    "Path({a}).mkdir()",
]


@pytest.mark.parametrize("seed", range(8))
async def test_undisturbed_the_artifacts_are_the_files_as_they_were_left(desk, team, seed):
    chance = random.Random(seed)
    (team / "d").mkdir()
    before = {"/team/a": b"old a", "/team/d/a": b"old d/a"}
    for path, content in before.items():
        (team.parent / path[1:]).write_bytes(content)
    paths = [repr(f"/team/{name}") for name in ("a", "b", "d", "d/a", "e", "e/a")]
    steps = [
        chance.choice(OPERATIONS).format(a=chance.choice(paths), b=chance.choice(paths), n=n)
        for n in range(40)
    ]
    attempts = "".join(f"try:\n    {step}\nexcept Exception:\n    pass\n" for step in steps)
    run = await desk.propose(f"from pathlib import Path\n{attempts}")
    assert run.executions.get().status == "succeeded", run.executions.get().result
    recorded = before | {path: None if kind == "deleted" else content for kind, path, content in own(run)}
    left = {
        f"/{file.relative_to(team.parent)}": file.read_bytes() for file in team.rglob("*") if file.is_file()
    }
    assert {path: content for path, content in recorded.items() if content is not None} == left
