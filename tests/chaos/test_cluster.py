"""Workers that die or stall, and a Redis that goes away."""

import signal
import time

import psutil
import psycopg
import pytest

from tests.chaos.installation import installed
from tests.support.model_server import Reply
from tests.support.rest import next_events, wait_for


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("cluster"), workers=2) as running:
        yield running


def test_a_cancel_stops_a_script_that_spins_in_another_process(site, job):
    run = site.approved(f'await record(job="{job}", step="a")\nwhile True:\n    pass')
    worker = psutil.Process(site.process_at(job, "a").pid)

    def is_spinning():
        sandboxes = worker.children(recursive=True)
        try:
            before = [sandbox.cpu_times().user for sandbox in sandboxes]
            time.sleep(0.5)
            return before != [sandbox.cpu_times().user for sandbox in sandboxes]
        except psutil.NoSuchProcess:
            return True

    assert is_spinning()
    assert site.operator.cancel(run)["status"] == "cancelled"
    wait_for(lambda: not is_spinning(), "the sandbox to stop", timeout=8)
    site.operator.follow_up(run, "Hello")
    assert site.operator.ended(run)["status"] == "completed"


def test_losing_redis_loses_nothing(site, job):
    operator = site.operator
    run = operator.ask("clerk", f'```python\nawait pay(job="{job}", step="a")\n```')
    with operator.socket(run) as socket:
        watched = next_events(socket)
        site.redis.stop()
        try:
            for _ in ("code", "call"):
                assert operator.decide(operator.next_approval(run)).status_code == 200
            assert operator.ended(run)["status"] == "completed"
        finally:
            site.redis.start()
        operator.follow_up(run, "Hello")
        last_seq = operator.ended(run)["last_seq"]
        while watched[-1]["seq"] < last_seq:
            watched += next_events(socket)
    assert watched == operator.events(run)
    assert site.steps(job) == ["a"]


def test_a_stalled_worker_cannot_write_after_it_was_replaced(site, job):
    operator = site.operator
    run = site.approved(
        f'await record(job="{job}", step="a")\nawait asyncio.sleep(3)\n'
        f'open("/shared/late.txt", "w").write("late")\nawait record(job="{job}", step="late")'
    )
    stalled = site.process_at(job, "a")
    stalled.signal(signal.SIGSTOP)
    try:
        assert "interrupted" in operator.ended(run)["error"]
        operator.retry(run)
        assert operator.ended(run)["status"] == "completed"
        history = operator.events(run)
    finally:
        stalled.signal(signal.SIGCONT)
    assert stalled.stop() == 0  # A normal stop waits for whatever it would still do.
    stalled.start()
    assert operator.events(run) == history
    assert site.steps(job) == ["a"]
    assert not (site.mounts / "shared" / "late.txt").exists()


def test_a_dead_worker_s_runs_are_picked_up_within_30_seconds(site, job):
    operator = site.operator
    paused = site.approved(f'await record(job="{job}", step="a")\nawait pay(job="{job}", step="b")')
    card = operator.next_approval(paused)
    executing = site.approved(f'await stall(job="{job}", step="stalled")')
    site.process_at(job, "stalled")
    site.model.script(Reply("w0 w1 w2", hang_after=1))
    streaming = operator.ask("clerk", "[tokens=3]")
    wait_for(lambda: operator.events(streaming, "message.delta"), "text to stream")
    for worker in site.workers:
        worker.kill()
    killed_at = time.monotonic()
    assert operator.decide(card).status_code == 200
    site.workers[0].start()

    assert operator.ended(streaming)["answer"] == "w0 w1 w2"
    assert "interrupted" in operator.ended(executing)["error"]
    assert operator.ended(paused)["status"] == "completed"
    assert time.monotonic() - killed_at < 30
    assert site.steps(job) == ["a", "stalled", "b"]
    with psycopg.connect(site.env["DATABASE_URL"], autocommit=True) as database:
        jobs = "SELECT 1 FROM procrastinate_jobs"
        wait_for(lambda: not database.execute(jobs).fetchall(), "the dead workers' jobs to be dropped")
    site.workers[1].start()
