import asyncio
import json
from datetime import date
from decimal import Decimal

import pytest

from codeact_app.monty import (
    Allow,
    FileAccess,
    FileChange,
    FileMount,
    Hold,
    HostCall,
    MontyExecuteCodeTool,
    PreviewChange,
    Refuse,
    UnreadablePause,
)
from tests.monty.recorder import Recorder, run_program


async def send(to: str) -> str:
    return f"sent to {to}"


async def look(n: int) -> dict:
    await asyncio.sleep(0.02)
    return {"n": n, "day": date(2030, 1, 2), "price": Decimal("1.10"), "data": b"\xff", "tags": {(1, 2)}}


def holding_sends():
    return Recorder(calls=lambda call: call.tool == "send" and Hold())


def sender(**options):
    return MontyExecuteCodeTool(tools=[send, look], **options)


async def test_gathered_calls_are_held_together_and_decided_one_by_one():
    code = """
async def chain():
    await asyncio.sleep(0.01)
    return await send(to=str((await look(n=7))['n']))
async def careful():
    try:
        return await send(to='b')
    except PermissionError as error:
        return str(error)
print('before')
await asyncio.gather(send(to='a'), careful(), chain())
"""
    first = holding_sends()
    paused = await sender().execute(code, first)
    assert [(call.index, call.arguments["to"]) for call in paused.pause.held] == [
        (1, "a"),
        (2, "b"),
        (4, "7"),
    ]
    assert [call.tool for call, _ in first.finished] == ["look"]

    second = Recorder(
        calls=lambda call: {1: Allow({"to": "edited"}), 2: Refuse("No."), 4: Hold()}[call.index]
    )
    paused = await sender().resume(paused.pause.state, second)
    assert paused.pause.held == (HostCall(4, "send", {"to": "7"}, 4),)

    third = Recorder()
    done = await sender().resume(paused.pause.state, third)
    assert json.loads(done.value) == ["sent to edited", "No.", "sent to 7"]
    assert [call.index for part in (first, second, third) for call in part.started] == [3, 1, 4]
    assert done.text.startswith("before\n")
    assert third.printed == ""


async def test_a_held_write_waits_for_calls_in_flight_and_keeps_their_results_exactly(tmp_path):
    code = """
async def write():
    open('second', 'w').write('x')
open('first', 'w').write('x')
found, sent, _ = await asyncio.gather(look(n=1), send(to='a'), write())
print(found['day'].year, repr(found['price']), found['data'], found['tags'], sent)
"""
    tool = sender(workspace_root=tmp_path)
    first = holding_sends()
    first.judge_file = lambda access: access.path == "/input/second" and Hold()
    paused = await tool.execute(code, first)
    assert paused.pause.held == (
        HostCall(2, "send", {"to": "a"}, 5),
        FileAccess("/input/second", "/input", "write", 0, 3),
    )
    assert (paused.changes, len(first.finished)) == ((FileChange("/input/first"),), 1)
    assert not (tmp_path / "second").exists()

    second = Recorder()
    done = await tool.resume(paused.pause.state, second)
    assert done.text == "2030 Decimal('1.10') b'\\xff' {(1, 2)} sent to a\n"
    assert (done.changes, [call.tool for call in second.started]) == (
        (FileChange("/input/second"),),
        ["send"],
    )


async def test_a_held_import_resumes(tmp_path):
    (tmp_path / "helper.py").write_text("N = 4")
    tool = sender(workspace_root=tmp_path)
    paused = await tool.execute("import helper\nhelper.N", Recorder(files=lambda access: Hold()))
    assert (await tool.resume(paused.pause.state, Recorder())).value == "4"


async def test_held_arguments_keep_their_types():
    def store(record: dict) -> str:
        return repr(record)

    code = """
from dataclasses import dataclass
from decimal import Decimal
@dataclass
class Row:
    price: Decimal
    data: bytes
print(await store(record=Row(Decimal('1.10'), b'a')))
"""
    tool = MontyExecuteCodeTool(tools=store)
    paused = await tool.execute(code, Recorder(calls=lambda call: Hold()))
    assert (await tool.resume(paused.pause.state, Recorder())).text == (await tool.execute(code)).text


def test_a_script_finishes_across_three_processes_with_its_overlay(tmp_path):
    program = """
import asyncio, sys
from pathlib import Path
from codeact_app.monty import Hold, MontyExecuteCodeTool
from tests.monty.recorder import Recorder

folder, allowed = Path(sys.argv[1]), int(sys.argv[2])
CODE = '''
notes = open('/m/notes', 'w')
notes.write('start ')
async def chain():
    notes.write(await send(to='b'))
    notes.write(await send(to='c'))
await asyncio.gather(send(to='a'), chain())
print(open('/m/notes').read())
'''
async def send(to: str) -> str:
    print("sending", to)
    return to

tool = MontyExecuteCodeTool(tools=send, file_mounts=(folder / "m", "/m"))
supervisor = Recorder(calls=lambda call: call.index > allowed and Hold())
saved = folder / "state"
step = tool.resume(saved.read_bytes(), supervisor) if allowed else tool.execute(CODE, supervisor)
outcome = asyncio.run(step)
saved.write_bytes(outcome.pause.state) if outcome.pause else print(outcome.text, end="")
"""
    (tmp_path / "m").mkdir()
    printed = [sorted(run_program(program, tmp_path, allowed).splitlines()) for allowed in (0, 2, 3)]
    assert printed == [[], ["sending a", "sending b"], ["sending c", "start bc"]]
    assert not list((tmp_path / "m").iterdir())


@pytest.mark.parametrize(
    ("limits", "step", "expected"),
    [
        ({"max_host_calls": 5}, "pass", "limit of 5 tool calls"),
        ({"max_suspensions": 12}, "pass", "suspension"),
        ({"max_total_sleep_secs": 0.05}, "await asyncio.sleep(0.02)", "may sleep"),
        ({"max_wall_secs": 1}, "await asyncio.sleep(0.3)", "took more than 1 s"),
        (
            {"max_duration_secs": 0.5},
            "t = time.time()\n    while time.time() < t + 0.25: pass",
            "TimeoutError",
        ),
        ({}, "open('a', 'w').write('x' * 30)", "write limit of 100 bytes"),
    ],
)
async def test_limits_carry_across_pauses(tmp_path, limits, step, expected):
    tool = sender(resource_limits=limits, file_mounts=FileMount(tmp_path, "/m", "read-write", 100))
    code = f"import time\nfor n in range(10):\n    await send(to='a')\n    {step}"
    outcome = await tool.execute(code, holding_sends())
    while outcome.pause:
        held = outcome.pause.held
        outcome = await tool.resume(
            outcome.pause.state, Recorder(lambda call, held=held: call not in held and Hold())
        )
    assert expected in outcome.error.message


async def test_the_output_cap_carries_across_a_pause():
    paused = await sender().execute(
        "print('a' * 5000)\nawait send(to='a')\nprint('b' * 5000)", holding_sends()
    )
    done = await sender().resume(paused.pause.state, Recorder())
    assert done.text == "a" * 5000 + "\n" + "b" * 3191 + "\n[stdout truncated]"


async def test_a_task_that_polls_does_not_keep_a_script_from_pausing():
    code = """
done = []
async def poll():
    while not done:
        await asyncio.sleep(0.2)
    return 'seen'
async def work():
    done.append(await send(to='a'))
(await asyncio.gather(poll(), work()))[0]
"""
    paused = await sender().execute(code, holding_sends())
    assert (await sender().resume(paused.pause.state, Recorder())).value == '"seen"'


async def test_the_model_is_told_of_a_held_call_that_its_script_never_awaited():
    outcome = await sender().execute("send(to='a')\nprint('sent')", holding_sends())
    assert outcome.pause is None
    assert "send (line 1) was not run" in outcome.text


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: b"",
        lambda state: b"[]\n",
        lambda state: state[:-1],
        lambda state: state.replace(b'"format": 1', b'"format": 2'),
        lambda state: state[: state.index(b"\n") + 1] + b"????????" + state[state.index(b"\n") + 9 :],
        lambda state: state[: state.index(b"\n") + 1].ljust(len(state), b"?"),
    ],
)
async def test_a_state_that_cannot_load_is_refused_before_any_effect(damage):
    paused = await sender().execute("await send(to='a')", holding_sends())
    recorder = Recorder()
    with pytest.raises(UnreadablePause):
        await sender().resume(damage(paused.pause.state), recorder)
    assert recorder.reviewed == []


async def test_a_preview_shows_changes_up_to_the_first_other_call_and_makes_none(tmp_path):
    (tmp_path / "old").write_text("old")
    (tmp_path / "gone").write_text("gone")
    code = """import os
open('old', 'a').write('er')
open('big', 'w').write('x' * 5_000_000)
os.remove('gone')
print(open('old').read(), (await look(n=3))['n'])
try:
    await call_tool('se' + 'nd', to='a')
except BaseException:
    print('caught')
"""
    preview = await sender(workspace_root=tmp_path).preview(code, {"look"})
    assert (preview.output, preview.stopped_at) == ("older 3\n", HostCall(2, "send", {"to": "a"}, 7))
    assert preview.calls == [HostCall(1, "look", {"n": 3}, 5)]
    assert preview.changes == [
        PreviewChange("/input/big", None, b"x" * 4 * 1024 * 1024, truncated=True, size_after=5_000_000),
        PreviewChange("/input/gone", b"gone", None, size_before=4),
        PreviewChange("/input/old", b"old", b"older", size_before=3, size_after=5),
    ]
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "old", "gone": "gone"}


async def test_a_preview_that_fails_has_its_error_and_changes(tmp_path):
    preview = await sender(workspace_root=tmp_path).preview("open('a', 'w')\n1 / 0", [])
    assert (preview.error.line, preview.changes) == (2, [PreviewChange("/input/a", None, b"", size_after=0)])


async def test_a_preview_shows_rows_dropped_from_the_end_of_a_long_file_and_a_new_folder(tmp_path):
    rows = [f"{number},some customer,12.50\n" for number in range(18_000)]
    (tmp_path / "a.csv").write_text("".join(rows))
    code = "import os\nrows = open('a.csv').readlines()\nopen('a.csv', 'w').write(''.join(rows[:12_000]))\n"
    file, folder = (await sender(workspace_root=tmp_path).preview(code + "os.mkdir('d')", [])).changes
    assert (file.before.count(b"\n"), file.after.count(b"\n"), file.truncated) == (18_000, 12_000, False)
    assert folder == PreviewChange("/input/d", None, b"", is_folder=True)
