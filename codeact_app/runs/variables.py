"""The variables that a run's scripts leave for its next one."""

from dataclasses import replace

from django.db.models import QuerySet
from django.utils import timezone

from codeact_app.agents.setup import AgentSetup
from codeact_app.models import Execution, KeptVariables, Run, rows
from codeact_app.models.routines import TYPES
from codeact_app.monty import UnreadablePause, Variables
from codeact_app.monty.analysis import effects
from codeact_app.monty.source.inventory import Inventory
from codeact_app.runs import dumps
from codeact_app.runs.change import Change

_OVERTAKEN = "Another script ended while this one was paused. The variables are now as this one left them."


@rows.prepared
def _described(run_id: str) -> QuerySet[KeptVariables, tuple]:
    return KeptVariables.objects.filter(run_id=run_id).values_list("inventory", "id", "saved_at")


@rows.prepared
def _whole(run_id: str) -> QuerySet[KeptVariables]:
    return KeptVariables.objects.filter(run_id=run_id)


def described(run: Run) -> Variables:
    """Enough to check and summarise a script, though not to run one."""
    found = _described(run.pk) if run.execution_count and run.driver != Run.Driver.ROUTINE else []
    return Variables(Inventory.from_dict(found[0][0])) if found else _parameters(run)


def load(run: Run) -> Variables:
    found = _whole(run.pk) if run.execution_count > 1 and run.driver != Run.Driver.ROUTINE else []
    if not found:
        return _parameters(run)
    variables = Variables(Inventory.from_dict(found[0].inventory), details=found[0].details)
    try:
        return replace(variables, dump=dumps.load(run.pk, _owner(run), bytes(found[0].dump)))
    except UnreadablePause:  # The script will be told that they are gone.
        return variables


def _parameters(run: Run) -> Variables:
    """All that a routine's script starts with, on a retry too. Its approval holds for any values."""
    return Variables.given(
        {each.name: each.in_script for each in run.arguments},
        {each.name: f"a parameter: any {TYPES[each.type]}" for each in run.arguments},
    )


async def store_dump(run: Run, variables: Variables) -> bytes:
    return await dumps.store(run.pk, _owner(run), variables.dump)


def save(change: Change, execution: Execution, setup: AgentSetup, variables: Variables, dump: bytes) -> str:
    """Keep what a script has left. `dump` is from `store_dump`. Returns what the model must be told."""
    row = KeptVariables(
        run_id=change.run.pk,
        inventory=variables.inventory.to_dict(),
        details=variables.details,
        dump=dump,
        saved_at=timezone.now(),
    )
    found = _described(change.run.pk) if change.run.execution_count > 1 else []
    if found:
        row.pk = found[0][1]
        rows.update(row, ("inventory", "details", "dump", "saved_at"))
        dumps.discard(change.run.pk, _owner(change.run), keeping=dump)
    else:
        rows.insert(row)
    # Scripts that were proposed with this one may now take something else than their summaries say.
    for other in change.executions:
        if other.status in Execution.OPEN and other.started_at is None:
            summarise_again(other, setup, variables)
    return _OVERTAKEN if found and found[0][2] > execution.started_at else ""


def summarise_again(execution: Execution, setup: AgentSetup, variables: Variables) -> None:
    mounts = [*setup.capabilities.mounts]
    summary = effects.summarise(execution.code, setup.functions, mounts, variables.inventory)
    execution.summary = summary.to_dict()


def _owner(run: Run) -> str:
    return f"variables.{run.pk}"
