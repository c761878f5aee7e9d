import ast
import inspect
import re

import pytest

from codeact_app.monty.execution import limits
from tests.monty.recorder import REPOSITORY, ScriptedClient

MANUAL = (REPOSITORY / "docs/provider.md").read_text(encoding="utf-8")


@pytest.mark.filterwarnings("ignore:.*FIDES.*")
async def test_the_examples_run_in_order(tmp_path):
    names = {"client": ScriptedClient("4 * await price(item='tea')"), "folder": tmp_path}
    for example in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL):
        running = eval(compile(example, "provider.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        if inspect.iscoroutine(running):
            await running
    assert names["answer"].text == "10.0"
    assert (tmp_path / "bill.txt").read_text() == "10.00 EUR"


def test_every_limit_is_documented():
    assert [name for name in limits.DEFAULTS if f"`{name}`" not in MANUAL] == []
