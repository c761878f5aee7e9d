"""What is latest in a run never depends on the wall clock."""

import time
from itertools import count
from types import SimpleNamespace

import pytest

from codeact_app.errors import Conflict
from codeact_app.models import fields
from tests.support.desk import pending
from tests.worker.test_files import versions


@pytest.fixture
def clock_that_steps_back(monkeypatch):
    """Each id is made ten minutes before the last, and as if by another process."""
    steps = count()

    def time_ns():
        fields._latest_micros = 0
        return time.time_ns() - next(steps) * 600 * 10**9

    monkeypatch.setattr(fields, "time", SimpleNamespace(time_ns=time_ns))


async def test_the_last_version_of_a_file_is_the_latest(desk, clock_that_steps_back):
    run = await desk.run("open('/output/a', 'w').write('old')")
    await desk.approve(await desk.follow_up(run, "open('/output/a', 'w').write('new')"))
    assert [content for _, _, content in versions(run)] == [b"old", b"new"]


async def test_a_request_that_was_issued_again_stays_approved(desk, clock_that_steps_back):
    run = await desk.run("await send(to='once')")
    (first,) = pending(run)
    desk.mount("team")
    with pytest.raises(Conflict, match="issued again"):
        await desk.decide(first)
    for _ in range(2):  # The script, perhaps, and its call.
        if pending(run):
            await desk.approve(run)
    assert (run.status, desk.calls) == ("completed", [("send", "once")])


def test_one_process_never_makes_an_earlier_id(monkeypatch):
    earlier = fields.new_id()
    monkeypatch.setattr(fields, "time", SimpleNamespace(time_ns=lambda: time.time_ns() - 600 * 10**9))
    assert earlier < fields.new_id() < fields.new_id()
