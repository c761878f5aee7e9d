import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from codeact_app.actions import runs
from codeact_app.errors import Invalid
from codeact_app.runtime.database import db
from tests.support.desk import is_idle, pending, printed, told, until

pytestmark = pytest.mark.slow

THREE_SENDS = "print(await asyncio.gather(send(to='a'), send(to='b'), send(to='c')))"


async def test_a_call_pauses_with_its_real_arguments_and_earlier_calls_are_not_repeated(desk):
    run = await desk.run("await note(text='before')\nprint(await send(to=await lookup(key='ops')))")
    (call,) = pending(run)
    assert (call.kind, call.subject.tool, call.subject.arguments["to"]) == ("call", "send", "OPS")
    await until(is_idle)

    await desk.approve(run)
    assert desk.calls == [("note", "before"), ("lookup", "ops"), ("send", "OPS")]
    assert (run.status, printed(run)) == ("completed", "sent 1 to OPS\n")


async def test_a_rejected_call_raises_a_catchable_error_with_the_reason(desk):
    run = await desk.run("try:\n    await send(to='a')\nexcept PermissionError as error:\n    print(error)")
    await desk.reject(run, "Not that address")
    assert "Not that address" in printed(run)
    assert desk.calls == []


async def test_edited_arguments_are_validated_used_and_reported(desk):
    run = await desk.run("print(await send(to='a'))")
    with pytest.raises(Invalid):
        await desk.approve(run, arguments={"to": "b", "copies": "many"})
    await desk.approve(run, arguments={"to": "b", "copies": 2})
    assert printed(run) == "sent 2 to b\n"
    assert "send(to='b', copies=2)" in told(run)[0]


async def test_an_agent_that_runs_code_unasked_still_asks_at_a_marked_call(desk):
    desk.configure(approval_mode="never_require")
    run = await desk.propose("await note(text='a')\nawait send(to='b')")
    assert ([each.kind for each in pending(run)], desk.calls) == (["call"], [("note", "a")])


async def test_overlay_writes_carry_across_a_pause_and_never_reach_the_host(desk):
    folder = desk.mount("scratch", "overlay")
    run = await desk.run(
        "from pathlib import Path\nPath('/scratch/a').write_text('kept')\n"
        "await send(to='a')\nprint(Path('/scratch/a').read_text())"
    )
    assert (printed(await desk.approve(run)), list(folder.iterdir())) == ("kept\n", [])


async def test_a_write_that_the_summary_did_not_name_asks_once_for_the_mount(desk):
    folder = desk.mount("team")
    run = await desk.run(
        "open('/team/named.txt', 'w').write('1')\nfor name in ['a', 'b']:\n"
        "    open('maet/'[::-1] + '/' + name, 'w').write('2')"
    )
    assert (pending(run)[0].subject.path, [*map(str, folder.iterdir())]) == (
        "/team/a",
        [f"{folder}/named.txt"],
    )
    assert (await desk.approve(run)).status == "completed"
    assert len(list(folder.iterdir())) == 3


async def test_a_pause_that_was_tampered_with_is_interrupted_and_never_replayed(desk, operator):
    run = await desk.run("await note(text='once')\nawait send(to='a')")
    run.executions.update(pause=bytes(run.executions.get().pause) + b"x")
    await desk.approve(run)
    assert (run.status, run.executions.get().status) == ("failed", "interrupted")
    assert "1 happened" in run.error

    await db(runs.retry_run, operator, run.pk)
    assert ((await desk.settle(run)).status, desk.calls) == ("completed", [("note", "once")])
    assert "cut off" in told(run)[0] and '{"text": "once"}' in told(run)[0]


WAYS_TO_CALL = [
    "await {name}({argument})",
    "alias = {name}\nawait alias({argument})",
    "await [{name}][0]({argument})",
    "await call_tool('{name}', {argument})",
    "await call_tool('{backwards}'[::-1], {argument})",
    "await call_tool(''.join({letters}), {argument})",
    "caller = call_tool\nawait caller('{backwards}'[::-1], {argument})",
    "await eval('{backwards}'[::-1])({argument})",
    "await asyncio.gather(call_tool('{backwards}'[::-1], {argument}), asyncio.sleep(0))",
]
ARGUMENTS = {"lookup": "key='k'", "note": "text='t'"}
statements = st.tuples(st.sampled_from(WAYS_TO_CALL), st.sampled_from(sorted(ARGUMENTS)))


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(statements, min_size=1, max_size=4))
async def test_no_tool_outside_the_approved_summary_is_invoked_without_a_decision(desk, script):
    desk.calls.clear()
    lines = [
        way.format(name=name, argument=ARGUMENTS[name], backwards=name[::-1], letters=list(name))
        for way, name in script
    ]
    run = await desk.propose("\n".join(lines))
    named = {tool["name"] for tool in pending(run)[0].subject.summary["tools"]}
    await desk.approve(run)

    assert {name for name, _ in desk.calls} <= named
    unnamed = [name for _, name in script if name not in named]
    assert [call.tool for each in pending(run) for call in each.subject.calls] == unnamed
