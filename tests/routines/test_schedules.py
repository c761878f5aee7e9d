"""Each due time fires once."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest
from django.db import connection
from django.utils import timezone

from codeact_app.actions import audit, routines
from codeact_app.errors import Invalid
from codeact_app.models import Routine, Run, User
from codeact_app.routines import schedules
from codeact_app.worker import scheduler
from tests.support.desk import until

YEARLY = "0 8 1 1 *"


def times(schedule, after, count=3):
    routine = Routine(schedule=schedule, time_zone="Europe/Berlin")
    found = schedules.times_after(routine, datetime.fromisoformat(after).replace(tzinfo=UTC))
    return [f"{moment:%d %H:%M}" for moment in islice(found, count)]


def test_daylight_saving_neither_loses_nor_doubles_a_time():
    assert times("30 2 * * *", "2026-03-28 00:00") == ["28 01:30", "29 01:00", "30 00:30"]
    assert times("0,30 2 * * *", "2026-03-29 00:00") == ["29 01:00", "30 00:00", "30 00:30"]
    assert times("30 2 * * *", "2026-10-24 12:00") == ["25 00:30", "26 01:30", "27 01:30"]
    assert times("30 2 * * *", "2026-10-25 01:10", 1) == ["26 01:30"]  # Asked in the repeated hour.
    assert times("0 * * * *", "2026-10-24 23:30") == ["25 00:00", "25 01:00", "25 02:00"]


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ({"schedule": "mondays"}, "Give the minute"),
        ({"schedule": "0 25 * * *"}, "Bad hour"),
        ({"schedule": "0 0 30 2 *"}, "Bad day"),
        ({"time_zone": "Mars"}, "Europe/Berlin"),
        ({"code": "print("}, "not valid Python"),
        ({"parameters": ["region"]}, "list of tables"),
        ({"parameters": [{"name": "a b"}]}, "starts with a letter"),
        ({"parameters": [{"name": "send"}]}, "already means"),
        ({"parameters": [{"name": "a", "type": "str"}]}, "one of: string"),
        ({"parameters": [{"name": "a", "default": 1}]}, "does not fit"),
        ({"parameters": [{"name": "a"}, {"name": "a"}]}, "Two are named"),
    ],
)
async def test_a_faulty_routine_is_refused_with_the_cause(weekly, table, said):
    with pytest.raises(Invalid, match=said):
        weekly.apply(**table)


async def fire(weekly, due_at=None):
    """Makes it due, and waits until the running scheduler has dealt with that."""
    Routine.objects.update(due_at=(due_at := due_at or timezone.now()))
    scheduler.fire_due()
    await until(lambda: weekly.row.due_at != due_at)
    return [await weekly.desk.settle(run) for run in Run.objects.order_by("id")]


async def test_several_machines_start_one_run(weekly):
    weekly.apply(schedule=YEARLY)
    Routine.objects.update(due_at=timezone.now())
    with ThreadPoolExecutor(4) as machines:
        list(machines.map(lambda _: (scheduler.fire_due(), connection.close()), range(4)))
    await until(Run.objects.exists)
    assert (Run.objects.get().requester_name, weekly.row.skips) == ("(schedule)", ())


async def test_downtime_is_made_up_by_one_run_and_a_clock_that_goes_back_by_none(weekly):
    weekly.apply(schedule=YEARLY)
    await weekly.approved()
    long_ago = datetime(timezone.now().year - 3, 1, 1, 8, tzinfo=UTC)
    assert [run.status for run in await fire(weekly, long_ago)] == ["completed"] * 2
    assert "One run made up for them" in weekly.row.skips[0].reason
    assert timezone.now() < weekly.row.due_at < timezone.now() + timedelta(days=367)
    assert len(await fire(weekly, long_ago)) == 2


async def test_it_says_why_it_skipped(weekly):
    assert "region" in weekly.apply(schedule=YEARLY, parameters=[{"name": "region"}]).warnings[0]
    assert await fire(weekly) == []
    weekly.apply(schedule=YEARLY, parameters=[{"name": "region", "default": "North"}])
    await weekly.start(region="South")
    assert len(await fire(weekly)) == 1
    assert [skip.reason for skip in weekly.row.skips] == [
        "An earlier run was still waiting.",
        "These parameters have no default: region.",
    ]


async def test_it_stops_when_its_owner_loses_access_until_someone_takes_it_over(weekly, teammate):
    weekly.create(teammate, schedule=YEARLY)
    for role in ("viewer", "operator"):
        User.objects.filter(pk=teammate.pk).update(role=role)
        audit.recheck_approvals_on_commit()
    assert (weekly.row.paused, weekly.row.due_at) == ("Its owner lost access to it.", None)
    routines.resume_routine(teammate, "weekly")
    User.objects.filter(pk=teammate.pk).delete()
    assert await fire(weekly) == []
    routines.resume_routine(weekly.desk.operator, "weekly")
    assert [run.requester_name for run in await fire(weekly)] == ["operator"]
