"""Our provider and upstream's, in turn: through `invoke`, with checking on and a new script each time."""

import argparse
import asyncio
import itertools
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import agent_framework_monty as upstream
import psutil

import codeact_app.monty as ours

WAITING_SCRIPTS = 200
_numbers = itertools.count(1000)


async def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def one_call(n: int) -> tuple[str, int]:
    return f"await add(a={n}, b=1)", n + 1


def report(n: int) -> tuple[str, int]:
    code = f"""\
import json
import math
from pathlib import Path

base = math.floor({n}.5)
total = await add(a=base, b=2)
Path("/input/report.json").write_text(json.dumps({{"total": total}}))
total
"""
    return code, n + 2


def inferred(n: int) -> tuple[str, int]:
    """Its arguments' types are not plain to see, so that our check needs Monty's type checker."""
    code = f"""\
orders = [{{"count": {n}}}, {{"count": 1}}]
counts = [order["count"] for order in orders]
await add(a=max(counts), b=counts[1] * 2)
"""
    return code, n + 2


def sequential_calls(n: int) -> tuple[str, int]:
    return f"total = {n}\nfor i in range(400):\n    total = await add(a=total, b=1)\ntotal", n + 400


def computation(n: int) -> tuple[str, int]:
    return f"total = {n}\nfor i in range(2_000_000):\n    total += i % 2\ntotal", n + 1_000_000


@dataclass(frozen=True)
class Work:
    title: str
    script: Callable[[int], tuple[str, int]]  # The code, and the value that it must give.
    target: float
    rounds: int
    files: int | None = None  # In its mount, if it has one.
    at_once: int = 1


WORK = [
    Work("One tool call", one_call, target=5, rounds=40),
    Work("One tool call, with arguments to infer", inferred, target=5, rounds=40),
    Work("Imports, a tool call and a file", report, target=8, rounds=40, files=0),
    Work("The same, in a mount of 10,000 files", report, target=100, rounds=10, files=10_000),
    Work("400 sequential tool calls", sequential_calls, target=1.2, rounds=40),
    Work("8 CPU-bound scripts at once", computation, target=1.7, rounds=3, at_once=8),
]


async def run(tool: Any, script: Callable[[int], tuple[str, int]]) -> list[Any]:
    code, expected = script(next(_numbers))
    contents = await tool.invoke(arguments={"code": code})
    if str(expected) not in [(content.text or "").strip() for content in contents]:
        raise SystemExit(
            f"Expected {expected} from this script, but got {[c.to_dict() for c in contents]}:\n{code}"
        )
    return contents


async def seconds_for(tool: Any, work: Work) -> float:
    started = time.perf_counter()
    results = await asyncio.gather(*(run(tool, work.script) for _ in range(work.at_once)))
    seconds = time.perf_counter() - started
    if work.files is not None and not any(content.type == "data" for content in results[0]):
        raise SystemExit(f"{work.title}: the file was not returned.")
    return seconds


def make_tool(library: Any, work: Work, folder: Path) -> Any:
    folder.mkdir()
    for index in range(work.files or 0):
        file = folder / f"part-{index // 100}" / f"{index}.txt"
        file.parent.mkdir(exist_ok=True)
        file.write_text("sample")
    return library.MontyExecuteCodeTool(tools=[add], workspace_root=None if work.files is None else folder)


async def compare(work: Work, scale: float) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        tools = [make_tool(library, work, Path(scratch, library.__name__)) for library in (upstream, ours)]
        for tool in tools:  # Warm-up.
            await seconds_for(tool, work)
        rounds = [
            [await seconds_for(t, work) for t in tools] for _ in range(max(round(work.rounds * scale), 1))
        ]
    theirs, mine = (statistics.median(column) * 1000 for column in zip(*rounds, strict=True))
    return f"| {work.title} | {theirs:,.1f} ms | {mine:,.1f} ms | {theirs / mine:.3g}x | {work.target}x |"


def megabytes() -> float:
    """This process and its workers, counting shared pages once where the system can tell."""
    total = 0
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.rss)
    return total / 1e6


async def crowd() -> str:
    """Time quick scripts while many others wait on a tool, which holds each for a second or more."""
    arrivals = asyncio.Semaphore(0)
    measured = asyncio.Event()

    async def wait(n: int) -> int:
        arrivals.release()
        await asyncio.gather(asyncio.sleep(1), measured.wait())
        return n

    tool = ours.MontyExecuteCodeTool(tools=[add, wait])
    quick = Work("", one_call, target=1, rounds=20)

    async def quick_milliseconds() -> float:
        return statistics.median([await seconds_for(tool, quick) for _ in range(quick.rounds)]) * 1000

    alone, before = await quick_milliseconds(), megabytes()
    async with asyncio.TaskGroup() as group:
        for _ in range(WAITING_SCRIPTS):
            group.create_task(run(tool, lambda n: (f"await wait(n={n})", n)))
        behind = await group.create_task(seconds_for(tool, quick))
        for _ in range(WAITING_SCRIPTS):
            await arrivals.acquire()
        among, extra = await quick_milliseconds(), megabytes() - before
        measured.set()
    return (
        f"A quick script takes {alone:.1f} ms alone, {among:.1f} ms while {WAITING_SCRIPTS} others "
        f"wait on a tool, and {behind * 1000:,.0f} ms if it arrives just as they all start. "
        f"The waiting scripts take {extra:,.0f} MB, or {extra / WAITING_SCRIPTS:.1f} MB each."
    )


async def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench provider", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of rounds")
    scale = parser.parse_args().scale
    print(f"Medians, on {os.cpu_count()} cores.\n")
    print("| Work | Upstream | Ours | Ratio | Target |\n|---|--:|--:|--:|--:|")
    for work in WORK:
        print(await compare(work, scale), flush=True)
    print(f"\n{await crowd()}")


if __name__ == "__main__":
    asyncio.run(main())
