"""Each feature that has no benchmark of its own, through a whole supervised run, small and large.

Name cases to run only those.
"""

import asyncio
import sqlite3
import statistics
import sys
import time
from contextlib import closing
from typing import NamedTuple

from benchmarks import stage
from benchmarks.load import ms, script

ROUNDS = 3
CONFIGURATION = """
[tools.pay]
kind = "python"
function = "benchmarks.workload:add"

[tools.ping]
kind = "http"
method = "GET"
url = "{url}/healthz"
approval_mode = "never_require"
read_only = true

[tools.shop]
kind = "sql"
path = "mounts/shop.db"
max_rows = 10000
approval_mode = "never_require"
read_only = true

[policies.small]
tool = "pay"
when = "b < 50"
then = "allow"
cap = {{ sum = "b", max = 1000000, per = "day" }}

[agents.reporter]
connection = "model"
tools = ["add", "fetch_rows", "pay", "ping", "shop"]
toolsets = ["built-in"]

[routines.sums]
agent = "reporter"
code = "for n in range(size):\\n    await add(a=n, b=start)"
parameters = [{{ name = "size", type = "integer" }}, {{ name = "start", type = "integer" }}]
"""
ROWS = "rows = [{'id': n, 'name': f'Customer {n + salt}', 'amount': n * 1.25} for n in range(size)]\n"
TABLE = ROWS + (
    'lines = [f\'| {row["id"]} | {row["name"]} | {row["amount"]} |\' for row in rows]\n'
    "text = '\\n'.join(['# Report', '', '| Id | Name | Amount |', '|---|---|---|', *lines])\n"
)
PDF = "open('/output/a.pdf', 'wb').write(await write_document(markdown=text, format='pdf'))\n"
BATCH = "for n in range(size):\n    await add(a=n, b=salt)\n"
ORDINARY = """
from enum import Enum
class Side(Enum):
    LOW = 0
    HIGH = 1
def sides():
    for n in range(size):
        yield Side(n % 2)
print(sum(1 for side in sides() if side is Side.HIGH))
"""


class Case(NamedTuple):
    """Scripts have the variables `size`, and `salt`, which differs each time so that no cache answers."""

    title: str
    sizes: tuple[int, int]
    code: str
    before: str = ""  # An earlier script of the same run, which is not timed.


CASES = {
    "policy": Case(
        "Calls that a policy with a cap allows", (10, 1000), BATCH.replace("add(a=n, b=salt", "pay(a=n, b=1")
    ),
    "repeats": Case("Repeats that one decision skips", (10, 1000), BATCH, f"{BATCH}1 / 0"),
    "variables": Case("Rows reused from an earlier script", (100, 50_000), "print(rows[-1])", ROWS),
    "python": Case("Items through a generator and an enum", (100, 100_000), ORDINARY),
    "http": Case("Calls of an HTTP tool", (1, 200), "for n in range(size):\n    await ping()"),
    "sql": Case(
        "Rows from a SQL tool", (10, 10_000), "len(await shop(sql=f'SELECT * FROM sales LIMIT {size}'))"
    ),
    "xlsx": Case("Rows into a workbook", (100, 20_000), f"{ROWS}len(await write_xlsx(sheets={{'A': rows}}))"),
    "chart": Case(
        "Points into a chart",
        (12, 10_000),
        "x = list(range(size))\nlen(await draw_chart(kind='line', x=x, series={'y': [n + salt for n in x]}))",
    ),
    "pdf": Case("Rows into a PDF", (30, 3000), TABLE + PDF),
    "docx": Case("Rows into a docx", (30, 3000), TABLE + PDF.replace("pdf", "docx")),
    "read": Case(
        "Rows out of a PDF", (30, 3000), "len(await read_document(path='/output/a.pdf'))", TABLE + PDF
    ),
    "zip": Case(
        "Files into a zip and out again",
        (10, 5000),
        "data = await write_zip(files={f'{n}.txt': str(salt).encode() * 200 for n in range(size)})\n"
        "len(await read_zip(data=data))",
    ),
}


async def seconds_of(http, case, size):
    given = f"size, salt = {size}, {next(stage.numbers)}\n"
    began, seq = time.perf_counter(), 0
    run = await stage.start(http, script(given + (case.before or case.code)))
    if case.before:
        seq = [event async for event in stage.follow(http, run)][-1]["seq"]
        began = time.perf_counter()
        await stage.post(http, f"/api/v1/runs/{run}/messages", {"prompt": script(case.code)})
    return await until_succeeded(http, run, seq) - began


async def seconds_of_routine(http, size):
    began = time.perf_counter()
    parameters = {"size": size, "start": next(stage.numbers)}
    run = await stage.post(http, "/api/v1/routines/sums/runs", {"parameters": parameters})
    return await until_succeeded(http, run["id"]) - began


async def until_succeeded(http, run, seq=0):
    events = [event async for event in stage.follow(http, run, seq)]
    (ended,) = [event["data"] for event in events if event["type"] == "execution.finished"]
    assert ended["status"] == "succeeded", ended
    return time.perf_counter()


async def row_of(title, sizes, measure):
    await measure(sizes[0])  # Starts a helper, or approves the routine.
    row = [title]
    for size in sizes:
        row += [f"{size:,}", ms(statistics.median([await measure(size) for _ in range(ROUNDS)]))]
    return row


async def measure_all(site, names):
    async with stage.session(site.url, site.api_token) as http:
        rows = [
            await row_of(case.title, case.sizes, lambda size, case=case: seconds_of(http, case, size))
            for name, case in CASES.items()
            if name in names
        ]
        if "routine" in names:
            rows.append(
                await row_of("Effects of a routine", (1, 1000), lambda size: seconds_of_routine(http, size))
            )
    stage.table(["Work", "Size", "A whole run", "Size", "A whole run"], rows)


def main():
    with stage.staged(CODEACT_PRIVATE_HOSTS="127.0.0.1") as site:
        site.serve()
        with closing(sqlite3.connect(site.data / "mounts/shop.db")) as shop, shop:
            shop.execute("CREATE TABLE sales (id, name, amount)")
            shop.executemany("INSERT INTO sales VALUES (?, 'Customer', 1.25)", zip(range(10_000)))
        site.apply(CONFIGURATION.format(url=site.url))
        asyncio.run(measure_all(site, sys.argv[1:] or [*CASES, "routine"]))
        for command in (["verify"], ["backup", site.folder / "backup"]):
            began = time.perf_counter()
            site.command(*command)
            print(f"codeact {command[0]} of all that: {ms(time.perf_counter() - began)}")


if __name__ == "__main__":
    main()
