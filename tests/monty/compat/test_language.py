import builtins
import importlib
import sys

import pytest
from pydantic_monty import MountDir

from codeact_app.monty.compat import language
from codeact_app.monty.prompt.instructions import build_instructions
from tests.monty.plain_monty import failure

# For each gap: code that fails, and code that follows the advice.
EXAMPLES = {
    "yield": ("def f():\n    yield 1", "def f():\n    return [1]"),
    "del": ("d = {1: 2}\ndel d[1]", "d = {1: 2}\nd.pop(1)"),
    "async blocks": ("async def f(x):\n    async with x: pass", "for n in [0]:\n    await asyncio.sleep(n)"),
    "except*": ("try: 1\nexcept* ValueError: 2", "try: 1\nexcept ValueError: 2"),
    "type alias": ("type X = int", "X = int"),
    "t-string": ("t'{1}'", "f'{1}'"),
    "method decorator": ("class A:\n    @property\n    def x(self): pass", "class A:\n    def x(self): pass"),
    "class body": ("class A:\n    class B: pass", "class B: pass\nclass A:\n    b = B"),
    "subclass": ("class E(Exception): pass", "try: raise RuntimeError('x')\nexcept RuntimeError: pass"),
    "super": (
        "class A:\n    def f(self): pass\nclass B(A):\n    def f(self): super().f()\nB().f()",
        "class A:\n    def f(self): pass\nclass B(A):\n    def f(self): A.f(self)\nB().f()",
    ),
    "operator method": (
        "class A:\n    def __len__(self): return 1\nlen(A())",
        "class A:\n    def size(self): return 1\nA().size()",
    ),
    "next": ("next(x for x in [1])", "next(iter(x for x in []), None)"),
    "method value": ("d = {1: 2}\nmax(d, key=d.get)", "d = {1: 2}\nmax(d, key=lambda k: d[k])"),
    "print file": ("print(1, file=open('/m/a', 'w'))", "open('/m/a', 'w').write('1')"),
    "gather keywords": (
        "await asyncio.gather(return_exceptions=True)",
        "async def f():\n    try: 1 / 0\n    except Exception as e: return e\nawait asyncio.gather(f(), f())",
    ),
    "file mode": ("open('/m/a', 'x')", "open('/m/a', 'a')"),
    "encoding": ("'é'.encode('cp1252')", "'é'.encode('utf-8')"),
    "text options": ("Path('/m/a').write_text('é', encoding='utf-8')", "Path('/m/a').write_text('é')"),
    "replacement": ("re.sub('a', lambda m: 'b', 'a')", "[m.span() for m in re.finditer('a', 'a')]"),
    "exception arguments": ("ValueError('bad', 1)", "ValueError(f'bad {1}')"),
    "class attribute": ("KeyError('a').__class__", "type(KeyError('a'))"),
    "date method": (
        "datetime.utcnow()",
        "datetime.now(timezone.utc)\nassert datetime(2021, 1, 3).strftime('%G-%V') == '2020-53'",
    ),
    "environment": ("os.getenv('HOME')", "os.getcwd()"),
    "path method": ("Path('/m/a').relative_to('/m')", "os.path.relpath(Path('/m/a').parent, '/m')"),
    "translate": ("'a'.translate({})", "'a'.replace('a', 'b')"),
}
IMPORTS = "import asyncio, os, re\nfrom datetime import datetime, timezone\nfrom pathlib import Path\n"


def test_the_listed_modules_are_exactly_those_that_import(monty):
    candidates = (
        sys.stdlib_module_names | language.MODULES | {"collections.abc", "typing_extensions", "pydantic"}
    )
    assert {name for name in candidates if failure(monty, f"import {name}") is None} == language.MODULES


def test_the_listed_builtins_are_exactly_those_that_exist(monty):
    names = {name for name in dir(builtins) if name[0] != "_"} - {"None", "True", "False"}
    assert {name for name in names if failure(monty, name) is None} == language.BUILTINS


@pytest.mark.parametrize("module", language.PARTIAL_MODULES)
def test_a_partial_module_has_exactly_the_listed_names(monty, module):
    names = importlib.import_module(module).__all__
    present = {name for name in names if failure(monty, f"from {module} import {name}") is None}
    assert present == language.PARTIAL_MODULES[module]


@pytest.mark.parametrize("gap", language.GAPS)
def test_each_gap_is_real_and_its_hint_works(monty, tmp_path, gap):
    lacking, instead = (IMPORTS + code for code in EXAMPLES[gap])
    with MountDir(host_path=tmp_path, virtual_path="/m") as mount:
        assert language.hint_for(failure(monty, lacking, mount=mount), lacking) == language.GAPS[gap].hint
        assert failure(monty, instead, mount=mount) is None


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("import pandas as pd", "csv.DictReader"),
        ("import urllib.request", "no network"),
        ("import zipfile", "only these modules: asyncio"),
        ("from collections.abc import Mapping", "from `typing`"),
        ("from collections import OrderedDict", "plain `dict`"),
        ("import datetime\ndatetime.UTC", "timezone.utc"),
        ("json.dumps(1)", "import json"),
        ("list(map(str.strip, ['a']))", "lambda"),
        ("raise IOError()", "OSError"),
    ],
)
def test_a_missing_name_comes_with_what_to_use(monty, code, advice):
    assert advice in language.hint_for(failure(monty, code), code)


@pytest.mark.parametrize("code", ["1 / 0", "{}['a']", "totl", "None[0]", "[].get(1)", "d = {}\nd.name"])
def test_an_ordinary_mistake_is_not_blamed_on_monty(monty, code):
    assert language.hint_for(failure(monty, code), code) is None


def test_the_instructions_state_every_module_and_gap():
    text = build_instructions([], [], "compact", tools_visible_to_model=False)
    assert ", ".join(sorted(language.MODULES)) in text
    assert all(gap.feature in text for gap in language.GAPS.values())
