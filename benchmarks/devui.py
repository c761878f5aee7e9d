"""The whole product beside DevUI, in turn, both through the real Foundry client and one scripted server."""

import argparse
import asyncio
import itertools
import json
import statistics
import subprocess
import sys
from contextlib import suppress

import aiohttp

from benchmarks import stage
from benchmarks.stage import timed
from benchmarks.workload import ROWS_TOTAL, report_prompt
from tests.support.services import free_port
from tests.support.site import ROOT

SPIN = """```python
import time
end = time.time() + 2
while time.time() < end:
    for i in range(100000): pass
```"""


class Ours:
    first_page = "/accounts/login/"
    other_request = "/api/v1/agents"

    def __init__(self, site):
        self.site, self.token = site, site.api_token

    def launch(self):
        self.process = self.site.serve(wait=False)
        self.url = self.process.url

    def stop(self):
        self.process.stop()

    async def ask(self, http, prompt):
        return await stage.finish(http, prompt)

    async def run(self, http):
        await stage.report_run(http)


class DevUi:
    first_page = "/"
    other_request = "/v1/entities"
    token = "benchmark"

    def __init__(self, site):
        self.site, self.process = site, None

    def launch(self):
        port, workspace = free_port(), self.site.folder / "workspace"
        workspace.mkdir(exist_ok=True)
        self.url, self.entity = f"http://127.0.0.1:{port}", None
        command = [
            sys.executable,
            "-m",
            "benchmarks.devui_server",
            port,
            self.site.endpoint,
            workspace,
            self.token,
        ]
        with (self.site.folder / "devui.log").open("w") as log:
            self.process = subprocess.Popen(
                map(str, command), cwd=ROOT, env=self.site.env, stdout=log, stderr=log
            )

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    async def ask(self, http, prompt):
        self.entity = self.entity or json.loads(await stage.get(http, "/v1/entities"))["entities"][0]["id"]
        conversation = await stage.post(http, "/v1/conversations", {"metadata": {"agent_id": self.entity}})

        async def respond(content):
            body = {
                "metadata": {"entity_id": self.entity},
                "conversation": conversation["id"],
                "input": [{"type": "message", "role": "user", "content": [content]}],
                "stream": True,
            }
            async with http.post("/v1/responses", json=body) as response:
                lines = (await response.text()).splitlines()
            return [json.loads(line[6:]) for line in lines if line.startswith("data: {")]

        events = await respond({"type": "input_text", "text": prompt})
        (asked,) = [event for event in events if event["type"] == "response.function_approval.requested"]
        decision = {key: asked[key] for key in ("request_id", "function_call")}
        return await respond({"type": "function_approval_response", "approved": True, **decision})

    async def run(self, http):
        n = next(stage.numbers)
        events = await self.ask(http, report_prompt(n, "/input"))
        assert stage.ANSWER in "".join(
            event["delta"] for event in events if event["type"] == "response.output_text.delta"
        )
        assert any(str(n + ROWS_TOTAL) in str(event.get("output")) for event in events), events


async def start_up(product):
    product.launch()
    async with stage.session(product.url, product.token) as http, asyncio.timeout(60):
        while True:
            with suppress(aiohttp.ClientConnectionError):
                return await stage.get(http, product.first_page)
            await asyncio.sleep(0.01)


async def one_at_a_time(product, http, runs):
    return [await timed(product.run(http)) for _ in range(runs)]


async def twenty_at_once(product, http, runs):
    return [await stage.runs_a_second(lambda: product.run(http), runs)]


async def while_spinning(product, http, _):
    """The slowest of the requests made during a two-second loop."""
    spinning, waits = asyncio.ensure_future(product.ask(http, SPIN)), []
    while not spinning.done():
        waits.append(await timed(stage.get(http, product.other_request)))
        await asyncio.sleep(0.05)
    await spinning
    return [max(waits)]


async def compare(products, rounds):
    starts = {product: [] for product in products}
    for last in (False, False, False, True):  # The first start of each also fills caches on disk.
        for product in products:
            starts[product].append(await timed(start_up(product)))
            await asyncio.sleep(5)  # Whatever it loads in the background must not slow the other.
            if not last:
                product.stop()
    sessions = {product: stage.session(product.url, product.token) for product in products}

    async def in_turn(measure, runs, rounds=rounds):
        samples = {product: [] for product in products}
        for _, product in itertools.product(range(rounds), products):
            samples[product] += await measure(product, sessions[product], runs)
        return [statistics.median(samples[product]) for product in products]

    def row(title, figures, unit, scale=1, more_is_better=False):
        ours, theirs = figures
        ratio = ours / theirs if more_is_better else theirs / ours
        return [title, *(f"{figure * scale:,.1f} {unit}".strip() for figure in figures), f"{ratio:.2f}x"]

    await in_turn(one_at_a_time, 10, rounds=1)
    rows = [
        row("One whole run", await in_turn(one_at_a_time, 18), "ms", 1000),
        row("Runs a second, 20 at once", await in_turn(twenty_at_once, 80), "", more_is_better=True),
        row(
            f"Memory after {10 + 98 * rounds} runs",
            [stage.megabytes(each.process.pid) for each in products],
            "MB",
        ),
        row("Slowest other request while a script spins", await in_turn(while_spinning, 1), "ms", 1000),
        row("Start to first page", [statistics.median(starts[each][1:]) for each in products], "s"),
    ]
    for http in sessions.values():
        await http.close()
    stage.table(["Measure", "Ours", "DevUI", "Ratio"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    with stage.staged() as site:
        devui = DevUi(site)
        try:
            asyncio.run(compare([Ours(site), devui], parser.parse_args().rounds))
        finally:
            devui.stop()
