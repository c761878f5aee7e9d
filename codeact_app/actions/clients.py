"""What an outside agent does over MCP: it sends scripts, and reads how they ended. It decides nothing."""

from datetime import timedelta
from typing import Literal, NamedTuple

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from codeact_app.access import permissions
from codeact_app.access.tokens import Client
from codeact_app.actions import runs
from codeact_app.agents.setup import AgentSetup
from codeact_app.digests import digest
from codeact_app.effects import repeats
from codeact_app.errors import Conflict, Invalid, NotFound, TooLarge
from codeact_app.models import Agent, Artifact, Execution, Run, rows
from codeact_app.models.fields import storable
from codeact_app.models.runs import CUT_SHORT, Supplied
from codeact_app.runs import proposals, reports
from codeact_app.runs.proposals import Proposal
from codeact_app.runtime.database import db

# MCP gives a call no id that outlives its connection, so a retry is known by its code.
RETRY_WINDOW = timedelta(minutes=10)
# A client need not pass `run`, so its new run also looks for repeats in its recent failed or cancelled ones.
REPEAT_WINDOW = timedelta(hours=24)
_FAILED_RUNS_EXAMINED = 10

Status = Execution.Status


class Sent(NamedTuple):
    run_id: str
    execution_id: str
    replayed: bool = False  # It had ended before this call came.
    just_now: bool = False  # This very call queued it, so it has yet to end.


class Result(NamedTuple):
    status: Literal["completed", "failed", "rejected", "waiting"]
    text: str
    files: list[Artifact] = []


async def send_script(client: Client, setup: AgentSetup, code: str, run_id: str | None) -> Sent:
    """Starts or continues a run, unless this is the client's last call over again.

    The script is checked first, so that it is stored with its prompt and has an id to wait for.
    """
    if len(code) > settings.CODEACT_MAX_PROMPT_CHARS:
        raise TooLarge(f"A script can have at most {settings.CODEACT_MAX_PROMPT_CHARS:,} characters.")
    if not code.strip():
        raise Invalid("The script is empty.")
    supplied = Supplied(driver="client", name=client.name, code=storable(code))
    if not run_id:
        checked = await proposals.checked(setup.blank_sandbox, supplied.code)
        return await db(_start, client, setup.agent, supplied, checked)
    run = await db(_own_run, client, setup.agent, run_id)
    checked = await proposals.checked(await db(proposals.sandbox_for, run, setup), supplied.code)
    return await db(_continue, client, run, supplied, checked)


def _prompt(supplied: Supplied) -> str:
    first_line = supplied.code.strip().partition("\n")[0]
    return f"Script: {first_line[:150]}"


def _start(client: Client, agent: Agent, supplied: Supplied, checked: Proposal) -> Sent:
    key = digest(["mcp", agent.pk, client.name, supplied.code])
    unfinished = _failed_lately(client, agent)
    for earlier in runs.started_with(client.user.pk, digest(key)):
        if sent := _retried(earlier, supplied):
            return sent
        # It may only have skipped what an attempt before it did, so those count too.
        before = [] if repeats.is_finished(earlier) else earlier.again_of
        unfinished = sorted({*unfinished, *before, earlier.pk})
        Run.objects.filter(pk=earlier.pk).update(idempotency_key=None)
    run = runs.start_run(
        client.user, agent.name, _prompt(supplied), (), key, supplied, again_of=unfinished, checked=checked
    )
    return Sent(run.pk, _latest_execution_id(run), just_now=not checked.diagnostics)


def _continue(client: Client, run: Run, supplied: Supplied, checked: Proposal) -> Sent:
    """`run` is as it was before the check."""
    if sent := _retried(run, supplied):
        return sent
    try:
        run = runs.continue_run(
            client.user, run.pk, _prompt(supplied), supplied=supplied, checked=checked, last_seq=run.last_seq
        )
    except Conflict:
        run.refresh_from_db()
        if sent := _retried(run, supplied):  # The same call, at the same moment.
            return sent
        raise
    return Sent(run.pk, _latest_execution_id(run), just_now=not checked.diagnostics)


def _retried(run: Run, supplied: Supplied) -> Sent | None:
    """The run's latest script, if it is this one and is still going, or must not be run a second time.

    One that failed is run again, because its effects are caught as repeats.
    """
    if run.supplied is None or run.supplied.code != supplied.code or not run.execution_count:
        return None
    if not run.ended:
        return Sent(run.pk, _latest_execution_id(run))
    if run.status != Run.Status.COMPLETED or run.status_at < timezone.now() - RETRY_WINDOW:
        return None
    script = Execution.objects.only("id").get(pk=_latest_execution_id(run))
    outcomes = set(script.effects.values_list("outcome", flat=True))
    mattered = outcomes or script.artifacts.exists() or script.approvals.exclude(decider=None).exists()
    return Sent(run.pk, script.pk, replayed=True) if mattered and outcomes <= repeats.FINISHED else None


def _latest_execution_id(run: Run) -> str:
    return _numbered(run.pk, run.execution_count)[0][0]


@rows.prepared
def _numbered(run_id: str, number: int) -> QuerySet[Execution, tuple[str]]:
    return Execution.objects.filter(run_id=run_id, number=number).values_list("id")


@rows.prepared
def _failed(user_id: int, agent_id: int) -> QuerySet[Run]:
    failed = Run.objects.filter(CUT_SHORT, requester_id=user_id, agent_id=agent_id)
    return failed.order_by("-status_at")[:_FAILED_RUNS_EXAMINED]


def _failed_lately(client: Client, agent: Agent) -> list[str]:
    since = timezone.now() - REPEAT_WINDOW
    return [run.pk for run in reversed(_failed(client.user.pk, agent.pk)) if run.status_at > since]


def _own_run(client: Client, agent: Agent, run_id: str) -> Run:
    """A client sees less than its person does: only their own runs of this agent that clients drive."""
    run = permissions.get_run(client.user, run_id)
    if (run.requester_id, run.agent_id, run.driver) != (client.user.pk, agent.pk, Run.Driver.CLIENT):
        raise NotFound("There is no such run.")
    return run


def find(client: Client, agent: Agent, execution_id: str) -> Sent:
    for execution in _execution(execution_id):
        return Sent(_own_run(client, agent, execution.run_id).pk, execution.pk)
    raise NotFound("There is no such execution.")


def own_file(client: Client, agent: Agent, artifact_id: str) -> Artifact:
    artifact = permissions.get_artifact(client.user, artifact_id)
    _own_run(client, agent, artifact.run_id)
    return artifact


@rows.prepared
def _execution(execution_id: str) -> QuerySet[Execution]:
    return Execution.objects.filter(pk=execution_id)


@rows.prepared
def _files(execution_id: str) -> QuerySet[Artifact]:
    return Artifact.objects.filter(execution_id=execution_id).exclude(kind=Artifact.Kind.EARLIER)


def result(client: Client, sent: Sent) -> Result:
    # The run first: read the other way round, a script that ended in between would seem lost.
    run = permissions.get_run(client.user, sent.run_id)
    (script,) = _execution(sent.execution_id)
    if script.status in Execution.OPEN:
        if run.ended:
            return Result("failed", run.error or f"The run was {run.status} before this script could start.")
        asking = run.status == Run.Status.WAITING
        return Result("waiting", "It is waiting for a person to approve it." if asking else "It is running.")
    latest = {file.path: file for file in sorted(_files(script.pk), key=lambda file: file.pk)}
    files = [file for file in latest.values() if file.kind == Artifact.Kind.WRITTEN]
    text = reports.for_model(script)
    if script.status == Status.SUCCEEDED:
        return Result("completed", text, files)
    return Result("rejected" if script.status == Status.REJECTED else "failed", text, files)
