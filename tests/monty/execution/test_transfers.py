import asyncio
import gc
import sys
import threading
import tracemalloc

import pytest

from codeact_app.monty import FileMount, Hold, MontyExecuteCodeTool, Supervisor
from codeact_app.monty.execution import large_replies, transfers
from codeact_app.monty.fs.overlay import Overlay
from codeact_app.monty.isolation import helpers
from tests.monty.isolation.chores import long_text
from tests.monty.recorder import Recorder

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux says how large a worker is.")
LARGE_CALL = "print('sending')\nawait take(data=b'x' * 20_000_000)"


class Scripts(Supervisor):
    """Its tool keeps each large call until `let_go` is set."""

    def __init__(self):
        self.arrivals, self.let_go = asyncio.Queue(), asyncio.Event()
        self.waiting, self.printing = asyncio.Event(), asyncio.Event()
        self.tool = MontyExecuteCodeTool(tools=[self.take])

    async def take(self, data: bytes) -> int:
        if len(data) > 1:
            self.arrivals.put_nowait(len(data))
            await self.let_go.wait()
        return len(data)

    def waiting_for_memory(self, waiting):
        (self.waiting.set if waiting else self.waiting.clear)()

    def output(self, text):
        self.printing.set()

    def start(self, code):
        return asyncio.create_task(self.tool.execute(code, self))


@pytest.fixture
async def scripts(monkeypatch):
    monkeypatch.setattr(transfers, "LONGEST_TURN_SECS", 3600)
    return Scripts()


async def one_behind_another(scripts):
    first = scripts.start(LARGE_CALL)
    await scripts.arrivals.get()
    second = scripts.start(LARGE_CALL)
    await asyncio.wait_for(scripts.waiting.wait(), 30)
    assert scripts.arrivals.empty()
    return first, second


async def test_large_calls_take_turns_and_small_scripts_go_past(scripts):
    both = await one_behind_another(scripts)
    assert (await scripts.start("await take(data=b'x')")).value == "1"
    scripts.let_go.set()
    assert [outcome.value for outcome in await asyncio.gather(*both)] == ["20000000"] * 2
    assert not scripts.waiting.is_set()


@pytest.mark.parametrize("cancelled", [0, 1])
async def test_a_cancelled_script_gives_up_its_turn_or_its_place(scripts, cancelled):
    both = await one_behind_another(scripts)
    both[cancelled].cancel()
    await asyncio.wait([both[cancelled]])
    scripts.let_go.set()
    outcomes = await asyncio.gather(both[1 - cancelled], scripts.start(LARGE_CALL))
    assert [outcome.value for outcome in outcomes] == ["20000000"] * 2


async def test_a_slow_tool_does_not_keep_the_turn(scripts, monkeypatch):
    monkeypatch.setattr(transfers, "LONGEST_TURN_SECS", 0.05)
    both = [scripts.start(LARGE_CALL) for _ in range(2)]
    assert [await scripts.arrivals.get() for _ in both] == [20_000_000] * 2
    scripts.let_go.set()
    await asyncio.gather(*both)


async def test_a_large_script_that_only_prints_does_not_keep_the_turn(scripts):
    busy = scripts.start("kept = 'x' * 40_000_000\nwhile True:\n    print(sum(range(100_000)))")
    await scripts.printing.wait()
    scripts.let_go.set()
    assert (await scripts.start(LARGE_CALL)).value == "20000000"
    assert not busy.done()
    busy.cancel()
    await asyncio.wait([busy])


async def test_a_large_pause_is_loaded_in_its_turn(scripts):
    code = "kept = 'x' * 20_000_000\nawait take(data=b'x') + len(kept)"
    paused = await scripts.tool.execute(code, Recorder(calls=lambda call: Hold()))
    first = scripts.start(LARGE_CALL)
    await scripts.arrivals.get()
    resumed = asyncio.create_task(scripts.tool.resume(paused.pause.state, scripts))
    await asyncio.wait_for(scripts.waiting.wait(), 30)
    scripts.let_go.set()
    assert [outcome.value for outcome in await asyncio.gather(first, resumed)] == ["20000000", "20000001"]


async def test_a_very_large_scripts_output_arrives_whole_in_order_and_on_the_loop(scripts):
    threads = set()
    scripts.output = lambda text: threads.add(threading.current_thread())
    code = """
kept = 'x' * 100_000_000
for n in range(20):
    print(n, sum(range(300_000)) > 0)
    await take(data=b'x')
print('end')
"""
    outcome = await scripts.start(code)
    assert outcome.text.splitlines() == [*(f"{n} True" for n in range(20)), "end"]
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize(
    "code",
    [
        "len(open('a').read())",
        "len(open('a', 'rb').read())",
        "min(map(len, await asyncio.gather(long_text(size=5_000_000), long_text(size=5_000_000))))",
    ],
)
async def test_a_large_file_or_result_enters_a_script_in_its_turn(scripts, tmp_path, code):
    (tmp_path / "a").write_text("x" * 5_000_000)
    first = scripts.start(LARGE_CALL)
    await scripts.arrivals.get()
    reading = asyncio.create_task(
        MontyExecuteCodeTool(tools=long_text, workspace_root=tmp_path).execute(code, scripts)
    )
    await asyncio.wait_for(scripts.waiting.wait(), 30)
    scripts.let_go.set()
    assert [outcome.value for outcome in await asyncio.gather(first, reading)] == ["20000000", "5000000"]


@pytest.mark.parametrize(("mode", "opening"), [("read-only", "r"), ("overlay", "r"), ("overlay", "rb")])
async def test_the_host_keeps_no_copy_of_a_file_while_monty_sends_it(tmp_path, monkeypatch, mode, opening):
    (tmp_path / "a").write_text("x" * 20_000_000, "utf-8-sig")
    tool = MontyExecuteCodeTool(file_mounts=FileMount(tmp_path, "/data", mode))
    await tool.execute("1")
    held, step = [], large_replies.step
    monkeypatch.setattr(
        large_replies, "step", lambda steps: held.append(tracemalloc.get_traced_memory()[0]) or step(steps)
    )
    tracemalloc.start()
    try:
        outcome = await tool.execute(f"len(open('a', {opening!r}).read()) >= 20_000_000")
    finally:
        tracemalloc.stop()
    assert outcome.value.lower() == "true"
    assert max(held) < 10_000_000


async def test_a_script_that_has_ended_is_given_no_turn(scripts):
    await scripts.tool.execute("1")
    await helpers.run(long_text, 5_000_000)  # In the task that ran the script.
    scripts.let_go.set()
    assert (await asyncio.wait_for(scripts.start(LARGE_CALL), 10)).value == "20000000"


async def test_an_ended_script_lets_go_of_its_files_without_a_garbage_collection(tmp_path):
    tool = MontyExecuteCodeTool(file_mounts=FileMount(tmp_path, "/data", "overlay"))
    gc.disable()
    try:
        assert (await tool.execute("open('a', 'w').write('x')")).error is None
        assert not [each for each in gc.get_objects() if type(each) is Overlay and each.root == tmp_path]
    finally:
        gc.enable()
