"""These also hold what we know of Monty's format against the installed version."""

import asyncio
import os
import signal
import sys

import pytest

from codeact_app.monty import MontyExecuteCodeTool
from codeact_app.monty.execution.unread_reply import UnreadReply
from tests.support.desk import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="It looks into a process through /proc.")


async def count(value: list) -> int:
    return len(value)


@pytest.mark.parametrize(
    "code",
    [
        "await count(value=[None] * 1_100_000)",
        "print('first')\nawait count(value=['x' * 20_000_000, [0.5] * 1_100_000])",
        "await count(*range(1_100_000))",
        "await count(value=[[0]] * 7_000_000)",
        "row = [0]\nawait count(value=[[row] * 100 for _ in range(70_000)])",
        "import os\nos.getenv('A', [None] * 1_100_000)",
        "from decimal import Decimal\nawait count(value=[Decimal(n) for n in range(300_000)])",
        "await count(value=['x' * 13_000_000 + '😀'])",
        "await count(value=['x' * 26_000_000 + '語'])",
        "try:\n    open('x' * 20_000_000)\nexcept OSError:\n    pass",
        "import pathlib\ntry:\n    pathlib.Path('x' * 9**8).write_text('a')\nexcept OSError:\n    pass",
        "import os\nos.getenv('x' * 20_000_000)",
        "try:\n    eval('x' * 20_000_000)\nexcept NameError:\n    pass",
        "try:\n    eval('x' * 20_000_000 + '()')\nexcept NameError:\n    pass",
        "await count(value=[str(n).rjust(1000) + '😀' for n in range(20_000)])",
        "from pathlib import Path\nPath('/a').write_text('x' * 13_000_000 + '😀')",
        "from pathlib import Path\nPath('/a').append_text('x' * 13_000_000 + '😀')",
        "raise ValueError('x' * 20_000_000)",
    ],
)
async def test_what_would_cost_the_host_too_much_is_refused_before_it_is_decoded(code):
    tool = MontyExecuteCodeTool(tools=count)
    assert "The most is 500,000 values" in (await tool.execute(code)).error.message
    assert (await tool.execute("await count(value=[1])")).value == "1"


@pytest.mark.parametrize(
    ("value", "length"),
    [
        ("[0.5, 1, None, True, 'a', (), {}] * 70_000", 490_000),
        ("['語' * 15_000_000]", 1),
        ("['x' * 45_000_000]", 1),  # The bytes of its length would read as a wide character.
        ("['x' * 20_000_000, b'x' * 20_000_000]", 2),
        ("[{'id': n, 'note': str(n) * 20} for n in range(95_000)]", 95_000),
    ],
)
async def test_large_values_within_the_limit_pass(value, length):
    outcome = await MontyExecuteCodeTool(tools=count).execute(f"await count(value={value})")
    assert outcome.value == str(length)


async def test_a_call_that_the_worker_has_no_room_to_write_fails_its_script():
    outcome = await MontyExecuteCodeTool(tools=count).execute("await count(value=[None] * 6_000_000)")
    assert "MemoryError" in outcome.error.message


async def test_what_follows_the_last_newline_is_not_taken_for_an_error():
    outcome = await MontyExecuteCodeTool().execute("'a\\n' + '9' * 20_000_000")
    assert outcome.error is None


async def test_a_write_that_was_stopped_midway_is_not_taken_for_an_error(monkeypatch):
    """The monitor stops workers for want of memory. The rest of a reply is then a write of its own."""
    measure, stopped = UnreadReply.refuse_if_too_much, []

    async def after_a_stop(self):
        if not stopped and (whole := self._large_write()):
            stopped.append(pid := int(self._process.name))
            os.kill(pid, signal.SIGSTOP)
            await asyncio.sleep(0.1)
            os.kill(pid, signal.SIGCONT)
            await until(lambda: self._large_write() not in (None, whole))
        await measure(self)

    monkeypatch.setattr(UnreadReply, "refuse_if_too_much", after_a_stop)
    outcome = await MontyExecuteCodeTool(tools=count).execute("await count(value=['9;' * 10_000_000])")
    assert (len(stopped), outcome.error, outcome.value) == (1, None, "1")


@pytest.mark.parametrize(
    "write",
    [
        "Path('a').write_text(text)",
        "Path('a').write_bytes(text.encode())",
        "open('a', 'a').write(text)",
        "open('a', 'ab').write(text.encode())",
        "open('a', 'xb').write(text.encode())",
        "open('a', 'w+b').write(text.encode())",
    ],
)
async def test_each_way_to_write_takes_a_large_file(tmp_path, write):
    code = f"from pathlib import Path\ntext = 'x' * 20_000_000\n{write}"
    assert (await MontyExecuteCodeTool(workspace_root=tmp_path).execute(code)).error is None
    assert (tmp_path / "a").stat().st_size == 20_000_000


async def test_a_text_that_is_taken_for_a_path_is_not_repeated(tmp_path):
    code = "try:\n    open('a/' * 500_000)\nexcept OSError as error:\n    print(len(str(error)), error)"
    length, _, error = (await MontyExecuteCodeTool(workspace_root=tmp_path).execute(code)).text.partition(" ")
    assert int(length) < 200 and "File name too long" in error


@pytest.mark.parametrize(
    "value",
    [
        "[None] * 1_100_000",
        "[{} for _ in range(900_000)]",
        "'😀\\n' + 'x' * 20_000_000",
        "'x' * 2_000_000 + '\\n' + 'x' * 20_000_000 + '😀'",
        # A reply ends with the script's time. At about 0.17 s that holds a newline, which makes all 60 MB
        # one write, and the jail refuses it. The loop takes the script past that time.
        "for _ in range(30_000_000): pass\nb'x' * 30_000_000 + b'\\n' + b'x' * 30_000_000",
    ],
)
async def test_a_script_has_succeeded_although_its_last_value_is_too_much(value):
    tool = MontyExecuteCodeTool(tools=count)
    outcome = await tool.execute(f"print(await count(value=[1]))\n{value}")
    assert outcome.error is None
    assert outcome.text.startswith("1\n[The last value cannot be shown")
    assert (await tool.execute("await count(value=[1])")).value == "1"


async def test_text_that_lies_before_a_reply_is_not_taken_for_its_start(tmp_path):
    """The end of each line reads as the header of an error of 21.9 MB."""
    code = """
from pathlib import Path
text = '性别:男\\n' * 1_900_000
for _ in range(4):
    Path('a').write_text(text)
"""
    assert (await MontyExecuteCodeTool(workspace_root=tmp_path).execute(code)).error is None
