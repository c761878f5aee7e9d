"""Races, dead ends and scripts at the edge of a budget."""

import asyncio
import shutil
import threading
import uuid

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.utils import timezone
from pydantic import Field

from codeact_app.actions import previews, runs
from codeact_app.approvals import upkeep
from codeact_app.errors import Conflict
from codeact_app.models import Tool
from codeact_app.runtime import dispatch
from codeact_app.runtime.database import db
from codeact_app.storage import folders
from codeact_app.worker import runner
from codeact_app.worker.segment import Segment
from tests.support.desk import data_of, fenced, is_idle, pending, printed, told, until

pytestmark = pytest.mark.slow

MOVED_ASIDE = {
    "file": "Path('/output/t').write_text('x' * 100_000)\n    Path('/output/t').rename(f'/output/{n}')",
    "folder": "Path('/output/d').mkdir()\n    Path('/output/d/t').write_text('x' * 100_000)\n"
    "    Path('/output/d').rename(f'/output/{n}')",
}


@pytest.mark.parametrize("body", MOVED_ASIDE.values(), ids=MOVED_ASIDE)
async def test_the_disk_budget_holds_however_the_bytes_get_there(desk, body):
    desk.configure(max_disk_bytes=390_000)
    run = await desk.run(f"from pathlib import Path\nfor n in range(9):\n    {body}")
    assert "disk budget" in told(run)[0]
    assert run.disk_bytes == 300_000


async def test_saving_through_a_temporary_file_again_and_again_counts_once(desk):
    desk.configure(max_disk_bytes=2500)
    run = await desk.run(
        "from pathlib import Path\nfor n in range(9):\n"
        "    Path('/output/t').write_text('x' * 1000)\n    Path('/output/t').rename('/output/a')"
    )
    assert (run.executions.get().status, run.disk_bytes) == ("succeeded", 1000)


async def test_a_shared_folder_is_kept_before_it_moves_even_after_a_mkdir(desk):
    folder = desk.mount("team") / "d"
    folder.mkdir()
    (folder / "a").write_text("old")
    run = await desk.run(
        "from pathlib import Path\nPath('/team/d').mkdir(exist_ok=True)\nPath('/team/d').rename('/team/e')"
    )
    assert [each.path for each in run.artifacts.filter(kind="earlier")] == ["/team/d/a"]


async def test_a_folder_that_became_a_file_is_still_stored_after_a_cancel(desk, operator):
    run = await desk.propose(
        "from pathlib import Path\nd = Path('/output/d')\nd.mkdir()\n(d / 'a').write_text('1')\n"
        "(d / 'a').unlink()\nd.rmdir()\nd.write_text('2')\nawait hang()"
    )
    await desk.decide(pending(run)[0])
    await until(lambda: desk.calls)
    await db(runs.cancel_run, operator, run.pk)
    await until(is_idle)
    assert [each.path for each in run.artifacts.filter(kind="written")] == ["/output/d"]


async def test_a_follow_up_waits_for_a_cancelled_script_to_stop(desk, operator, monkeypatch):
    run = await desk.propose("open('/output/a', 'w').write('early')\nawait hang()")
    await desk.decide(pending(run)[0])
    await until(lambda: desk.calls)
    with monkeypatch.context() as unheard:  # As a worker on another machine is, for a moment.
        unheard.setattr(runner, "stop_segments", lambda *_: None)
        await db(runs.cancel_run, operator, run.pk)
        await db(runs.continue_run, operator, run.pk, "Go on")
        await asyncio.sleep(0.5)
        (folders.run_folder(run.pk) / "output/a").write_text("the last word")
    await db(run.refresh_from_db)
    runner.stop_segments(run.pk, run.epoch)
    assert (await desk.settle(run)).status == "completed"
    assert [each.size for each in run.artifacts.all()] == [len("the last word")]


@pytest.mark.parametrize("ending", ["expiry", "rejection"])
async def test_a_paused_script_never_goes_on_with_capabilities_that_nobody_approved(desk, ending):
    run = await desk.run("try:\n    await send(to='a')\nexcept PermissionError:\n    await note(text='on')")
    desk.mount("team")
    await db(upkeep.reissue_stale_approvals)
    if ending == "expiry":
        run.approvals.update(expires_at=timezone.now())
        await db(upkeep.expire_approvals)
        await desk.settle(run)
    else:
        await desk.reject(run, "Not now")
    assert (run.status, desk.calls) == ("completed", [])
    assert ("expired" if ending == "expiry" else "Not now") in told(run)[0]


async def test_a_grant_does_not_let_its_giver_approve_their_own_follow_up(desk, teammate):
    desk.configure(allow_self_approval=False)
    run = await desk.propose("await note(text='a')")
    await desk.approve(run, user=teammate, grant=True)
    await db(runs.continue_run, teammate, run.pk, fenced("await note(text='b')"))
    assert ((await desk.settle(run)).status, desk.calls) == ("waiting", [("note", "a")])


async def test_a_run_that_cannot_be_set_up_fails_instead_of_staying_queued(desk):
    run = await desk.propose("print(1)")
    output = folders.run_folder(run.pk) / "output"
    output.rmdir()
    output.touch()
    await desk.decide(pending(run)[0])
    assert (await desk.settle(run, 10)).status == "failed"


async def test_a_cancel_just_after_the_claim_stops_the_script(desk, operator, monkeypatch):
    run = await desk.propose("while True: pass")
    claim, cancelled = Segment.claim, threading.Event()

    def claim_then_cancel(segment):
        claimed = claim(segment)
        runs.cancel_run(operator, run.pk)
        cancelled.set()
        return claimed

    monkeypatch.setattr(Segment, "claim", claim_then_cancel)
    await desk.decide(pending(run)[0])
    await until(cancelled.is_set)
    await until(is_idle, seconds=5)


async def test_a_decision_and_its_runs_claim_are_one_commit_unless_every_place_is_taken(desk, settings):
    settings.CODEACT_MAX_ACTIVE_RUNS = 1
    first, second = await desk.propose("await asyncio.sleep(50)"), await desk.propose("print(2)")
    await until(is_idle)  # A run is seen to wait just before it gives up its place.
    for run in (first, second):
        await desk.decide(pending(run)[0])
        run.refresh_from_db()
    if not dispatch.current().separate_workers:
        assert (first.status, second.status) == ("running", "queued")
    await db(runs.cancel_run, desk.operator, first.pk)
    assert (await desk.settle(second)).status == "completed"


async def test_a_huge_gather_is_one_decision(desk):
    run = await desk.run("print(len(await asyncio.gather(*[send(to=str(n)) for n in range(450)])))")
    assert (printed(await desk.approve(run)), len(desk.calls)) == ("450\n", 450)


async def test_a_follow_ups_files_are_copied_outside_its_transaction(desk, operator, monkeypatch):
    run = await desk.propose("print(1)")
    copy, locked = shutil.copyfileobj, []

    def watched(*arguments):
        locked.append(connection.in_atomic_block)
        copy(*arguments)

    monkeypatch.setattr(shutil, "copyfileobj", watched)
    with pytest.raises(Conflict):
        await db(runs.continue_run, operator, run.pk, "More", [ContentFile(b"0", "early")])
    await desk.approve(run)
    await db(runs.continue_run, operator, run.pk, "More", [ContentFile(b"1", "a")])
    folder = folders.run_folder(run.pk)
    assert [each.relative_to(folder).as_posix() for each in folder.rglob("*") if each.is_file()] == [
        "input/a"
    ]
    assert set(locked) == {False}


async def test_an_upload_never_replaces_one_of_the_runs_files_or_folders(desk, operator):
    run = await desk.run("from pathlib import Path\nPath('/input/a').mkdir()\nopen('/input/b.csv', 'w')")
    await db(
        runs.continue_run, operator, run.pk, "More", [ContentFile(b"1", "a"), ContentFile(b"2", "b.csv")]
    )
    await desk.settle(run)
    uploaded = run.artifacts.filter(kind="uploaded").values_list("path", flat=True)
    assert sorted(uploaded) == ["/input/a (2)", "/input/b (2).csv"]


async def test_a_preview_is_logged_even_if_the_reviewer_leaves(desk, operator):
    run = await desk.propose("await lookup(key='k')\nawait asyncio.sleep(0.3)")
    preview = asyncio.create_task(previews.preview_approval(operator, pending(run)[0].pk))
    await until(lambda: desk.calls)
    preview.cancel()
    assert (await until(lambda: data_of(run, "preview.ran"), 10))[0]["calls"] == ["lookup"]


@pytest.mark.parametrize("name", ["Q3.sales by region and by product", "売" * 80 + "." + "上" * 30])
async def test_an_upload_is_shortened_only_as_far_as_it_must_be(desk, name):
    run = await desk.propose("1", files=[ContentFile(b"1", name)])
    stored = run.artifacts.get().name
    assert stored == name or len(name.encode()) > 200 >= len(stored.encode())


async def test_a_card_made_after_a_change_in_mid_script_can_be_decided(desk):
    run = await desk.propose("await note(text='a')\nawait asyncio.sleep(0.5)\nawait send(to='b')")
    await desk.decide(pending(run)[0])
    await until(lambda: desk.calls)
    desk.mount("team")
    await desk.settle(run)
    assert pending(run)[0].subject.changes == ("Mount /team was added.",)
    assert (await desk.approve(run)).status == "completed"


async def book(reference: str = Field(default_factory=lambda: uuid.uuid4().hex)) -> str:
    """Has a default that differs each time."""
    return reference


async def test_a_call_runs_with_the_default_that_its_card_showed(desk, settings):
    settings.CODEACT_TOOL_MODULES = [*settings.CODEACT_TOOL_MODULES, __name__]
    config = {"function": f"{__name__}:book"}
    desk.agent.tools.add(Tool.objects.create(name="book", kind="python", config=config))
    run = await desk.run("print(await book())")
    shown = pending(run)[0].subject.arguments["reference"]
    assert printed(await desk.approve(run)) == f"{shown}\n"
