"""All that a run's scripts leave in the database counts against its disk budget."""

import pytest
from django.db.models import Sum
from django.db.models.functions import Length

from codeact_app.actions import runs
from codeact_app.effects import ledger
from codeact_app.runtime.database import db
from codeact_app.worker import run_space
from tests.support.desk import data_of, pending, printed, told, until

MEGABYTE = 1_000_000
NOISE = (
    "import random\nkept = [random.random() for _ in range({})]\n"  # Nine bytes each, which do not compress.
)


@pytest.fixture(autouse=True)
def small_budget(desk):
    desk.configure(max_disk_bytes=MEGABYTE, approval_mode="never_require")


def stored(run):
    events = run.events.aggregate(size=Sum(Length("data")))["size"]
    return events + (run.effects.aggregate(size=Sum(Length("arguments") + Length("result")))["size"] or 0)


async def test_events_keep_less_of_each_value_and_then_calls_are_refused(desk):
    run = await desk.propose("for n in range(2000):\n    await lookup(key='😀' * 4000)")
    assert "lookup was not called: the run's disk budget of 1,000,000 bytes is used up" in told(run)[0]
    assert stored(run) == pytest.approx(run.recorded_bytes, rel=0.1)
    assert stored(run) < 1.1 * MEGABYTE
    first, *_, last = data_of(run, "call.started")
    assert (first["arguments"]["key"], last["arguments"]["key"]) == (
        "😀" * 4000,
        f"{'😀' * 100}… [4,000 characters]",
    )


async def test_an_effect_that_does_not_fit_is_not_made(desk):
    run = await desk.propose("for n in range(5):\n    await note(text=str(n) * 300_000)")
    assert (len(desk.calls), run.effects.count(), stored(run) < MEGABYTE) == (3, 3, True)
    assert "note was not called" in told(run)[0]
    assert "note: 3 happened" in told(run)[0]
    assert len(told(run)[0]) < 2000


async def test_what_a_cancelled_script_recorded_still_counts_and_leaves_less_for_files(desk):
    run = await desk.start("await note(text='x' * 600_000)\nprint('noted')\nawait asyncio.sleep(50)")
    await until(lambda: printed(run))
    await db(runs.cancel_run, desk.operator, run.pk)
    await desk.follow_up(run, "open('/output/a', 'w').write('x' * 600_000)")
    assert "disk budget" in told(run)[-1]


@pytest.mark.parametrize(
    "script",
    [
        NOISE.format(200_000) + "await send(to='a')",
        "await asyncio.gather(*[send(to=str(n) * 100_000) for n in range(5)])",
    ],
    ids=["the pause", "the requests"],
)
async def test_nobody_is_asked_about_what_does_not_fit(desk, script):
    run = await desk.propose(script)
    assert (run.status, pending(run), desk.calls) == ("completed", [], [])
    assert "must wait for approval, but cannot be saved" in told(run)[0]


async def test_a_large_pause_is_compressed(desk):
    run = await desk.propose("kept = 'x' * 20_000_000\nawait send(to='a')\nlen(kept)")
    await desk.approve(run)
    assert told(run)[0].splitlines()[0] == "20000000"


async def test_a_prompt_has_a_limit_on_events_and_the_next_starts_afresh(desk, monkeypatch):
    monkeypatch.setattr(run_space, "MAX_EVENTS", 50)
    run = await desk.propose("for n in range(40):\n    await lookup(key='a')")
    await desk.follow_up(run, "await lookup(key='a')")
    assert ("limit of 50 events for one prompt" in told(run)[0], told(run)[1]) == (True, '"A"')


async def test_past_effects_loads_no_more_than_its_limit(desk, monkeypatch):
    run = await desk.propose("await note(text='x' * 1000)")
    arguments = len('{"text":""}') + 1000
    monkeypatch.setattr(ledger, "MAX_LOADED_CHARS", arguments)
    await desk.follow_up(
        run, "[(len(each['arguments']['text']), each['result']) for each in await past_effects()]"
    )
    assert told(run)[1].startswith('[[1000, "[Left out:')
    monkeypatch.setattr(ledger, "MAX_LOADED_CHARS", arguments - 1)
    await desk.follow_up(run, "await past_effects()")
    assert "past_effects failed: these effects have over" in told(run)[2]
