"""Greedy inputs, each beside a stream of ordinary runs. Name words of titles to run only those cases."""

import asyncio
import re
import sys
import time
from contextlib import asynccontextmanager

import psutil

from benchmarks import stage
from benchmarks.load import ms, warm_bench
from tests.builtin_tools.files import workbook
from tests.support import greedy

IDLE_SECONDS = 10
LEAST_SECONDS = 5  # A quick case is repeated for this long.


class Probes:
    def __init__(self):
        self.runs, self.health, self.ready, self.sizes = [], [], [], []


@asynccontextmanager
async def probing(http, server):
    """Ordinary runs in a row, /healthz every 20 ms, and the server's own memory every 5 ms.

    /readyz stands for the pages, since it passes their middleware and asks the database.
    """
    probes, going = Probes(), True

    async def repeat(measure, results, pause):
        while going:
            results.append(await measure())
            await asyncio.sleep(pause)

    async def size():
        return server.memory_info().rss / 2**20

    loops = asyncio.gather(
        repeat(lambda: stage.timed(stage.report_run(http)), probes.runs, 0.02),
        repeat(lambda: stage.timed(stage.get(http, "/healthz")), probes.health, 0.02),
        repeat(lambda: stage.timed(stage.get(http, "/readyz")), probes.ready, 0.02),
        repeat(size, probes.sizes, 0.005),
    )
    await asyncio.sleep(0)
    try:
        yield probes
    finally:
        going = False
        await loops


async def play(http, browser, case):
    run = (await stage.post(http, "/api/v1/runs", {"agent": case.agent, "prompt": case.prompt}))["id"]
    events = [event async for event in stage.follow(http, run)]
    shown = greedy.outcome_of(events)
    if case.page:
        (file,) = (event["data"] for event in events if event["type"] == "artifact.created")
        shown = (await stage.get(browser, f"/artifacts/{file['id']}/")).decode()
    assert re.search(case.expected, shown), f"{case.title}: {shown[:500]}"


def p99(seconds):
    return stage.percentile(seconds, 99) if len(seconds) > 1 else seconds[0]


async def measure(site, cases):
    async with warm_bench(site) as bench:
        http, browser, server = bench.http, bench.browser, psutil.Process(bench.pid)
        async with probing(http, server) as idle:
            await asyncio.sleep(IDLE_SECONDS)

        def row(title, probes):
            slowest, growth = p99(probes.runs), max(probes.sizes) - probes.sizes[0]
            ratio = f"{slowest / p99(idle.runs):.1f}x"
            waits = ms(max(probes.health)), ms(max(probes.ready))
            return [title, len(probes.runs), ms(slowest), ratio, *waits, f"{growth:,.0f} MB"]

        rows, everything = [row("Nothing", idle)], Probes()
        for case in cases:
            async with probing(http, server) as probes:
                until = time.monotonic() + LEAST_SECONDS
                while time.monotonic() < until:
                    await asyncio.gather(*(play(http, browser, case) for _ in range(case.at_once)))
                    await asyncio.sleep(0.2)
            rows.append(row(case.title, probes))
            for name, results in vars(probes).items():
                vars(everything)[name] += results
        return [*rows, row("All of them", everything)]


if __name__ == "__main__":
    words = sys.argv[1:] or [""]
    chosen = [
        case for case in greedy.cases(workbook(Sales=[["a"], [1]])) if any(w in case.title for w in words)
    ]
    with stage.staged(CODEACT_SANDBOX_MEMORY_MB=2048) as staged:
        staged.env["CODEACT_TOOL_MODULES"] += f",{greedy.__name__}"
        staged.apply(greedy.CONFIGURATION)
        measured = asyncio.run(measure(staged, chosen))
    stage.table(
        ["Beside", "Ordinary runs", "Their p99", "Of idle", "Longest /healthz", "/readyz", "Server grew"],
        measured,
    )
