"""A steady mix of finished, failing and cancelled runs, with the server's footprint sampled as it goes."""

import argparse
import asyncio
import time

from benchmarks import stage

SAMPLES = 5


async def cancelled_run(http):
    run = await stage.start(http, "```python\nprint('spinning')\nwhile True: pass\n```")
    async for event in stage.follow(http, run):
        if event["type"] == "execution.output":
            break
    await stage.post(http, f"/api/v1/runs/{run}/cancel")


async def soak(site, minutes):
    server, rows, runs = site.serve(), [], 0
    async with stage.session(server.url, site.api_token) as http:
        began = time.monotonic()
        for sample in range(1, SAMPLES + 1):
            while time.monotonic() - began < minutes * 60 * sample / SAMPLES:
                failing = stage.finish(http, "```python\nawait add(a=1, b=2) / 0\n```")
                work = [failing, cancelled_run(http), *(stage.report_run(http) for _ in range(8))]
                await asyncio.gather(*work, asyncio.sleep(1))
                runs += len(work)
            family = stage.family(server.pid)
            footprint = [
                f"{stage.megabytes(server.pid):.0f} MB",
                family[0].num_fds(),
                family[0].num_threads(),
            ]
            rows.append([f"{minutes * sample / SAMPLES:g}", f"{runs:,}", *footprint, len(family)])
    stage.table(["Minute", "Runs", "Memory", "Descriptors", "Threads", "Processes"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    with stage.staged() as site:
        asyncio.run(soak(site, parser.parse_args().minutes))
