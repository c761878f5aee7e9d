from collections import OrderedDict
from copy import deepcopy

import pytest

from codeact_app.models import Run
from codeact_app.runs import events
from codeact_app.runs.change import changing
from codeact_app.runs.events import Draft
from dashboard.timeline import Timeline, recent, timeline_of


@pytest.fixture(autouse=True)
def keep_every_run(monkeypatch):
    monkeypatch.setattr(recent, "WORTH_KEEPING", 0)
    monkeypatch.setattr(recent, "_kept", OrderedDict())


@pytest.fixture
def read(monkeypatch):
    """The events that are read from the table."""
    found, original = [], events.read_encoded

    def read_encoded(*arguments, **options):
        encoded = original(*arguments, **options)
        found.extend(encoded)
        return encoded

    monkeypatch.setattr(events, "read_encoded", read_encoded)
    return found


def prompted(run, text):
    with changing(run.pk) as change:
        change.drafts.append(Draft("prompt", {"text": text, "by": "operator", "files": []}))
    return Run.objects.get(pk=run.pk)


async def test_going_on_from_any_event_equals_a_fresh_fold_and_leaves_the_earlier_one_alone(desk):
    run = await desk.run('print(await lookup(key="a"))\nopen("/output/a.txt", "w").write("a")')
    await desk.follow_up(run, 'print(1)\nawait send(to="a")')
    log = events.read(run.pk)
    whole = Timeline().continued(log)
    assert [bool(script.calls) for script in whole.scripts.values()] == [True, False]

    for cut in range(len(log)):
        earlier = Timeline().continued(log[:cut])
        before = deepcopy(vars(earlier))
        assert vars(earlier.continued(log[cut:])) == vars(whole)
        assert vars(earlier) == before


async def test_an_update_reads_only_the_new_events(desk, read):
    run = await desk.run("print(1)")
    timeline_of(run)
    read.clear()
    assert timeline_of(prompted(run, "More")).blocks[-1].text == "More"
    assert len(read) == 1


async def test_the_row_and_the_timeline_show_the_same_moment(desk):
    run = await desk.run("print(1)")
    newer = prompted(run, "More")
    assert timeline_of(run).seq == run.last_seq < newer.last_seq
    timeline_of(newer)
    assert timeline_of(run).seq == run.last_seq == newer.last_seq


async def test_the_least_recently_used_timeline_makes_room(desk, monkeypatch):
    first, second, third = [await desk.run("print(1)") for _ in range(3)]
    monkeypatch.setattr(recent, "ROOM", 2.5 * len("".join(events.read_encoded(first.pk))))
    for run in (first, second, first, third):
        timeline_of(run)
    assert list(recent._kept) == [first.pk, third.pk]
