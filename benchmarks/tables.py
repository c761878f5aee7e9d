"""Tables through a whole supervised run, beside pandas alone. Each timing is of a file not read before.

python -m benchmarks.tables [--rounds 5]
"""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import pandas
import xlsxwriter

from benchmarks import stage

HEADER = ["date", "region", "product", "units", "amount"]
CONFIGURATION = """
[mounts.data]
host_path = "{folder}"
mount_path = "/data"

[agents.reporter]
connection = "model"
toolsets = ["built-in"]
mounts = ["data"]
"""
IN_SQL = """
sql = "SELECT region, sum(amount) AS amount FROM sales GROUP BY region"
rows = (await query_tables(sql=sql, tables={{"sales": "{path}"}}))["rows"]
print(round(sum([row["amount"] for row in rows])))
"""
INTO_SCRIPT = """
rows = (await read_table(path="{path}"))["rows"]
print(round(sum([row["amount"] for row in rows])))
"""


def sales(count):
    chance = random.Random(next(stage.numbers))
    days = [date(2026, 1, 1) + timedelta(number) for number in range(365)]
    return [
        [
            chance.choice(days),
            chance.choice(["North", "South", "East", "West"]),
            f"Product {chance.randint(1, 500)}",
            chance.randint(1, 50),
            chance.randint(100, 999_999) / 100,
        ]
        for _ in range(count)
    ]


def german(day, region, product, units, amount):
    return [
        f"{day:%d.%m.%Y}",
        region,
        product,
        str(units),
        f"{amount:_.2f}".replace(".", ",").replace("_", "."),
    ]


def write_csv(path, rows, is_german, times):
    if is_german:
        start, lines = f"Sales 2026\n\n{';'.join(HEADER)}\n", (";".join(german(*row)) for row in rows)
    else:
        start, lines = f"{','.join(HEADER)}\n", ("{},{},{},{},{:.2f}".format(*row) for row in rows)
    path.write_text(start + "".join(f"{line}\n" for line in lines) * times)


def write_sheet(path, rows, is_german, _times):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        table = (
            [["Sales 2026"], [], HEADER, *(german(*row) for row in rows)] if is_german else [HEADER, *rows]
        )
        for number, row in enumerate(table):
            sheet.write_row(number, 0, row)


def by_pandas(path, is_german):
    options = {"skiprows": 2, "decimal": ",", "thousands": "."} if is_german else {}
    if path.suffix == ".csv":
        frame = pandas.read_csv(path, sep=";" if is_german else ",", **options)
    else:
        frame = pandas.read_excel(path, engine="openpyxl", **options)  # Its default.
    return frame.groupby("region")["amount"].sum().sum()


WORK = [
    ("Sum by group, 2,000,000-row CSV, in SQL", IN_SQL, write_csv, 100_000, 20),
    ("30,000-row sheet into a script", INTO_SCRIPT, write_sheet, 30_000, 1),
    ("50,000-row CSV into a script", INTO_SCRIPT, write_csv, 50_000, 1),
]


def cpu_seconds(pid):
    return sum(sum(each.cpu_times()[:4]) for each in stage.family(pid))


def peak_megabytes(pid):
    """Of the largest helper or sandbox, over its life."""
    statuses = (Path(f"/proc/{each.pid}/status").read_text() for each in stage.family(pid)[1:])
    return max(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) // 1024


async def measure(http, pid, folder, work, is_german, rounds):
    name, script, write, count, times = work
    timings = []
    for _ in range(rounds + 1):  # The first is left out: it loads the libraries, on both sides.
        path = folder / f"{next(stage.numbers)}.{'csv' if write is write_csv else 'xlsx'}"
        write(path, sales(count), is_german, times)
        began, cpu = time.perf_counter(), cpu_seconds(pid)
        events = await stage.finish(http, f"```python{script.format(path=f'/data/{path.name}')}```")
        ours, cpu = time.perf_counter() - began, cpu_seconds(pid) - cpu
        began, their_cpu = time.perf_counter(), time.process_time()
        expected = by_pandas(path, is_german)
        timings.append((ours, cpu, time.perf_counter() - began, time.process_time() - their_cpu))
        assert abs(int(stage.text_of(events, "execution.output")) - expected) <= 1
        path.unlink()
    ours, cpu, theirs, their_cpu = map(statistics.median, zip(*timings[1:], strict=True))
    return [
        f"{name}, as saved in Germany, with a title" if is_german else name,
        f"{ours:.2f} s ({cpu:.2f})",
        f"{theirs:.2f} s ({their_cpu:.2f})",
        f"{theirs / ours:.1f}x",
        f"{peak_megabytes(pid)} MB",
    ]


async def main(rounds):
    with tempfile.TemporaryDirectory() as folder, stage.staged(CODEACT_MOUNT_ROOTS=folder) as site:
        server = site.serve()
        site.apply(CONFIGURATION.format(folder=folder))
        async with stage.session(server.url, site.api_token) as http:
            rows = [
                await measure(http, server.pid, Path(folder), work, is_german, rounds)
                for work in WORK
                for is_german in ((False,) if work[1] is IN_SQL else (False, True))
            ]
    stage.table(["Work", "A whole run (CPU)", "pandas (CPU)", "Ours is", "Largest process"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    asyncio.run(main(parser.parse_args().rounds))
