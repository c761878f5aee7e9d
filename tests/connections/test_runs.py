"""Whole runs, through the engine and each real client."""

import pytest

from codeact_app.actions import runs
from codeact_app.models import Connection
from codeact_app.runtime.database import db
from codeact_app.worker import model_turn
from tests.connections.talk import only
from tests.support.desk import data_of, until
from tests.support.model_server import Reply
from tests.support.services import free_port


@pytest.fixture
def desk(desk, connection, server, monkeypatch):
    monkeypatch.setattr(model_turn, "BACKOFF_SECONDS", (0, 0, 0, 0, 0))
    connection.save()
    desk.configure(connection=connection)
    yield desk
    assert server.refusals == []


def shown(run):
    """The text on a watcher's page, built from deltas alone."""
    turns = {}
    for event in run.events.order_by("seq"):
        if event.type == "message.delta":
            turns[event.data["turn"]] = turns.get(event.data["turn"], "") + event.data["text"]
        elif event.type == "message.discarded":
            turns[event.data["turn"]] = ""
    return list(turns.values())


async def test_an_approved_script_runs_and_the_answer_appears_once(desk, server, az, kind):
    server.script(Reply("Let me see.", scripts=["print(6 * 7)"], reasoning="encrypted"))
    run = await desk.propose("unused")
    assert run.status == "waiting" and len(server.requests) == 1
    await desk.approve(run)
    assert (run.status, run.answer.strip()) == ("completed", "Done. 42")
    assert shown(run) == ["Let me see.", run.answer]
    assert len(server.requests[1].texts("reasoning")) == (kind != "openai-chat")
    assert run.input_tokens > 0 and run.output_tokens > 0
    assert len(az.calls) == (kind == "foundry")


async def test_the_model_gets_a_rejection_s_reason_as_the_call_s_result(desk, server):
    run = await desk.reject(await desk.propose("print(6 * 7)"), "Not on a Friday")
    assert run.status == "completed"
    [output] = server.requests[1].texts("output")
    assert "Not on a Friday" in output and "42" not in output


@pytest.mark.parametrize("arguments", ['{"code": "print(', '["print(1)"]', ""])
async def test_a_call_with_broken_arguments_leaves_a_valid_history(desk, server, arguments):
    server.script(Reply(scripts=["unused"], arguments=arguments), Reply("Sorry."))
    run = await desk.propose("unused")
    assert (run.status, run.executions.get().status) == ("completed", "invalid")
    assert "This call was not made" in server.requests[1].texts("output")[0]


async def test_a_run_begun_offline_goes_on_with_a_model(desk, server, connection):
    desk.configure(connection=Connection.objects.get(name="offline"))
    run = await desk.propose("print(6 * 7)")
    desk.configure(connection=connection)
    assert (await desk.approve(run)).answer.strip() == "Done. 42"


async def test_rate_limits_and_dropped_streams_are_retried_visibly_with_no_text_doubled(desk, server):
    server.script(
        Reply(status=429),
        Reply("The answer is 41", drop_after=4),
        Reply(status=500),
        Reply("The answer is 42", drop_after=2, clean_drop=True),
        Reply("The answer is 42"),
    )
    run = await desk.propose("unused")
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
async def test_a_failed_run_keeps_its_steps_and_a_retry_reuses_the_result(desk, server, reply, words):
    server.script(Reply("Looking.", scripts=["print(6 * 7)"]), reply)
    run = await desk.run("unused")
    assert run.status == "failed" and words in run.error
    assert shown(run) == ["Looking."]
    await db(runs.retry_run, desk.operator, run.pk)
    assert (await desk.settle(run)).answer.strip() == "Done. 42"
    assert len(data_of(run, "execution.started")) == 1


@only("openai")
async def test_a_run_on_an_unreachable_model_goes_on_once_the_endpoint_is_corrected(desk, connection, server):
    connection.endpoint = f"http://127.0.0.1:{free_port()}/v1"
    connection.save()
    run = await desk.propose("print(1)")
    assert run.status == "failed" and "cannot be reached" in run.error
    connection.endpoint = server.endpoint()
    connection.save()
    await db(runs.retry_run, desk.operator, run.pk)
    assert (await desk.settle(run)).status == "waiting"


@only("openai")
async def test_an_answer_that_hit_the_output_limit_is_not_passed_off_as_whole(desk, server):
    server.script(Reply("The total is", cut_off=True))
    run = await desk.propose("unused")
    assert run.status == "failed" and "output limit" in run.error
    assert shown(run) == ["The total is"]


async def _mid_model(desk, server):
    server.script(Reply("Half an answer", hang_after=1))
    run = await desk.start("unused")
    await until(lambda: shown(run))
    return run


async def _waiting(desk, server):
    return await desk.propose("print(1)", "print(2)")


async def _executing(desk, server):
    desk.configure(approval_mode="never_require")
    run = await desk.start("print('spinning')\nwhile True:\n    pass", "print(2)")
    await until(lambda: data_of(run, "execution.started"))
    return run


async def _paused(desk, server):
    run = await desk.run('await send(to="team@example.com")')
    assert data_of(run, "execution.paused")
    return run


async def _failed_after_a_script(desk, server):
    server.script(Reply(scripts=["print(1)"], reasoning="encrypted"), Reply(status=401))
    return await desk.run("unused")


async def _out_of_budget(desk, server):
    desk.configure(approval_mode="never_require", max_executions=1)
    return await desk.propose("print(1)", "print(2)", "print(3)")


@pytest.mark.parametrize(
    "reach", [_mid_model, _waiting, _executing, _paused, _failed_after_a_script, _out_of_budget]
)
async def test_a_follow_up_works_however_the_run_ended(desk, server, reach):
    run = await reach(desk, server)
    if not run.ended:
        await db(runs.cancel_run, desk.operator, run.pk)
    assert (await desk.settle(run)).status in ("cancelled", "failed")
    desk.configure(approval_mode="never_require")
    assert (await desk.follow_up(run, "print(6 * 7)")).answer.strip() == "Done. 42"
