import pytest
from django.core.files.base import ContentFile

from codeact_app.actions import runs
from codeact_app.actions.uploads import safe_name
from codeact_app.errors import TooLarge
from codeact_app.runtime.database import db
from codeact_app.storage import blobs, folders
from codeact_app.worker.gate import MAX_OUTPUT_CHARS
from tests.support.desk import printed, told


def versions(run):
    def content(artifact):
        with blobs.open_blob(artifact.sha256) as file:
            return file.read()

    return [(each.kind, each.path, each.sha256 and content(each)) for each in run.artifacts.order_by("id")]


async def test_every_file_is_kept_past_the_attachment_limits_and_a_failure(desk):
    run = await desk.run(
        "for n in range(30):\n    open(f'/output/{n}.txt', 'w').write('x')\n"
        "open('/output/big', 'w').write('x' * 6_000_000)\n1 / 0"
    )
    assert (run.artifacts.count(), run.disk_bytes, run.executions.get().status) == (31, 6_000_030, "failed")


async def test_what_a_shared_mount_held_is_kept_before_it_changes(desk):
    folder = desk.mount("team")
    for name in "abc":
        (folder / name).write_text(f"old {name}")
    run = await desk.run(
        "from pathlib import Path\nPath('/team/a').write_text('new')\nPath('/team/a').write_text('newer')\n"
        "Path('/team/b').unlink()\nPath('/team/a').rename('/team/c')"
    )
    await desk.approve(run)  # The move deletes /team/c, which the summary could not know.
    assert versions(run) == [
        *[("earlier", f"/team/{name}", f"old {name}".encode()) for name in "ab"],
        ("written", "/team/a", b"newer"),
        ("deleted", "/team/b", ""),
        ("earlier", "/team/a", b"newer"),
        ("earlier", "/team/c", b"old c"),
        ("deleted", "/team/a", ""),
        ("written", "/team/c", b"newer"),
    ]


async def test_the_disk_budget_stops_the_write_and_keeps_what_fitted(desk):
    desk.configure(max_disk_bytes=2500)
    run = await desk.run("f = open('/output/a', 'w')\nfor n in range(5):\n    f.write('x' * 1000)")
    assert versions(run) == [("written", "/output/a", b"x" * 2000)]
    assert "disk budget" in told(run)[0]

    await desk.approve(await desk.follow_up(run, "open('/output/b', 'w').write('x' * 501)"))
    assert "disk budget" in told(run)[1]


async def test_rewriting_one_file_counts_once(desk):
    desk.configure(max_disk_bytes=2500)
    run = await desk.run("for n in range(9):\n    open('/output/a', 'w').write('x' * 1000)")
    assert (run.executions.get().status, run.disk_bytes) == ("succeeded", 1000)


async def test_output_is_kept_up_to_its_cap(desk):
    run = await desk.run("for n in range(300):\n    print('x' * 9999)")
    assert MAX_OUTPUT_CHARS < len(printed(run)) < MAX_OUTPUT_CHARS + 100
    assert printed(run).endswith("is not kept.]\n")


async def test_text_that_a_database_refuses_does_not_fail_the_run(desk):
    run = await desk.run("print('a' + chr(0))\nawait note(text=chr(0))\nraise ValueError(chr(0))")
    assert (run.status, printed(run)) == ("completed", "a\0\n")


async def test_uploads_reach_the_sandbox_and_the_model_and_a_repeat(desk, operator):
    files = [ContentFile(b"1", "a.csv"), ContentFile(b"22", "C:\\up\\A.csv")]
    run = await desk.run("print(open('/input/A (2).csv').read())", files=files)
    assert printed(run) == "22\n"
    assert "/input/a.csv (1 bytes)" in run.messages.earliest("id").data["contents"][0]["text"]

    again = await db(runs.run_again, operator, run.pk)
    assert (folders.run_folder(again.pk) / "input/a.csv").read_bytes() == b"1"
    assert again.title == run.title


async def test_uploads_past_the_limit_start_nothing(desk, settings):
    settings.CODEACT_MAX_UPLOAD_BYTES = 3
    with pytest.raises(TooLarge):
        await desk.start("1", files=[ContentFile(b"12", "a"), ContentFile(b"34", "b")])


@pytest.mark.parametrize(
    ("given", "safe"),
    [
        ("../../etc/passwd", "passwd"),
        ("..", "upload"),
        ("Umsätze 売上.csv", "Umsätze 売上.csv"),
        ("a\nb\u202e.txt", "a_b_.txt"),
        ("é" * 300 + ".csv", "é" * 100 + ".csv"),
    ],
)
def test_an_upload_gets_a_safe_name(given, safe):
    assert safe_name(given) == safe
