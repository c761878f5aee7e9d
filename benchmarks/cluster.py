"""The standard run on PostgreSQL and Redis, with one worker and with two, and where the CPU time goes."""

import asyncio
import statistics

import psutil

from benchmarks import stage
from tests.support import services

RUNS = 400


def cpu_seconds(pids):
    return sum(sum(each.cpu_times()[:2]) for pid in pids for each in stage.family(pid))


async def measure(workers):
    with (
        services.postgres() as database,
        services.redis() as redis,
        stage.staged(DATABASE_URL=database, REDIS_URL=redis) as site,
    ):
        web = site.serve()
        parts = [[web.pid], [site.worker().pid for _ in range(workers)]]
        parts.append([each.pid for each in psutil.Process().children() if "postgres" in each.name()])
        async with stage.session(web.url, site.api_token) as http:
            await asyncio.sleep(10)
            await stage.runs_a_second(lambda: stage.report_run(http), 60)
            alone = statistics.median([await stage.timed(stage.report_run(http)) for _ in range(40)])
            before = [cpu_seconds(pids) for pids in parts]
            rate = await stage.runs_a_second(lambda: stage.report_run(http), RUNS)
            used = [(cpu_seconds(pids) - start) / RUNS for pids, start in zip(parts, before, strict=True)]
    return [workers, f"{alone * 1000:.0f} ms", f"{rate:.1f}", *(f"{each * 1000:.0f} ms" for each in used)]


if __name__ == "__main__":
    header = ["Workers", "One run", "Runs a second", "CPU a run: web", "Workers", "PostgreSQL"]
    stage.table(header, (asyncio.run(measure(workers)) for workers in (1, 2)))
