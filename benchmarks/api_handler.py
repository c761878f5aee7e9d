"""The server's CPU time with the API's own handler and with Django's, taking turns in one process."""

import asyncio
import statistics

import psutil

from benchmarks.stage import get, report_run, session, staged, start, table

ROUNDS = 5


async def cpu_ms(server, http, work, times):
    before = sum(server.cpu_times()[:2])
    for _ in range(times):
        await work(http)
    return (sum(server.cpu_times()[:2]) - before) * 1000 / times


async def compare(site, server):
    async with session(site.url, site.api_token) as ours, session(site.url, site.api_token) as djangos:
        djangos.headers["X-Handler"] = "django"
        await report_run(ours)
        run = await start(ours, "Hello")
        for name, work, times in [
            ("Reading a run", lambda http: get(http, f"/api/v1/runs/{run}"), 300),
            ("One whole run", report_run, 30),
        ]:
            rounds = [
                [await cpu_ms(server, http, work, times) for http in (ours, djangos)] for _ in range(ROUNDS)
            ]
            own, other = map(statistics.median, zip(*rounds, strict=True))
            yield name, f"{own:.2f} ms", f"{other:.2f} ms", f"{other / own:.2f}x"


async def main():
    with staged() as site:
        site.env["CODEACT_TOOL_MODULES"] += ",benchmarks.django_handler"
        rows = [row async for row in compare(site, psutil.Process(site.serve().pid))]
    table(["Server CPU", "Ours", "Django's", "Ratio"], rows)


if __name__ == "__main__":
    asyncio.run(main())
