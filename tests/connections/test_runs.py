"""Whole runs, through the engine and each real client."""

import asyncio
import os

import pytest
from django.urls import reverse

from codeact_app.actions import runs
from codeact_app.agents.setup import load_setup
from codeact_app.maintenance.keys import rotate_keys
from codeact_app.models import Connection
from codeact_app.runtime.database import db
from tests.connections.talk import only, shown
from tests.support.desk import data_of, until
from tests.support.model_server import Reply
from tests.support.services import free_port

pytestmark = pytest.mark.slow


async def test_an_approved_script_runs_and_the_answer_appears_once(live, server, az, kind):
    server.script(Reply("Let me see.", scripts=["print(6 * 7)"], reasoning="encrypted"))
    run = await live.propose("unused")
    assert run.status == "waiting" and len(server.requests) == 1
    await live.approve(run)
    assert (run.status, run.answer.strip()) == ("completed", "Done. 42")
    assert shown(run) == ["Let me see.", run.answer]
    assert len(server.requests[1].texts("reasoning")) == (kind != "openai-chat")
    assert run.input_tokens > 0 and run.output_tokens > 0
    assert len(az.calls) == (kind == "foundry")


async def test_the_model_gets_a_rejection_s_reason_as_the_call_s_result(live, server):
    run = await live.reject(await live.propose("print(6 * 7)"), "Not on a Friday")
    assert run.status == "completed"
    [output] = server.requests[1].texts("output")
    assert "Not on a Friday" in output and "42" not in output


@pytest.mark.parametrize("arguments", ['{"code": "print(', '["print(1)"]', ""])
async def test_a_call_with_broken_arguments_leaves_a_valid_history(live, server, arguments):
    server.script(Reply(scripts=["unused"], arguments=arguments), Reply("Sorry."))
    run = await live.propose("unused")
    assert (run.status, run.executions.get().status) == ("completed", "invalid")
    assert "This call was not made" in server.requests[1].texts("output")[0]


@pytest.mark.parametrize("kind", ["openai"])
async def test_an_agent_that_was_loaded_before_a_rotation_of_keys_still_reaches_its_model(live):
    load_setup(live.agent.pk)
    rotate_keys()
    run = await live.propose("print(6 * 7)")
    assert (run.status, run.error) == ("waiting", "")


async def test_a_run_begun_offline_goes_on_with_a_model(live, server, connection):
    live.configure(connection=Connection.objects.get(name="offline"))
    run = await live.propose("print(6 * 7)")
    live.configure(connection=connection)
    assert (await live.approve(run)).answer.strip() == "Done. 42"


async def test_rate_limits_and_dropped_streams_are_retried_visibly_with_no_text_doubled(live, server):
    server.script(
        Reply(status=429),
        Reply("The answer is 41", drop_after=4),
        Reply(status=500),
        Reply("The answer is 42", drop_after=2, clean_drop=True),
        Reply("The answer is 42"),
    )
    run = await live.propose("unused")
    assert shown(run) == [run.answer] == ["The answer is 42"]
    assert [retry["attempt"] for retry in data_of(run, "model.retry")] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(status=401), "HTTP 401"),
        (Reply(status=404, code="model_not_found"), "was not found"),
        (Reply(status=400, code="context_length_exceeded"), "history is too long"),
    ],
)
async def test_a_failed_run_keeps_its_steps_and_a_retry_reuses_the_result(live, server, reply, words):
    server.script(Reply("Looking.", scripts=["print(6 * 7)"]), reply)
    run = await live.run("unused")
    assert run.status == "failed" and words in run.error
    assert shown(run) == ["Looking."]
    await db(runs.retry_run, live.operator, run.pk)
    assert (await live.settle(run)).answer.strip() == "Done. 42"
    assert len(data_of(run, "execution.started")) == 1


@only("openai")
async def test_a_run_on_an_unreachable_model_goes_on_once_the_endpoint_is_corrected(live, connection, server):
    connection.endpoint = f"http://127.0.0.1:{free_port()}/v1"
    connection.save()
    run = await live.propose("print(1)")
    assert run.status == "failed" and "cannot be reached" in run.error
    connection.endpoint = server.endpoint()
    connection.save()
    await db(runs.retry_run, live.operator, run.pk)
    assert (await live.settle(run)).status == "waiting"


@only("openai")
async def test_an_answer_that_hit_the_output_limit_is_not_passed_off_as_whole(live, server):
    server.script(Reply("The total is", cut_off=True))
    run = await live.propose("unused")
    assert run.status == "failed" and "output limit" in run.error
    assert shown(run) == ["The total is"] and not data_of(run, "message.completed")


@pytest.mark.parametrize("rest", [" 42.", "The total is now 42."])
async def test_a_retry_after_the_output_limit_gives_the_whole_answer(live, server, rest):
    server.script(Reply("The total", cut_off=True), Reply(" is now", cut_off=True), Reply(rest))
    run = await live.propose("unused")
    for _ in range(2):
        await db(runs.retry_run, live.operator, run.pk)
        await live.settle(run)
    assert shown(run) == [run.answer] == ["The total is now 42."]
    assert [entry[0] for entry in server.requests[2].history][-5:] == ["user", "assistant"] * 2 + ["user"]


@only("openai")
async def test_a_model_that_never_answers_is_a_timeout_that_a_retry_gets_past(live, connection, server):
    connection.options = {"timeout_seconds": 0.2}
    connection.save()
    server.script(*[Reply("Never", hang_after=0)] * 2, Reply("At last."))
    run = await live.propose("unused")
    assert "timed out" in run.error and len(server.requests) == 2
    connection.options = {}
    connection.save()
    await db(runs.retry_run, live.operator, run.pk)
    assert (await live.settle(run)).answer == "At last."


@only("openai")
async def test_a_retry_gets_past_a_budget_that_is_used_up(live, server):
    run = await _out_of_budget(live, server)
    assert "used up its budget" in run.error
    await db(runs.retry_run, live.operator, run.pk)
    assert (await live.settle(run)).status == "completed"


async def test_lone_surrogates_in_a_reply_do_not_stop_the_run(live, server):
    server.script(Reply("Half \ud83d", scripts=["print('\ud83d')"]), Reply("Done \ud83d"))
    run = await live.run("unused")
    assert run.answer == "Done \ufffd" and shown(run) == ["Half \ufffd", run.answer]
    assert (await live.follow_up(run, "print(1)")).status == "waiting"


@only("openai")
async def test_a_lone_surrogate_that_an_earlier_version_stored_does_not_stop_the_run(live, server):
    server.script(Reply("Half"))
    run = await live.propose("unused")
    turn = {"type": "message", "role": "assistant", "contents": [{"type": "text", "text": "Half \ud83d 😀"}]}
    run.messages.filter(pk=run.messages.latest("id").pk).update(data=turn)
    run.events.filter(type="message.completed").update(data={"turn": 1, "text": "\\ud83d \ud83d 😀"})
    assert data_of(run, "message.completed")[0]["text"] == "\\ud83d \ufffd 😀"
    assert (await live.follow_up(run, "print(1)")).status == "waiting"
    assert server.requests[1].texts("assistant") == ["Half \ufffd 😀"]


@only("openai")
async def test_a_latin_1_file_name_in_a_renamed_folder_is_shown_and_the_run_goes_on(live, client):
    folder = live.mount("shared") / "old"
    folder.mkdir()
    (folder / os.fsdecode(b"caf\xe9.txt")).write_text("menu")
    run = await live.run("from pathlib import Path\nPath('/shared/old').rename('/shared/new')")
    assert run.status == "completed" and "/shared/new/caf\ufffd.txt" in run.answer
    client.force_login(live.operator)
    for page in (reverse("run", args=[run.pk]), reverse("receipt", args=[run.pk])):
        assert "caf\ufffd.txt" in (await asyncio.to_thread(client.get, page)).text


async def _mid_model(live, server):
    server.script(Reply("Half an answer", hang_after=1))
    run = await live.start("unused")
    await until(lambda: shown(run))
    return run


async def _waiting(live, server):
    return await live.propose("print(1)", "print(2)")


async def _executing(live, server):
    live.configure(approval_mode="never_require")
    run = await live.start("print('spinning')\nwhile True:\n    pass", "print(2)")
    await until(lambda: data_of(run, "execution.started"))
    return run


async def _paused(live, server):
    run = await live.run('await send(to="team@example.com")')
    assert data_of(run, "execution.paused")
    return run


async def _failed_after_a_script(live, server):
    server.script(Reply(scripts=["print(1)"], reasoning="encrypted"), Reply(status=401))
    return await live.run("unused")


async def _out_of_budget(live, server):
    live.configure(approval_mode="never_require", max_executions=1)
    return await live.propose("print(1)", "print(2)", "print(3)")


@pytest.mark.parametrize(
    "reach", [_mid_model, _waiting, _executing, _paused, _failed_after_a_script, _out_of_budget]
)
async def test_a_follow_up_works_however_the_run_ended(live, server, reach):
    run = await reach(live, server)
    if not run.ended:
        await db(runs.cancel_run, live.operator, run.pk)
    ended = (await live.settle(run)).status
    assert ended in ("cancelled", "failed")
    live.configure(approval_mode="never_require")
    assert (await live.follow_up(run, "print(6 * 7)")).answer.strip() == "Done. 42"
    told = [text for kind, _, text in server.requests[-1].history if kind == "assistant"]
    assert any(("cancelled" if ended == "cancelled" else "stopped") in text for text in told)
