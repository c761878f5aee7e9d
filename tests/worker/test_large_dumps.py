import errno
from unittest.mock import Mock

import pytest

from codeact_app.models import KeptVariables
from codeact_app.runs import dumps
from codeact_app.storage import folders
from tests.support.desk import printed, told

NOISE = "import os\nnoise = [os.urandom(50_000) for _ in range(10)]"
TWO_PAUSES = f"{NOISE}\nfirst = await send(to='a')\nawait send(to=str(os.urandom(4)))\nprint(len(noise))"


def dumps_of(run):
    return sorted(folders.run_folder(run.pk).glob("dumps/*/*"))


async def test_a_large_pause_is_one_file_until_its_script_ends(desk):
    run = await desk.run(TWO_PAUSES)
    (first,) = dumps_of(run)
    assert len(run.executions.get().pause) < 100
    await desk.approve(run)
    (second,) = dumps_of(run)
    assert second != first
    assert printed(await desk.approve(run)) == "10\n"
    assert [file.parent.name for file in dumps_of(run)] == [f"variables.{run.pk}"]


async def test_large_variables_are_one_file_until_they_are_small_again(desk):
    run = await desk.run(NOISE)
    assert len(KeptVariables.objects.get(run=run).dump) < 100
    await desk.approve(await desk.follow_up(run, "noise.pop()\nprint(len(noise))"))
    assert (printed(run), len(dumps_of(run))) == ("9\n", 1)
    await desk.approve(await desk.follow_up(run, "noise = None"))
    assert dumps_of(run) == []


async def test_a_file_stays_while_a_backup_may_need_it(desk):
    run = await desk.run(TWO_PAUSES)
    (first,) = dumps_of(run)
    with folders.files_in_use():
        await desk.approve(run)
    assert first.exists()
    await desk.approve(run)
    assert not first.exists()


async def test_an_altered_pause_is_never_loaded(desk):
    run = await desk.run(TWO_PAUSES)
    (file,) = dumps_of(run)
    file.write_bytes(file.read_bytes() + b"!")
    await desk.approve(run)
    assert (run.status, desk.calls) == ("failed", [])
    assert "signature does not match" in run.error


async def test_a_missing_file_is_named_as_the_cause(desk):
    run = await desk.run(TWO_PAUSES)
    dumps_of(run)[0].unlink()
    await desk.approve(run)
    assert (run.status, desk.calls) == ("failed", [])
    assert "missing from the run's folder" in run.error


async def test_a_pause_that_does_not_compress_is_refused_past_its_limit(desk):
    run = await desk.run("import os\nnoise = [os.urandom(50_000) for _ in range(400)]\nawait send(to='a')")
    assert "16 MB when compressed" in told(run)[0]
    assert (dumps_of(run), desk.calls) == ([], [])


async def test_a_file_that_cannot_be_removed_does_not_fail_its_run(desk, monkeypatch):
    run = await desk.run(TWO_PAUSES)
    monkeypatch.setattr(folders, "files_in_use", Mock(side_effect=PermissionError))  # As after root's backup.
    assert (await desk.approve(run)).status == "waiting"
    assert (await desk.approve(run)).status == "completed"


@pytest.fixture
def full_disk(monkeypatch):
    monkeypatch.setattr(dumps, "os", Mock(fsync=Mock(side_effect=OSError(errno.ENOSPC, "No space left"))))


async def test_a_dump_that_finds_the_disk_full_leaves_no_part_of_itself(desk, full_disk):
    run = await desk.run(TWO_PAUSES)
    assert "disk is full" in run.error
    assert dumps_of(run) == []


async def test_a_script_has_succeeded_although_its_variables_cannot_be_written(desk, full_disk):
    run = await desk.run(f"{NOISE}\nawait note(text='a')")
    assert (run.status, run.executions.get().status) == ("completed", "succeeded")
    assert "were not kept: their file could not be written (No space left)" in told(run)[0]


async def test_earlier_variables_outlast_a_last_value_that_is_too_much(desk):
    run = await desk.run("earlier = 1")
    await desk.approve(await desk.follow_up(run, "rows = [None] * 1_100_000\nawait note(text='a')\nrows"))
    assert "cannot be shown" in told(run)[1] and "were not kept" in told(run)[1]
    assert printed(await desk.approve(await desk.follow_up(run, "print(earlier)"))) == "1\n"
    assert {each.status for each in run.executions.all()} == {"succeeded"}


async def test_the_limit_on_an_effect_says_how_it_counts_text_that_is_not_ascii(desk):
    run = await desk.run("await note(text='語' * 2_000_000)")
    assert "6 for each that is not ASCII" in told(run)[0]
