"""An outside client's script is checked before it is stored, and its run may go on meanwhile."""

import pytest

from codeact_app.access.tokens import Client
from codeact_app.actions import clients
from codeact_app.agents.setup import load_setup
from codeact_app.errors import Conflict
from codeact_app.models import Run
from codeact_app.runs import proposals
from tests.support.desk import printed


@pytest.fixture
def send(desk, monkeypatch):
    desk.configure(approval_mode="never_require")
    client, check = Client(desk.operator, "Editor"), proposals.checked

    async def send(code, run=None, *, overtaken_by=None):
        async def slow_check(*arguments):
            monkeypatch.setattr(proposals, "checked", check)
            checked = await check(*arguments)
            await send(overtaken_by, run)
            return checked

        if overtaken_by:
            monkeypatch.setattr(proposals, "checked", slow_check)
        sent = await clients.send_script(client, load_setup(desk.agent.pk), code, run and run.pk)
        return await desk.settle(Run.objects.get(pk=sent.run_id))

    return send


async def test_a_script_is_refused_if_another_changed_its_variables_during_the_check(send):
    run = await send("total = 1")
    with pytest.raises(Conflict, match="went on while this script was being checked"):
        await send("print(total)", run, overtaken_by="total = 2")
    assert run.executions.count() == 2
    assert printed(await send("print(total)", run)) == "2\n"


async def test_a_script_that_its_own_retry_overtook_runs_once(desk, send):
    run, script = await send("total = 1"), "await note(text='paid')"
    await send(script, run, overtaken_by=script)
    assert (run.executions.count(), desk.calls) == (2, [("note", "paid")])
