"""Points out the calls of a request that another script has made lately. They are not repeats."""

from collections.abc import Collection, Sequence

from codeact_app.agents.setup import AgentSetup
from codeact_app.approvals import requests
from codeact_app.effects import ledger, repeats
from codeact_app.models import Approval, Execution
from codeact_app.models.subjects import CallsSubject, CallSubject, PlannedCall
from codeact_app.runs.change import Change

_CAUSE = "Another script has made some of the same calls since"


def marked(
    calls: Sequence[PlannedCall], execution: Execution, setup: AgentSetup, besides: Collection[str] = ()
) -> list[PlannedCall]:
    """The calls, with `elsewhere` set on those that a recent effect matches. `besides` are fingerprints."""
    fingerprints = {
        call.index: ledger.fingerprint(call.tool, call.arguments, setup.functions[call.tool].parameters())
        for call in calls
        if not (call.earlier or setup.is_repeatable(call.tool))
    }
    runs = ledger.recent_runs(set(fingerprints.values()).difference(besides), execution.pk)
    found = {index: runs[each] for index, each in fingerprints.items() if each in runs}
    return [
        call.model_copy(update={"elsewhere": found[call.index]}) if call.index in found else call
        for call in calls
    ]


def ask_again_if_overtaken(
    change: Change, execution: Execution, setup: AgentSetup, approval: Approval
) -> bool:
    """A request can wait for days, and meanwhile someone may approve the same batch in another run."""
    shown = approval.subject
    if not isinstance(shown, CallsSubject):
        return False
    # What another attempt at the same work has done is found when the script goes on, as repeats.
    left = repeats.left_behind(change.run, execution)
    caught = {one for each in left if each.outcome in ledger.MAY_HAVE_HAPPENED for one in each.fingerprints}
    calls = marked(shown.calls, execution, setup, caught)
    if calls == list(shown.calls):
        return False
    update = {"elsewhere": calls[0].elsewhere} if isinstance(shown, CallSubject) else {"calls": tuple(calls)}
    requests.replace(change, execution, setup, approval, shown.model_copy(update=update), _CAUSE)
    return True
