"""What safety rests on is typed, and cannot change unnoticed."""

import json
import re
from pathlib import Path

import pytest
from pydantic import BaseModel

import codeact_app
from codeact_app.approvals import requests
from codeact_app.models import Approval, Execution, Run
from codeact_app.monty.schema.rendering import to_json
from codeact_app.runs import calls, event_types, events, states
from codeact_app.runs.change import changing
from tests.support.bank import batch
from tests.support.desk import pending

ROOT = Path(codeact_app.__file__).parents[1]


async def test_stored_events_fit_their_types(desk, bank):
    desk.mount("shared")
    bank.trouble["c3"] = "refuses"
    script = batch(1, 2, 3, catching=True, then="await lookup(key='k')\nopen('/shared/a', 'w').write('a')")
    run = await desk.approve(await desk.approve(await desk.propose(script), grant=True), exclude=[2])
    await desk.approve(await bank.send_again(run, script))
    stored = events.read(run.pk)
    assert len({event["type"] for event in stored}) >= 20
    for event in stored:
        event_types.BY_TYPE[event["type"]].model_validate(event["data"], extra="forbid")


def test_the_manual_lists_every_type_of_event():
    manual = (ROOT / "docs" / "api.md").read_text()
    assert [name for name in event_types.BY_TYPE if f"`{name}`" not in manual] == []


@pytest.mark.filterwarnings("ignore:Pydantic serializer")  # The other values need not fit their fields.
async def test_the_digest_covers_every_field_of_a_subject(desk, bank):
    for run in (await desk.propose("print(1)"), await desk.run(batch(1)), await desk.run(batch(1, 2))):
        (approval,) = pending(run)
        shown, subject = approval.digest, approval.subject
        requests.stamp(approval)
        assert approval.digest == shown
        for name, value in subject:
            approval.subject = subject.model_copy(update={name: another(value)})
            requests.stamp(approval)
            assert approval.digest != shown, name


def another(value):
    if isinstance(value, tuple):
        return value[1:] if value and isinstance(value[0], BaseModel) else (*value, "more")
    return {"other": {}} if isinstance(value, dict) else not value if isinstance(value, bool) else "other"


async def test_a_change_made_in_place_is_saved_or_impossible(desk):
    run = await desk.propose("print(1)")
    with changing(run.pk) as change:
        change.run.prompter_ids.append(99)
        change.executions[0].summary["tools"].append("deep")
        with pytest.raises(AttributeError):
            change.run.grants.append({})
    run.refresh_from_db()
    assert (run.prompter_ids[-1], run.executions.get().summary["tools"]) == (99, ["deep"])


def test_a_script_starts_as_proposed_and_cannot_run_twice():
    execution = Execution()
    assert execution.status == "proposed"
    for status in ("waiting", "approved", "executing", "interrupted"):
        states.move(execution, status)
    with pytest.raises(states.IllegalMove):
        states.move(execution, "executing")


@pytest.mark.parametrize("model", [Run, Execution, Approval])
def test_every_status_is_in_the_table_of_moves(model):
    moves = states.MOVES[model]
    assert set(moves).union(*moves.values()) == set(model.Status)


def test_only_the_table_of_moves_assigns_a_status():
    sources = (ROOT / "codeact_app").rglob("*.py")
    assigning = [path.name for path in sources if re.search(r"(?<!self)\.status = ", path.read_text())]
    assert assigning == ["states.py"]


@pytest.mark.parametrize("size", [5_000, 500_000])
def test_an_event_keeps_the_start_of_long_bytes_and_their_length(size):
    shown = to_json(b"\xff" * size)
    whole = json.dumps(shown)
    assert calls.shortened({"data": shown}, 100) == {"data": f"{whole[:100]}… [{len(whole):,} characters]"}
