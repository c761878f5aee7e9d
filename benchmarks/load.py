"""Large cases, each at a usual size and at ten times that. Name cases to run only those."""

import asyncio
import re
import sys
import time
from contextlib import asynccontextmanager

import aiohttp

from benchmarks import stage
from benchmarks.stage import timed

RATE = 30
STREAM_SECONDS = 40


def script(code):
    return f"```python\n{code}\n```"


def ms(seconds):
    return f"{seconds * 1000:,.0f} ms"


async def token_delays(http, run):
    """For each token, from when the model was due to send it until it left the socket."""
    began, count, delays = None, 0, []
    async for event in stage.follow(http, run):
        if event["type"] == "message.delta":
            words = event["data"]["text"].split()
            began = began or float(words[0])
            delays += [time.monotonic() - began - (count + n + 1) / RATE for n in range(len(words))]
            count += len(words)
    assert count == RATE * STREAM_SECONDS + 1, count
    return delays


async def streams(bench, runs, watchers=1):
    async def watched():
        run = await stage.start(bench.http, f"[tokens={RATE * STREAM_SECONDS}] [rate={RATE}]")
        return await asyncio.gather(*(token_delays(bench.http, run) for _ in range(watchers)))

    results = await asyncio.gather(*(watched() for _ in range(runs)))
    delays = [delay for run in results for watcher in run for delay in watcher]
    return (
        f"token to socket {ms(stage.percentile(delays, 50))} median, {ms(stage.percentile(delays, 95))} p95"
    )


async def watchers(bench, count):
    return await streams(bench, 1, count)


async def conversation(bench, turns):
    run, seq, seconds = await stage.start(bench.http, "Turn 0"), 0, []
    for turn in range(1, turns + 1):
        began = time.perf_counter()
        if turn > 1:
            await stage.post(bench.http, f"/api/v1/runs/{run}/messages", {"prompt": f"Turn {turn}"})
        seq = [event async for event in stage.follow(bench.http, run, seq)][-1]["seq"]
        seconds.append(time.perf_counter() - began)
    return f"last turn {ms(sorted(seconds[-5:])[2])}; page {await bench.page(f'/runs/{run}/')}"


async def until_asked(http, prompt):
    run = await stage.start(http, prompt)
    async for event in stage.follow(http, run):
        if event["type"] == "approval.requested":
            return event["data"]
    raise AssertionError("The run ended without asking.")


async def long_script(bench, lines):
    code = "\n".join(f"value_{n} = await add(a={n}, b=len('line {n}'))" for n in range(lines))
    began = time.perf_counter()
    approval = await until_asked(bench.http, script(code))
    asked = time.perf_counter() - began
    return f"ask to approval {ms(asked)}; card {await bench.page('/approvals/{id}/'.format(**approval))}"


async def whole_run(bench, code):
    began = time.perf_counter()
    run = await stage.start(bench.http, script(code))
    events = [event async for event in stage.follow(bench.http, run)]
    seconds = time.perf_counter() - began
    (ended,) = [event["data"] for event in events if event["type"] == "execution.finished"]
    assert ended["status"] == "succeeded", ended
    return f"run {ms(seconds)}; page {await bench.page(f'/runs/{run}/')}"


async def printing(bench, megabytes):
    before = stage.megabytes(bench.pid)
    result = await whole_run(bench, f"for n in range({megabytes * 1000}):\n    print('x' * 999)")
    return f"{result}; memory {stage.megabytes(bench.pid) - before:+.0f} MB"


async def calls(bench, count):
    return await whole_run(bench, f"for n in range({count}):\n    await add(a=n, b=1)")


async def inbox(bench, count):
    before = stage.megabytes(bench.pid)
    await stage.runs_a_second(lambda: until_asked(bench.http, script(f"print({next(stage.numbers)})")), count)
    api = await timed(stage.get(bench.http, "/api/v1/approvals?status=pending"))
    grown = stage.megabytes(bench.pid) - before
    return f"page {await bench.page('/inbox/')}; API {ms(api)}; memory {grown:+.0f} MB"


CASES = {
    streams: ("Runs that start together and stream 30 tokens a second, each watched", 20, 100, 200),
    watchers: ("Watchers of one such run", 10, 100),
    conversation: ("Turns in a conversation", 20, 200),
    long_script: ("Lines of a script", 200, 2000),
    printing: ("MB printed", 10, 100),
    calls: ("Tool calls, each on record before it is made", 1000, 10_000),
    inbox: ("Runs waiting for approval", 500, 5000, 10_000),
}


class Bench:
    def __init__(self, http, browser, pid):
        self.http, self.browser, self.pid = http, browser, pid

    async def page(self, path):
        """The server's time for a page, the first time it is asked for."""
        began = time.perf_counter()
        async with self.browser.get(path, allow_redirects=False) as response:
            await response.read()
        assert response.status == 200, response.status
        return ms(time.perf_counter() - began)


async def sign_in(browser, link):
    """Sets a password by a one-time link, which also signs the browser in."""
    form = (await stage.get(browser, link)).decode()
    fields = dict.fromkeys(["password", "again"], "a long benchmark phrase")
    fields["csrfmiddlewaretoken"] = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', form)[1]
    async with browser.post(link, data=fields) as response:
        assert response.url.path == "/", "Signing in failed."


@asynccontextmanager
async def warm_bench(site):
    """Starts the server, and signs a program and a browser in."""
    server = site.serve()
    added = site.command("user", "add", "reviewer", "--role", "operator").stdout
    jar = aiohttp.CookieJar(unsafe=True)
    async with (
        stage.session(server.url, site.api_token) as http,
        aiohttp.ClientSession(server.url, cookie_jar=jar, raise_for_status=True) as browser,
    ):
        await sign_in(browser, re.search(r"/accounts/\S+", added)[0])
        await stage.runs_a_second(lambda: stage.report_run(http), 40)
        yield Bench(http, browser, server.pid)


async def measure(case, size):
    with stage.staged() as site:
        async with warm_bench(site) as bench:
            await whole_run(bench, "print(1)")
            return await case(bench, size)


if __name__ == "__main__":
    rows = (
        [title, f"{size:,}", asyncio.run(measure(case, size))]
        for case, (title, *sizes) in CASES.items()
        if case.__name__ in sys.argv[1:] or not sys.argv[1:]
        for size in sizes
    )
    stage.table(["Case", "Size", "Result"], rows)
