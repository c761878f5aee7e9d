import builtins
import re
import sys

import pytest
from pydantic_monty import MountDir

from codeact_app.monty import MontyExecuteCodeTool
from codeact_app.monty.compat import language
from codeact_app.monty.prompt.instructions import build_instructions
from tests.monty.compat.like_python import in_sandbox
from tests.monty.plain_monty import failure
from tests.monty.recorder import REPOSITORY

LACKING = {
    "subclass": ["class A(dict): pass", "class A(str): pass"],
    "class body": ["class A:\n    class B: pass", "class A(metaclass=type): pass"],
    "new syntax": ["try: 1\nexcept* ValueError: 2", "type X = int", "t'{1}'"],
    "file mode": ["open('a', 'w+')"],
    "waiting": [
        "class A:\n    def __str__(self): return open('a').read()\nstr(A())",
        "import itertools\nlist(itertools.groupby([1], lambda a: open('a', 'w')))",
    ],
}


def test_the_listed_modules_are_exactly_those_that_import(monty):
    candidates = sys.stdlib_module_names | language.MODULES | {"typing_extensions", "pydantic"}
    assert {name for name in candidates if not failure(monty, f"import {name}")} == language.MONTY_MODULES


def test_the_listed_builtins_are_exactly_those_that_exist(monty):
    names = {name for name in dir(builtins) if name[0] != "_"} - {"None", "True", "False"}
    assert {name for name in names if failure(monty, name) is None} == language.BUILTINS


async def test_every_module_that_the_model_is_told_of_imports():
    assert await in_sandbox("\n".join(f"import {name}" for name in language.MODULES)) == ("", None)


@pytest.mark.parametrize(("gap", "code"), [(gap, code) for gap in language.GAPS for code in LACKING[gap]])
async def test_each_limit_that_the_model_is_told_of_is_real(monty, tmp_path, gap, code):
    with MountDir(host_path=tmp_path, virtual_path="/m") as mount:
        assert language.hint_for(failure(monty, code, mount=mount)) == language.GAPS[gap].hint
    assert (await in_sandbox(code))[1]
    assert language.GAPS[gap].feature in build_instructions([], [], "compact", tools_visible_to_model=False)


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("import pandas as pd", "csv.DictReader"),
        ("import urllib.request", "no network"),
        ("import configparser", "modules that your instructions list"),
        ("from enum import StrEnum\nStrEnum\nmatch 1:\n    case str(): pass", "`isinstance`"),
        ("import zipfile", "Use a tool"),
        ("eval('(print(n) for n in [1])')", "a lazy iterator"),
        ('import re\nexec(\'import re; re.match("a$", "a")\')', "`$` in a pattern"),
        ("try: b'a'.decode()\nexcept ValueError as error: error.reason", "no `.reason`"),
        ("import datetime, zoneinfo\ndatetime.datetime.now().dst()", "`utcoffset()`"),
        ("import tempfile", "`io.StringIO`"),
        ("asyncio.create_task(asyncio.sleep(1)).cancel()", "cannot be cancelled"),
        ("json.dumps(1)", "import json"),
        ("import csv, enum\nclass A(str, enum.Enum): pass\ncsv.writer", "`StrEnum`"),
        ("class A:\n    def __getattr__(self, name): pass", "never calls `__getattr__`"),
        ("class A:\n    def __format__(self, other): pass", "never calls `__format__`"),
        (
            "class A:\n    def __str__(self): return self.text()\n    def text(self): return open('a')",
            "`open` needs",
        ),
        ("import itertools, textwrap\nitertools.groupby([], key=textwrap.dedent)", "`textwrap.dedent` needs"),
        ("import itertools\nitertools.pairwise(path.read_text() for path in [])", "`path.read_text` needs"),
        ("import collections\ncollections.defaultdict(lambda: open('a'))", "`open` needs"),
        ("def f(): pass\nf.__code__", "no `.__code__`"),
        ("pages = range(3)\npages.index(1)", "no `.index`"),
        ("import dataclasses\n[each.index for each in dataclasses.fields(1)]", "no `.index`"),
        ("error = ValueError('a')\nerror.status = 1", "Derive a class"),
        ("import heapq\nheapq.missing", "no attribute 'missing'"),
    ],
)
async def test_what_is_missing_is_refused_before_it_runs_with_what_to_use(code, advice):
    printed, error = await in_sandbox(code)
    assert printed is None
    assert advice in error


@pytest.mark.parametrize(
    "code",
    [
        "import itertools\nopen('a', 'w').write('x')\nlist(itertools.groupby(open('a').read()))",
        "import itertools\nlist(itertools.chain.from_iterable([open(name, 'w').name] for name in 'ab'))",
        "import itertools, os\nlist(itertools.pairwise([os.path.exists(name) for name in 'ab']))",
        "import io, os\nclass A:\n    def __str__(self): return os.path.join(io.StringIO().read())\nstr(A())",
        "class A:\n    def __init__(self): open('a', 'w')\n    def __repr__(self): return 'A'\nrepr(A())",
        "class A:\n    def __init__(a): super().__init__(); object.__setattr__(a, 'a', A.__name__)\nA()",
        "import re\nfound = re.search('(a)', 'a')\nfound.group(1), found.lastindex, range(2).stop",
    ],
)
async def test_what_only_looks_like_a_gap_runs(code):
    assert await in_sandbox(code) == ("", None)


async def test_computed_text_for_eval_is_right_or_raises():
    code = "for text in ['sum(n for n in [1, 2])', '(print(n) for n in [1])']:\n    print(eval(text))"
    printed, error = await in_sandbox(code)
    assert printed == "3\n"
    assert "a lazy iterator" in error


async def test_a_mounted_module_that_would_go_silently_wrong_is_refused(tmp_path):
    (tmp_path / "plain.py").write_text("def total(rows): return sum(row for row in rows)")
    (tmp_path / "lazy.py").write_text("def pending(rows): return (row for row in rows)")
    tool = MontyExecuteCodeTool(workspace_root=tmp_path)
    assert [fault.line for fault in (await tool.check("import plain\nimport lazy")).diagnostics] == [2]


async def test_other_digits_that_nothing_catches_come_with_advice():
    assert "Decimal(text)" in (await in_sandbox("int(chr(0xFF11))"))[1]


@pytest.mark.parametrize("code", ["1 / 0", "{}['a']", "totl", "None[0]", "[].get(1)", "d = {}\nd.name"])
def test_an_ordinary_mistake_is_not_blamed_on_monty(monty, code):
    assert language.hint_for(failure(monty, code)) is None


def test_the_manual_lists_exactly_the_modules():
    lists = re.search(r"(?s)Monty's modules:(.*)Some of these", (REPOSITORY / "docs/python.md").read_text())
    assert set(re.findall("`(.+?)`", lists[1])) == language.MODULES
