"""`kill -9` of the one server, with a run in each state."""

import psutil
import pytest

from tests.chaos.installation import installed
from tests.support.model_server import Reply
from tests.support.rest import wait_for

PAUSING = """
from pathlib import Path
await record(job="paused", step="before")
Path("/scratch/note.txt").write_text("kept")
await asyncio.gather(pay(job="paused", step="first"), pay(job="paused", step="second"))
await record(job="paused", step=Path("/scratch/note.txt").read_text())
"""
STALLING = """
await record(job="executing", step="finished")
open("/output/partial.txt", "w").write("half")
await stall(job="executing", step="started")
await record(job="executing", step="never")
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("restart")) as running:
        yield running


@pytest.fixture(scope="module")
def killed(site):
    """The runs, by the state that they were in at the kill. One restart serves all the tests."""
    operator = site.operator
    runs = {
        "waiting": operator.ask("clerk", '```python\nawait record(job="waiting", step="once")\n```'),
        "paused": site.approved(PAUSING.strip()),
        "executing": site.approved(STALLING.strip()),
    }
    runs["card"] = operator.next_approval(runs["waiting"])
    assert len(operator.next_approval(runs["paused"])["calls"]) == 2
    site.process_at("executing", "started")
    site.model.script(Reply("w0 w1 w2 w3", hang_after=2))
    runs["streaming"] = operator.ask("clerk", "[tokens=4]")
    wait_for(lambda: operator.events(runs["streaming"], "message.delta"), "text to stream")
    site.webs[0].kill()
    site.webs[0].start()
    return runs


def test_a_card_shown_before_the_kill_can_still_be_decided(site, killed):
    assert site.steps("waiting") == []
    assert site.operator.decide(killed["card"]).status_code == 200
    assert site.operator.ended(killed["waiting"])["status"] == "completed"
    assert site.steps("waiting") == ["once"]


def test_a_script_paused_in_a_gather_resumes_with_its_overlay_and_repeats_nothing(site, killed):
    for card in site.operator.pending(killed["paused"]):
        assert site.operator.decide(card).status_code == 200
    assert site.operator.ended(killed["paused"])["status"] == "completed"
    assert sorted(site.steps("paused")) == ["before", "first", "kept", "second"]


def test_a_run_that_was_streaming_goes_on_by_itself_with_no_text_doubled(site, killed):
    assert site.operator.ended(killed["streaming"])["answer"] == "w0 w1 w2 w3"
    deltas = site.operator.events(killed["streaming"], "message.delta")
    assert "".join(delta["data"]["text"] for delta in deltas) == "w0 w1 w2 w3"


def test_a_script_cut_off_midway_is_interrupted_and_a_retry_tells_the_model(site, killed):
    operator, run = site.operator, killed["executing"]
    failed = operator.ended(run)
    assert failed["status"] == "failed" and "interrupted" in failed["error"]
    [partial] = operator.artifacts(run)
    assert (partial["path"], operator.download(partial)) == ("/output/partial.txt", b"half")
    site.release("executing")
    operator.retry(run)
    told = operator.ended(run)["answer"]  # The scripted model repeats what it was told.
    unknown, finished = told.split("happened. Do not call again")
    assert '"finished"' in finished and '"started"' in unknown and "/output/partial.txt" in unknown
    assert site.steps("executing") == ["finished", "started"]


def test_a_normal_stop_lets_a_script_finish_and_leaves_no_process(site, job):
    run = site.approved(f'await stall(job="{job}", step="a")\nawait record(job="{job}", step="b")')
    web = site.process_at(job, "a")
    children = psutil.Process(web.pid).children(recursive=True)
    psutil.Process(web.pid).terminate()
    site.release(job)
    wait_for(lambda: not web.alive, "the server to stop")
    assert children and [child for child in children if child.is_running()] == []
    web.start()
    assert site.operator.ended(run)["status"] == "completed"
    assert site.steps(job) == ["a", "b"]
