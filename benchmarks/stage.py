"""What the whole-product benchmarks share: a scripted model, an installation, and a light client."""

import asyncio
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import aiohttp
import psutil

from benchmarks.workload import ROWS_TOTAL, report_prompt
from tests.support.azure_cli import AzureCli
from tests.support.site import ROOT, Site

ANSWER = " ".join(f"w{n}" for n in range(50))
numbers = itertools.count(1000)  # Each script differs, so that no cache answers for it.

CONFIGURATION = """
[connections.model]
kind = "foundry"
endpoint = "{endpoint}"
model = "scripted"
credential = "azure-cli"

[tools.add]
kind = "python"
function = "benchmarks.workload:add"
approval_mode = "never_require"

[tools.fetch_rows]
kind = "python"
function = "benchmarks.workload:fetch_rows"
approval_mode = "never_require"

[agents.reporter]
connection = "model"
instructions = "You write reports."
tools = ["add", "fetch_rows"]
"""


@contextmanager
def staged(**env):
    """A configured installation that is not serving yet, with `endpoint` and `api_token` set on it."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        command = [sys.executable, "-m", "benchmarks.model"]
        model = stack.enter_context(subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True))
        stack.callback(model.kill)
        env |= {"PATH": AzureCli(folder / "az").path, "CODEACT_TOOL_MODULES": "benchmarks.workload"}
        site = stack.enter_context(Site(folder, PYTHONDONTWRITEBYTECODE="", **env))
        site.endpoint = f"{model.stdout.readline().strip()}/api/projects/bench"
        site.apply(CONFIGURATION.format(endpoint=site.endpoint))
        site.api_token = site.token("operator")
        yield site


def session(url, token):
    return aiohttp.ClientSession(
        url,
        headers={"Authorization": f"Bearer {token}"},
        connector=aiohttp.TCPConnector(limit=0),
        raise_for_status=True,
    )


async def post(http, path, body=None):
    async with http.post(path, json=body) as response:
        return await response.json()


async def get(http, path, **options):
    async with http.get(path, **options) as response:
        return await response.read()


async def start(http, prompt):
    return (await post(http, "/api/v1/runs", {"agent": "reporter", "prompt": prompt}))["id"]


async def follow(http, run, after=0):
    """Yields a run's events until it ends, approving whatever it asks."""
    async with http.ws_connect(f"/ws/runs/{run}/?after={after}", max_msg_size=0) as socket:
        async for frame in socket:
            for event in json.loads(frame.data)["events"]:
                data = event["data"]
                yield event
                if event["type"] == "approval.requested":
                    decision = {"decision": "approve", "digest": data["digest"]}
                    await post(http, f"/api/v1/approvals/{data['id']}/decision", decision)
                elif event["type"] == "run.status" and data["status"] in ("completed", "failed", "cancelled"):
                    assert data["status"] == "completed", data
                    return
    raise ConnectionError("The socket closed before the run ended.")


async def finish(http, prompt):
    return [event async for event in follow(http, await start(http, prompt))]


def text_of(events, kind):
    return "".join(event["data"]["text"] for event in events if event["type"] == kind)


async def timed(work):
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


async def report_run(http):
    """The standard run, checked."""
    n = next(numbers)
    events = await finish(http, report_prompt(n, "/output"))
    assert text_of(events, "message.delta") == ANSWER
    assert text_of(events, "execution.output") == f"{n + ROWS_TOTAL}\n"
    assert any(event["type"] == "artifact.created" for event in events)


async def runs_a_second(run, runs, at_once=20):
    async def in_a_row():
        for _ in range(runs // at_once):
            await run()

    return runs / await timed(asyncio.gather(*(in_a_row() for _ in range(at_once))))


def family(pid):
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def megabytes(pid):
    """Of a process and its sandboxes, counting shared pages once."""
    return sum(each.memory_full_info().pss for each in family(pid)) / 2**20


def percentile(values, percent):
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


def table(header, rows):
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
