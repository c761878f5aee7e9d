"""Fills the ledger from the events of runs that are older than it, and seals what is already stored.

Events hold less than the ledger does. Long values were shortened, and a tool's error did not say whether
the call had happened, so such an effect is `unknown`.
"""

import json
import re
from datetime import datetime

from django.db import migrations

from codeact_app.effects.ledger import fingerprint
from codeact_app.runs.seals import seal

_CALL_EVENTS = ("call.started", "call.finished", "call.refused")
_NEVER_SENT = re.compile(r"\w+: (The call to \S+ was blocked|Tool \S+ has reached its invocation limit)")
_RAN = re.compile(r"\w+: Tool \S+ ran, but its result cannot be passed")
_DECIMAL_TEXT = re.compile(r"-?\d+\.\d+")


def fill_and_seal(apps, editor):
    Approval, Effect, Event, Link, Run, Seal, Tool = (
        apps.get_model("codeact_app", name) for name in "Approval Effect Event Link Run Seal Tool".split()
    )
    if Seal.objects.exists() or Link.objects.exists():
        return  # Run a second time, this would vouch for whatever has been added since the first.
    only_read = set(Tool.objects.filter(read_only=True).values_list("name", flat=True))
    for run_id in list(Run.objects.order_by("id").values_list("id", flat=True)):
        effects = Effect.objects.filter(run_id=run_id)
        events = Event.objects.filter(run_id=run_id, type__in=_CALL_EVENTS).order_by("seq")
        calls = _calls(events.values_list("type", "at", "data"))
        if calls and not effects.exists():
            fields = _effects(Run.objects.only("id").get(id=run_id), calls, only_read)
            Effect.objects.bulk_create((Effect(**each) for each in fields), batch_size=500)
    effects = Effect.objects.order_by("id").values_list("id", flat=True)
    decisions = Approval.objects.exclude(status="pending").order_by("id").values_list("id", flat=True)
    seal(decision=list(decisions), call=list(effects), outcome=list(effects.exclude(ended_at=None)))


def _calls(events):
    """For each execution and index, its events by type."""
    calls = {}
    for kind, at, data in events:
        calls.setdefault((data["execution"], data["index"]), {})[kind] = data | {"at": datetime.fromisoformat(at)}
    return calls


def _effects(run, calls, only_read):
    reachable = dict(run.executions.values_list("id", "capabilities"))
    decided = {
        (each.execution_id, each.key): each
        for each in run.approvals.filter(status__in=("approved", "rejected")).order_by("id")
    }
    allowances = {(each.execution_id, each.subject["tool"]): each for each in decided.values() if each.allowance}
    for (execution_id, index), events in calls.items():
        first = events.get("call.started") or events["call.refused"]
        tool, refused = first["tool"], "call.started" not in events
        # As the tool was then, if an approval recorded that; otherwise as it is now.
        then = (reachable[execution_id] or {"tools": {}})["tools"].get(tool)
        if then["read_only"] if then else tool in only_read:
            continue
        own = decided.get((execution_id, f"call:{index}"))
        arguments = own.subject["arguments"] if own else first.get("arguments", {})  # A request's are whole.
        if own or refused:
            basis = _basis(own, "person") if own else {"authorised_via": "system"}
        elif allowance := allowances.get((execution_id, tool)):
            basis = _basis(allowance, "allowance")
        else:
            code = decided.get((execution_id, "code"))
            basis = _basis(code, "script") if code else {"authorised_via": "agent"}
        yield {
            "run_id": run.id,
            "execution_id": execution_id,
            "index": index,
            "tool": tool,
            "arguments": arguments,
            "at": first["at"],
            "from_events": True,
            "fingerprint": _likely_fingerprint(tool, arguments),
            **basis,
            **_ending(events),
        }


def _basis(approval, if_person):
    via = if_person if approval.decided_via == "person" else approval.decided_via
    return {"authorised_via": via, "authorised_by": approval.decided_by, "approval_id": approval.id}


def _likely_fingerprint(tool, arguments):
    """Enough to point out a like effect on a card. Repeats use effects/from_events.py, which has the schema."""
    amounts = {name: {"type": "number"} for name, value in arguments.items() if _DECIMAL_TEXT.fullmatch(str(value))}
    return fingerprint(tool, arguments, {"properties": amounts})


def _ending(events):
    if "call.started" not in events:
        refusal = events["call.refused"]
        return {"outcome": "refused", "error": refusal["reason"], "ended_at": refusal["at"]}
    if not (end := events.get("call.finished")):
        return {"outcome": "unknown"}
    if error := end["error"]:
        outcome = "failed" if _NEVER_SENT.match(error) else "done" if _RAN.match(error) else "unknown"
        return {"outcome": outcome, "error": error, "ended_at": end["at"]}
    try:
        result = json.loads(end["result"])
    except ValueError:  # It was cut short, and says so at its end.
        result = end["result"]
    return {"outcome": "done", "result": result, "ended_at": end["at"]}


class Migration(migrations.Migration):
    dependencies = [("codeact_app", "0017_proof_and_effect_search")]
    operations = [migrations.RunPython(fill_and_seal, migrations.RunPython.noop)]
