"""Runs with real effects, some on a schedule, while processes are killed, sockets are cut and decisions race.

The seed fixes the scripts, the decisions and the order of victims; timing is the machine's. The long form:

    CODEACT_TEST_CHAOS_RUNS=1000 CODEACT_TEST_CHAOS_KILLS=50 pytest -s tests/chaos/test_chaos.py
"""

import itertools
import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.chaos import schedule
from tests.chaos.audit import audit
from tests.chaos.installation import TIP_CAP, installed
from tests.chaos.jobs import PATIENCE, Job
from tests.support.rest import wait_for

RUNS = int(os.environ.get("CODEACT_TEST_CHAOS_RUNS", 60))
KILLS = int(os.environ.get("CODEACT_TEST_CHAOS_KILLS", 4))
SEED = int(os.environ.get("CODEACT_TEST_CHAOS_SEED", 1))
AT_ONCE = 16


@pytest.mark.timeout(600 + 2 * RUNS + 60 * KILLS)
@pytest.mark.parametrize(("webs", "workers"), [(1, 0), (2, 2)], ids=["sqlite", "postgres"])
def test_nothing_is_lost_and_nothing_happens_twice(tmp_path, webs, workers):
    with installed(tmp_path, webs, workers) as site:
        tokens = {"operator": site.operator.token, "teammate": site.token("teammate")}
        people = {name: [site.client(token, web) for web in site.webs] for name, token in tokens.items()}
        jobs = [Job(number, SEED, people) for number in range(RUNS)]
        schedule.begin(site)
        began = time.monotonic()
        drivers = ThreadPoolExecutor(AT_ONCE)
        try:
            driving = [drivers.submit(job.drive) for job in jobs]
            _kill_along_the_way(site, driving)
            for job in driving:
                job.result()
        finally:
            drivers.shutdown(cancel_futures=True)
        seconds = time.monotonic() - began
        scheduled = schedule.end_and_audit(site)

        effects = {name: [] for name in (schedule.JOB, *(job.name for job in jobs))}
        for effect in site.effects():
            effects[effect["job"]].append(effect)
        tally = sum((audit(job, effects[job.name], site.operator) for job in jobs), Counter())
        tally["scheduled_runs"] = scheduled
        assert len({job.run for job in jobs}) == RUNS
        assert list((site.mounts / "scratch").iterdir()) == [], "an overlay write reached the host"
        assert "Traceback" not in site.logs
        assert "Verified" in site.command("verify").stdout
        assert all(tally[kind] for kind in ("succeeded", "pauses", "lost_races", "socket_cuts"))
        assert all(tally[kind] for kind in ("plans", "skipped_repeats", "asked_tips"))
        assert 0 < tally["unasked_tips"] <= TIP_CAP
    print(f"\nSeed {SEED}: {RUNS} runs and {KILLS} kills in {seconds:.0f} s. {dict(sorted(tally.items()))}")


def _kill_along_the_way(site, driving):
    """Spreads the kills over the jobs, so that each lands among runs in every state."""
    dice = random.Random(SEED)
    groups = itertools.cycle(filter(None, [site.workers, site.webs]))
    for kill in range(KILLS):
        due = (kill + 0.5) * max(RUNS - AT_ONCE, 1) / KILLS
        wait_for(lambda due=due: sum(job.done() for job in driving) >= due, "runs to end", PATIENCE)
        for job in filter(lambda job: job.done(), driving):
            job.result()
        time.sleep(dice.uniform(0, 0.3))
        victim = dice.choice(next(groups))
        assert victim.alive, f"A process died by itself:\n{victim.log}"
        victim.kill()
        victim.start()
