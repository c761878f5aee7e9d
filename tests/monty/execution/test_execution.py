import asyncio
import json
import threading
from datetime import date
from decimal import Decimal

import pytest
from agent_framework import tool as as_tool

from codeact_app.monty import Allow, HostCall, MontyExecuteCodeTool, Refuse, Supervisor, ToolError
from tests.monty.recorder import Recorder, attached, invoke, texts


async def add(a: int, b: int) -> int:
    return a + b


def leak() -> str:
    raise ValueError("password=hunter2")


async def test_the_result_is_printed_text_then_the_last_value_then_files(tmp_path):
    tool = MontyExecuteCodeTool(tools=add, workspace_root=tmp_path)
    contents = await invoke(tool, "print('hi')\nopen('a.txt', 'w').write('x')\n{'n': await add(a=1, b=2)}")
    assert [content.type for content in contents] == ["text", "text", "data"]
    assert contents[0].text == "hi\n"
    assert json.loads(contents[1].text) == {"n": 3}
    assert attached(contents) == ["/input/a.txt"]


async def test_success_with_no_output_says_so():
    assert "success" in texts(await invoke(MontyExecuteCodeTool(), "x = 1"))[0]


@pytest.mark.parametrize(("length", "cut"), [(8191, False), (8192, True)])
async def test_printed_text_is_capped_for_the_model_but_not_for_the_supervisor(length, cut):
    recorder = Recorder()
    outcome = await MontyExecuteCodeTool().execute(f"print('é' * {length})", recorder)
    assert outcome.text == ("é" * length + "\n")[:8192] + ("\n[stdout truncated]" if cut else "")
    assert len(recorder.printed) == length + 1


async def test_a_failure_gives_the_output_the_line_and_the_files_so_far(tmp_path):
    code = "print('é')\nopen('a', 'w').write('x')\nawait asyncio.sleep(0)\ndef f(n):\n    return 1 / n\nf(0)"
    contents = await invoke(MontyExecuteCodeTool(workspace_root=tmp_path), code)
    assert texts(contents) == ["é\n", "Error on line 5: ZeroDivisionError: division by zero"]
    assert attached(contents) == ["/input/a"]


async def test_a_missing_feature_comes_with_what_to_use_instead():
    outcome = await MontyExecuteCodeTool().execute("x = 1\nimport pandas")
    assert outcome.error.line == 2
    assert "csv" in outcome.error.message


async def test_a_script_that_fails_the_check_has_no_effect(tmp_path):
    tool = MontyExecuteCodeTool(tools=add, workspace_root=tmp_path)
    [text] = texts(await invoke(tool, "open('a', 'w').write('x')\nawait add(a=1, c=2)"))
    assert "line 2" in text.lower()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "code",
    [
        "x = []\nx.append(x)\nx",
        "x = []\nfor i in range(5000):\n    x = [x]\nx",
        "x = [1]\nfor i in range(60):\n    x = [x, x]\nx",
        "{(1, 2): print, 3: range(3), b'k': {1.5, float('nan')}}",
        "'x' * 5_000_000",
        "10 ** 5000",
    ],
)
async def test_any_last_value_is_rendered_within_a_cap(code):
    outcome = await MontyExecuteCodeTool().execute(code)
    assert outcome.error is None
    assert 0 < len(outcome.value) < 40_000


async def test_values_cross_in_both_directions_as_declared():
    def later(day: date, amount: Decimal, data: bytes) -> dict:
        return {"day": day.replace(year=2031), "amount": amount * 2, "data": data + b"\xff"}

    code = "r = await later(day='2030-01-02', amount='1.10', data=b'a')\n"
    code += "print(r['day'].year, r['amount'], r['data'])"
    assert (await MontyExecuteCodeTool(tools=later).execute(code)).text == "2031 2.20 b'a\\xff'\n"


async def test_tools_are_reached_by_name_by_alias_and_through_call_tool():
    tool = MontyExecuteCodeTool(tools=[add, as_tool(add, name="my-add")])
    code = "f = add\n[await f(a=1, b=1), await call_tool('my-add', a=1, b=2), await eval('add')(a=2, b=2)]"
    assert json.loads((await tool.execute(code)).value) == [2, 3, 4]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("await add(1, 2)", "keyword arguments only"),
        ("await add(a='x', b=2)", "Invalid arguments for add"),
        ("await call_tool('sub')", "no tool named 'sub'"),
        ("await call_tool([])", "name as text"),
        ("await sub()", "NameError"),
    ],
)
async def test_a_bad_call_is_an_error_that_reaches_no_supervisor(code, expected):
    recorder = Recorder()
    outcome = await MontyExecuteCodeTool(tools=add).execute(code, recorder)
    assert expected in outcome.error.message
    assert (outcome.error.line, recorder.reviewed) == (1, [])


async def test_a_host_error_names_the_tool_and_only_the_host_sees_its_text(caplog):
    recorder = Recorder()
    outcome = await MontyExecuteCodeTool(tools=leak).execute("x = 1\nawait leak()", recorder)
    assert outcome.text == "Error on line 2: RuntimeError: Tool leak failed."
    assert "hunter2" in str(recorder.finished[0][1].exception)
    assert "hunter2" in caplog.text
    detailed = MontyExecuteCodeTool(tools=leak, include_detailed_errors=True)
    assert "hunter2" in (await detailed.execute("await leak()")).text


async def test_a_failure_inside_a_gather_has_a_line():
    tool = MontyExecuteCodeTool(tools=[leak, add])
    outcome = await tool.execute("x = 1\nawait asyncio.gather(add(a=1, b=1), leak())")
    assert outcome.error.line == 2


async def test_a_tool_error_speaks_to_the_script():
    def find() -> None:
        raise ToolError("No such customer.")

    code = "try:\n    await find()\nexcept Exception as error:\n    print(error)"
    assert "No such customer." in (await MontyExecuteCodeTool(tools=find).execute(code)).text


@pytest.mark.parametrize("error", [SystemExit, asyncio.CancelledError, TimeoutError])
async def test_no_exception_of_a_tool_escapes_the_execution(error):
    async def odd() -> None:
        raise error

    assert "Tool odd" in (await MontyExecuteCodeTool(tools=odd).execute("await odd()")).error.message


async def test_a_result_that_cannot_cross_is_not_reported_as_a_call_that_failed():
    def lock():
        return threading.Lock()

    assert "Tool lock ran, but" in (await MontyExecuteCodeTool(tools=lock).execute("await lock()")).text


async def test_invocation_limits_keep_counting_across_executions():
    tool = MontyExecuteCodeTool(tools=as_tool(add, max_invocations=1))
    assert (await tool.execute("await add(a=1, b=1)")).value == "2"
    assert "invocation limit" in (await tool.create_run_tool().execute("await add(a=1, b=1)")).text


async def test_gathered_calls_settle_independently():
    chain_done = asyncio.Event()

    async def slow() -> str:
        await chain_done.wait()
        return "slow"

    async def release() -> None:
        chain_done.set()

    code = """
async def chain():
    n = await add(a=await add(a=1, b=1), b=1)
    await asyncio.sleep(0.01)
    await release()
    return n
await asyncio.gather(slow(), chain())
"""
    outcome = await MontyExecuteCodeTool(tools=[add, slow, release]).execute(code)
    assert json.loads(outcome.value) == ["slow", 3]


async def test_a_slow_call_does_not_hold_up_a_task_that_is_asleep():
    woken = asyncio.Event()

    async def slow() -> str:
        await woken.wait()
        return "slow"

    async def release() -> None:
        woken.set()

    code = """
async def sleeper():
    await asyncio.sleep(0.05)
    await release()
async def caller():
    return await slow()
await asyncio.gather(sleeper(), caller())
"""
    tool = MontyExecuteCodeTool(tools=[slow, release], resource_limits={"max_wall_secs": 20})
    assert json.loads((await tool.execute(code)).value) == [None, "slow"]


async def test_thousands_of_calls_work_in_turn_and_at_once():
    code = """
total = 0
for i in range(1500):
    total = await add(a=total, b=1)
total + sum(await asyncio.gather(*[add(a=0, b=1) for i in range(1500)]))
"""
    assert (await MontyExecuteCodeTool(tools=add).execute(code)).value == "3000"


async def test_a_supervisor_sees_each_call_and_can_edit_or_refuse_it():
    verdicts = {1: Allow({"a": 10, "b": "20"}), 2: Refuse("Not today."), 3: Allow({"a": "x"})}
    recorder = Recorder(calls=lambda call: verdicts[call.index])
    code = """print('é', await add(a=1, b='2'))
try:
    await add(a=3, b=4)
except PermissionError as error:
    print(error)
await add(a=5, b=6)"""
    outcome = await MontyExecuteCodeTool(tools=add).execute(code, recorder)
    assert recorder.printed == "é 30\nNot today.\n"
    assert "Invalid arguments" in outcome.error.message
    assert recorder.reviewed[:2] == [
        HostCall(1, "add", {"a": 1, "b": 2}, 1),
        HostCall(2, "add", {"a": 3, "b": 4}, 3),
    ]
    assert recorder.started == [HostCall(1, "add", {"a": 10, "b": 20}, 1)]
    assert [result.value for _, result in recorder.finished] == [30]


@pytest.mark.parametrize("method", ["output", "review_call", "call_started", "call_finished", "review_file"])
async def test_a_supervisors_exception_stops_the_script_and_reaches_the_caller(method, tmp_path):
    raised = TimeoutError("the supervisor's own")

    def fail(*_):
        raise raised

    supervisor = Supervisor()
    setattr(supervisor, method, fail)
    code = "try:\n    await add(a=1, b=1)\n    open('a', 'w')\n    print(1)\n"
    code += "except Exception:\n    pass\nwhile True: pass"
    tool = MontyExecuteCodeTool(
        tools=add, workspace_root=tmp_path, resource_limits={"max_duration_secs": 600}
    )
    with pytest.raises(TimeoutError) as caught:
        await tool.execute(code, supervisor)
    assert caught.value is raised


async def test_a_call_that_is_not_awaited_finishes_and_its_failure_is_told():
    recorder = Recorder()
    outcome = await MontyExecuteCodeTool(tools=[add, leak]).execute("add(a=1, b=1)\nleak()\nNone", recorder)
    assert len(recorder.finished) == 2
    assert "leak (line 2) raised RuntimeError" in outcome.text


@pytest.mark.parametrize(
    "code",
    ["import subprocess", "import socket", "import os\nos.environ['PATH']", "open('/etc/hostname').read()"],
)
async def test_the_host_is_out_of_reach(code):
    assert (await MontyExecuteCodeTool().execute(code)).error
