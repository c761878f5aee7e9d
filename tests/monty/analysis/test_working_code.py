"""Scripts that a type checker would question. Each passes the check, and then really runs."""

import pytest

from codeact_app.monty import FileMount, MontyExecuteCodeTool
from tests.monty.sample_tools import TOOLS

SOURCE = r"""
best = None
for user in await users():
    if best is None or user["id"] > best["id"]:
        best = user
await find(id=best["id"])
---
import re
await find(id=int(re.search(r"\d+", "user 12").group()))
---
ids = list(map(int, filter(None, ["1", "", "2"])))
print(format(ids[0], "03d"), hasattr(ids, "x"), getattr(ids, "x", None))
await asyncio.gather(*[find(id=n) for n in ids])
---
import csv, statistics
from collections import Counter, defaultdict
with open("/data/sales.csv", newline="", encoding="utf-8") as file:
    rows = list(csv.DictReader(file))
by_region = defaultdict(list)
for row in rows:
    row["amount"] = float(row["amount"])
    by_region[row["region"]].append(row["amount"])
    await add(a=row["amount"])
means = {region: statistics.mean(amounts) for region, amounts in by_region.items()}
top = max(means, key=lambda region: means[region])
print(f"{top}: {means[top]:,.2f}", Counter(r["region"] for r in rows).most_common(1))
---
state = {"best": None, "count": 0}
state["best"] = 3
await find(id=state["best"])
---
def enrich(record):
    record["id"] = 7
record = {"name": "x"}
enrich(record)
await find(id=record["id"])
---
record = {"name": "x"}
record.update(id=7)
await find(id=record["id"])
---
cells = ["a"]
cells += [1]
await find(id=cells[1])
---
chosen = None
def choose():
    global chosen
    chosen = 2
choose()
await find(id=chosen)
---
value = "12"
value = int(value)
await find(id=value)
await find(id=value / 2)
await find(id=2.0)
---
user = await find(id=1)
await save(user=user, state="in progress", tags=("a", "b"))
state = " DONE ".strip().lower()
await save(user={**user, "name": "other"}, state=state, tags=None)
---
draft = {"id": 1, "name": "a", "joined": "2024-01-02"}
await save(user=draft, tags=sorted({"b", "a"}))
arguments = {"user": draft}
await save(**arguments)
---
from datetime import date, timedelta
from decimal import Decimal
await total(amounts=[Decimal("1.10"), 2, "3.5", 0.25], day=date(2024, 1, 1) + timedelta(days=1))
await add(a=await total(amounts=[1], day="2024-01-02"))
---
from dataclasses import dataclass
from datetime import date
@dataclass
class Person:
    id: int
    name: str
    joined: date
await save(user=Person(1, "a", date(2024, 1, 2)))
---
async def lookup(id: str) -> str:
    return await find(id=id)
await lookup(3)
---
import json
async def lookup(id: str):
    return await find(id=id)
await lookup(json.loads("3"))
---
from __future__ import annotations
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    import pandas
def size(frame: pandas.DataFrame | Missing) -> Whatever:
    return len(frame)
count: Count = size([1])
---
try:
    import numpy
except ImportError:
    numpy = None
try:
    unicode
except NameError:
    unicode = str
---
import sys
rows = await users()
if not rows:
    sys.exit(1)
try:
    print(len(rows), file=sys.stderr)
except IOError:
    raise ConnectionError("down")
---
def add(x, y):
    return x + y
total = add(1, 2)
users = [find for find in range(total)]
---
async def apply(find):
    return await find(a=1)
await apply(add)
---
for name in ["add"]:
    await call_tool(name, a=1)
---
row = {"name": "a", "width": 6}
print(f"{row["name"]!r:>{row["width"]}} {", ".join(f"{key}" for key in row)} {"\n".join(row)}")
await add(a=row["width"])
---
try:
    text = open("/data/sales.csv", encoding="UTF8", errors=None).read()
except UnicodeDecodeError:
    text = open("/data/sales.csv", encoding="latin-1").read()
---
from math import *
exec("made = 2")
await add(a=floor(pi) + made)
---
import os, helpers
from pathlib import Path
names = [name for _, _, files in os.walk("/data") for name in files]
Path("/data/fresh.py").write_text("RATE = 3")
import fresh
await add(a=helpers.RATE * fresh.RATE, b=len(names))
---
match {"kind": "sum", "items": [1, 2], "more": 3}:
    case {"kind": "sum", "items": [first, *rest], **others}:
        await add(a=first, b=len(rest) + len(others))
if (count := len(await users())) > 1:
    print([last := n for n in range(count)], last)
---
class Base:
    rate = 2
    def __init__(self):
        self.value = None
class Tally(Base):
    def get(self, key):
        return self.rate * key
tally = Tally()
tally.value = max([1, 2], key=tally.get)
await add(a=tally.value)
---
import asyncio
async def main():
    first, second = await asyncio.gather(add(a=1), call_tool("find", id=2))
    return await add(a=first, b=second["id"])
if __name__ == "__main__":
    asyncio.run(main())
---
def first[T](items: list[T]) -> T:
    return items[0]
await add(a=first([1]))
---
import itertools
print(list(itertools.chain.from_iterable([[1], [2]])))
---
import json
data = json.loads('{"ids": [1]}')
json = data["ids"]
json.append(2)
time = (await users())[0]["joined"]
print(time.year)
---
import os
from datetime import datetime
from time import time
print(datetime.now().year, time(), os.path.splitext("a.b"), datetime.strptime("2024", "%Y").date())
"""
SCRIPTS = SOURCE.split("\n---\n")


@pytest.mark.parametrize("code", SCRIPTS, ids=range(len(SCRIPTS)))
async def test_working_code_is_not_rejected(tmp_path, code):
    (tmp_path / "sales.csv").write_text("region,amount\nnorth,1.5\nsouth,2\nnorth,4\n")
    (tmp_path / "helpers.py").write_text("RATE = 2")
    tool = MontyExecuteCodeTool(tools=TOOLS, file_mounts=FileMount(tmp_path, "/data"))
    assert (await tool.execute(code)).error is None
    assert (await tool.check(code)).text == ""
