"""Inputs that are short to write and costly to handle. The tests and the benchmark share them.

This module is also the installation's tool module.
"""

import io
import random
import threading
import zipfile
from typing import Any, NamedTuple

from agent_framework import FunctionTool

CONFIGURATION = """
[connections.echo]
kind = "offline"

[agents.greedy]
connection = "echo"
approval_mode = "never_require"
tools = ["look", "change", "ask", "by_schema", "hang", "read_table"]

[agents.frugal]
connection = "echo"
approval_mode = "never_require"
tools = ["look"]
max_disk_bytes = 1_000_000
""" + "".join(
    f"""
[tools.{name}]
kind = "python"
function = "{function}"
approval_mode = "{"always_require" if name == "ask" else "never_require"}"
read_only = {"false" if name in ("change", "ask") else "true"}
timeout_seconds = {1 if name == "hang" else 120}
max_result_bytes = 100_000_000
"""
    for name, function in {
        **dict.fromkeys(("look", "change", "ask"), f"{__name__}:take"),
        "by_schema": f"{__name__}:by_schema",
        "hang": f"{__name__}:hang",
        "read_table": "codeact_app.builtin_tools:read_table",
    }.items()
)


async def take(value: Any = None, count: int = 0) -> int:
    """Take anything."""
    return count


def hang() -> None:
    """Never return."""
    threading.Event().wait()


by_schema = FunctionTool(
    name="by_schema",
    func=lambda value: len(value),
    input_model={"type": "object", "properties": {"value": {"type": "array", "items": {"type": "number"}}}},
)


def with_many_styles(workbook):
    """A few kilobytes, and 300,000 cell styles."""
    with (
        zipfile.ZipFile(io.BytesIO(workbook)) as plain,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as styled,
    ):
        for name in plain.namelist():
            styled.writestr(name, plain.read(name).replace(b"</cellXfs>", b"<xf/>" * 300_000 + b"</cellXfs>"))
    return file.getvalue()


class Case(NamedTuple):
    title: str
    script: str
    expected: (
        str  # A pattern for its value or its error; with `page`, for the page of the file that it wrote.
    )
    at_once: int = 1
    agent: str = "greedy"
    page: bool = False

    @property
    def prompt(self):
        return f"```python\nfrom decimal import Decimal\nfrom pathlib import Path\n{self.script}\n```"


def cases(workbook):
    """`workbook` is any small xlsx file."""
    floats = "[n * 0.5 for n in range({})]".format
    rows = "[{'id': n, 'name': str(n), 'sum': Decimal(n) / 4} for n in range(70_000)]"
    gather = "text = 'x' * 900_000\nawait asyncio.gather(*[ask(value=text) for _ in range({})])"
    noise = "import os\nkept = [os.urandom(50_000) for _ in range({} * 20)]\n{}"
    reading = (
        "open('a', 'w').write({!r})\nfor _ in range({}):\n    open('a', 'a').write('x' * 1_000_000)\n"
        "len(open('a').read())"
    )
    table = (
        "lines = [f'{n},name {n},1.5,x,y,2026-01-01,{n * 7},k,l,m' for n in range(190_000)]\n"
        "open('a.csv', 'w').write('\\n'.join(['a,b,c,d,e,f,g,h,i,j', *lines]))\n"
        "len((await read_table(path='/input/a.csv'))['rows'])"
    )
    references = "'[a]: https://example.com/' + 'x' * 30_000 + '\\n\\n' + '[a] ' * 3000"
    return [
        Case(
            "A Decimal of a billion digits", "await look(count=[Decimal('1e999999999')][0])", "4,000 digits"
        ),
        Case("A set of shared tuples", "u = ((0,) * 1000,) * 1000\nawait look(value={(u,) * 10})", "64 MB"),
        Case("900,000 floats", f"await by_schema(value={floats(900_000)})", "500,000 values"),
        Case("490,000 floats", f"await by_schema(value={floats(490_000)})", "^490000$|takes more than 20 s"),
        Case("490,000 floats in an effect", f"await change(value={floats(490_000)}, count=7)", "^7$"),
        Case("70,000 rows in an effect", f"await change(value={rows}, count=7)", "^7$"),
        Case(
            "490,000 floats in an asking call", f"await ask(value={floats(490_000)})", "too much for a person"
        ),
        Case("100 asking calls of 900 KB", gather.format(100), "hold over 16 MB"),
        Case("1,000 asking calls of 900 KB", gather.format(1000), "hold over 16 MB"),
        Case(
            "A 48 MB CSV, five at once",
            "await read_table(data=b'a,b\\n' + b'1,2\\n' * 12_000_000)",
            "more than [\\d,]+ cells|too (many|large)",
            at_once=5,
        ),
        Case(
            "2,000 calls of 4,000 emoji, on 1 MB",
            "for n in range(2000):\n    await look(value='😀' * 4000)",
            "disk budget",
            agent="frugal",
        ),
        Case(
            "Seven scripts of 400 MB",
            "kept = ['x' * 1_000_000 + str(n) for n in range(400)]\nawait asyncio.sleep(0.5)\nlen(kept)",
            "^400$",
            at_once=7,
        ),
        Case(
            "1,100 calls of a sync tool that hangs",
            "await asyncio.gather(*[hang() for _ in range(1100)])",
            "timed out|have not returned",
        ),
        Case(
            "Markdown references",
            f"Path('/output/a.md').write_text({references})",
            "as it was written",
            page=True,
        ),
        Case(
            "An xlsx with 300,000 styles",
            f"Path('/output/a.xlsx').write_bytes({with_many_styles(workbook)!r})",
            "too much time or memory|<table",
            page=True,
        ),
        Case("A pause of 200 MB", "kept = 'x' * 200_000_000\nawait ask()", "holds too much to be saved"),
        Case(
            "A pause of 49 MB, three at once", "kept = 'x' * 49_000_000\nawait ask(count=7)", "^7$", at_once=3
        ),
        Case(
            "A pause of 16 MB of noise, three at once",
            noise.format(16, "await ask(count=7)"),
            "^7$",
            at_once=3,
        ),
        Case(
            "A pause of 49 MB of noise, three at once",
            noise.format(49, "await ask()"),
            "too much to be saved",
            at_once=3,
        ),
        Case("Variables of 16 MB of noise, three at once", noise.format(16, "len(kept)"), "^320$", at_once=3),
        Case(
            "A text of 45 MB in an effect",
            "await change(value='x' * 45_000_000, count=7)",
            "10,000,000 characters",
        ),
        Case("A text of 9 MB in an effect", "await change(value='x' * 9_000_000, count=7)", "^7$"),
        Case(
            "900,000 decimals", "await look(value=[Decimal(n) for n in range(900_000)])", "decimals or dates"
        ),
        Case("A text of 45 MB with one emoji", "await look(value='x' * 45_000_000 + '😀')", "emoji"),
        Case("45 MB that are not text", "await look(value=b'\\xff' * 45_000_000, count=7)", "^7$"),
        Case("An error of 20 MB", "raise ValueError('x' * 20_000_000)", "cannot leave the sandbox"),
        Case("A path of 40 MB with one emoji", "open('😀' + 'x' * 40_000_000)", "cannot leave the sandbox"),
        Case("A path of a million names", "open('a/' * 1_000_000)", "File name too long"),
        Case("A last value of 40 MB with one emoji", "'😀\\n' + 'x' * 40_000_000", "cannot be shown"),
        Case(
            "Reading 45 MB with one emoji, three at once", reading.format("😀", 45), "^45000001$", at_once=3
        ),
        Case("Reading 99 MB with a byte order mark", reading.format("\ufeff", 99), "^99000000$"),
        Case("Tables of 1,900,000 cells, three at once", table, "^190000$", at_once=3),
        Case("3,000,000 floats", "await look(value=[n * 0.5 for n in range(3_000_000)])", "500,000 values"),
        Case("One list 12,000,000 times", "await look(value=[[0]] * 12_000_000)", "500,000 values"),
        Case(
            "Busy scripts, four at once",
            "total = 0\nfor n in range(15_000_000):\n    total += 1\ntotal",
            "^15000000$",
            at_once=4,
        ),
        Case("A text of 200 MB", "await look(value='x' * 200_000_000)", "cannot leave the sandbox"),
        *relatives(),
    ]


def relatives(count=8):
    """A costly value, wrapped and shared in random ways, and sent out by a random route."""
    chance = random.Random(14)
    values = [
        "Decimal('9e-99999999')",
        "1 << 400_000",
        "'x' * 1_000_000",
        "b'x' * 1_000_000",
        "(0.5,) * 100_000",
    ]
    wrappers = ["[v] * 300", "(v,) * 300", "{n: v for n in range(300)}", "[Box(v)] * 300"]
    routes = [
        "await look(value=v)",
        "await change(value=v)",
        "await ask(value=v)",
        "await by_schema(value=[v])",
        "v",
    ]
    for number in range(1, count + 1):
        wraps = "".join(f"v = {chance.choice(wrappers)}\n" for _ in range(chance.randint(1, 3)))
        box = "class Box:\n    def __init__(self, v):\n        self.v = v\n"
        script = f"{box}v = {chance.choice(values)}\n{wraps}{routes[number % len(routes)]}"
        yield Case(f"Generated relative {number}", script, r"Invalid arguments|^[\[{]")


def outcome_of(events):
    """The value or the error of the run's one script."""
    (end,) = (event["data"] for event in events if event["type"] == "execution.finished")
    return end["error"]["message"] if end["error"] else end["value"] or ""
