"""How changes to the configuration meet runs, past and waiting."""

import pytest

from codeact_app.access import permissions
from codeact_app.actions import configuration, people
from codeact_app.errors import Conflict
from codeact_app.models import Approval, Artifact, Event, Execution, Rule, Run
from tests.dashboard.admin.helpers import apply, controls, in_thread, page_of, submit
from tests.support.desk import pending, printed

LOOKUP = "print(await lookup(key={!r}))"


async def test_a_rule_is_saved_only_after_its_past_requests_were_shown_rejected_first(panel, desk):
    await desk.reject(await desk.propose(LOOKUP.format("payroll")), "Not that one")
    await desk.run(LOOKUP.format("sales"))
    await desk.run("await note(text='x')")
    shown = await in_thread(
        submit, panel, "/admin/rules/add/", name="reads", agent="reporter", tools=["lookup"]
    )
    assert [one.status for one in shown.context["matches"]] == ["rejected", "approved"]
    assert "A person rejected 1" in shown.text and "Not that one" in shown.text

    widened = await in_thread(
        panel.post, "/admin/rules/add/", controls(shown) | {"tools": ["lookup", "note"]}
    )
    assert len(widened.context["matches"]) == 3 and not Rule.objects.exists()

    await in_thread(panel.post, "/admin/rules/add/", controls(shown))
    assert printed(await desk.propose(LOOKUP.format("next"))) == "NEXT\n"


async def test_a_waiting_request_is_issued_again_when_its_agent_changes(panel, desk):
    run = await desk.propose(LOOKUP.format("a"))
    (before,) = pending(run)
    await in_thread(submit, panel, page_of(desk.agent), tools=["lookup"])
    (after,) = pending(run)
    assert after.digest != before.digest and list(after.capabilities.tools) == ["lookup"]


async def test_deleting_an_agent_tool_or_person_keeps_history(panel, desk, admin, operator, viewer):
    apply('[groups.team]\n[agents.reporter]\nconnection = "offline"\ntools = ["lookup"]\ngroups = ["team"]')
    operator.groups.set(desk.agent.groups.all())
    run = await desk.propose(LOOKUP.format("a") + "\nopen('/output/a.txt', 'w').write('a')")
    with pytest.raises(Conflict, match="not ended"):
        configuration.delete(admin, desk.agent)
    await desk.approve(run)

    def history():
        return [list(model.objects.values()) for model in (Run, Event, Execution, Approval, Artifact)]

    before = history()
    configuration.delete(admin, desk.tools["lookup"])
    configuration.delete(admin, desk.agent)
    people.delete_person(admin, operator)
    assert history() == before and all(before)
    assert (await in_thread(panel.get, f"/runs/{run.pk}/")).status_code == 200
    assert not permissions.runs_for(viewer).exists()
