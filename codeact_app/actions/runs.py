"""What people do to a run: start, continue, cancel and retry it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, NamedTuple

from django.conf import settings
from django.core.files import File
from django.db import IntegrityError, transaction
from django.db.models import QuerySet

from codeact_app.access import permissions
from codeact_app.actions import uploads
from codeact_app.digests import digest
from codeact_app.effects import repeats
from codeact_app.errors import Conflict, Invalid, TooLarge
from codeact_app.models import Agent, Routine, Run, User, rows
from codeact_app.models.fields import storable
from codeact_app.models.runs import Supplied
from codeact_app.routines import admission, parameters
from codeact_app.routines.schedules import time_zones
from codeact_app.runs import artifacts, budgets, endings, event_types, events, model_history, wire
from codeact_app.runs.artifacts import Version
from codeact_app.runs.change import Change, changing
from codeact_app.runs.proposals import Proposal, propose
from codeact_app.runtime import dispatch
from codeact_app.storage import blobs

_TITLE_CHARS = 200
_KEY_REUSED = "This Idempotency-Key was already used for a different request."
_FENCED = re.compile(r"```\w*[ \t\r]*\n(.*?)(?:```|\Z)", re.DOTALL)


class _Prompt(NamedTuple):
    text: str
    files: list[Version]
    supplied: Supplied | None
    time_zone: str
    checked: Proposal | None = None  # The supplied script, unless a worker is to check it.


def start_run(
    user: User,
    agent_name: str,
    prompt: str,
    files: Sequence[File] = (),
    idempotency_key: str | None = None,
    supplied: Supplied | None = None,
    time_zone: str = "",
    again_of: Sequence[str] = (),
    checked: Proposal | None = None,
) -> Run:
    """`again_of` names earlier runs, oldest first, whose effects it must not repeat unasked."""
    permissions.require(permissions.can_start(user), "start runs")
    _validate(prompt, time_zone)
    agent = permissions.get_agent(user, agent_name)
    stored = uploads.store_uploads(files, agent.max_disk_bytes)
    return _start(
        user, agent, _Prompt(prompt, stored, supplied, time_zone, checked), idempotency_key, again_of
    )


def start_from(
    routine: Routine,
    user: User,
    values: Mapping[str, Any],
    files: list[Version],
    paths: Mapping[str, str],
    idempotency_key: str | None,
    again_of: Sequence[str] = (),
    scheduled: bool = False,
) -> Run:
    """Start a routine's run, for someone who may. `paths` has the files that its parameters can name."""
    arguments = parameters.arguments_for(routine, values, paths)
    shown = [
        f"{each.caption}: {given.value}" for each, given in zip(routine.parameters, arguments, strict=True)
    ]
    heading = f"{routine.name}, on its schedule" if scheduled else routine.name
    supplied = Supplied(driver="routine", name=routine.name, code=routine.code)
    prompt = _Prompt("\n".join([heading, *shown]), files, supplied, routine.time_zone)
    return _start(
        user,
        routine.agent,
        prompt,
        idempotency_key,
        again_of,
        title=" · ".join([heading, *shown])[:_TITLE_CHARS],
        routine_id=routine.pk,
        arguments=tuple(arguments),
        values_digest=admission.values_digest(arguments),
    )


def run_again(user: User, run_id: str, idempotency_key: str | None = None) -> Run:
    """Start a new run with an earlier one's first prompt and files. A routine runs as it is now."""
    earlier = _controlled(user, run_id)
    prompt = events.read(earlier.pk, limit=1, types=["prompt"])[0]["data"]
    agent = _agent_of(earlier)
    with ExitStack() as opened:
        files = [
            File(opened.enter_context(blobs.open_blob(each["sha256"])), each["path"])
            for each in prompt["files"]
        ]
        stored = uploads.store_uploads(files, agent.max_disk_bytes)
    supplied = Supplied(**prompt["supplied"]) if prompt.get("supplied") else None
    again_of = [*earlier.again_of, earlier.pk]
    if earlier.routine_id:
        routine = admission.routine_of(earlier, user)
        values = {each.name: each.value for each in earlier.arguments if each.name in routine.types}
        paths = {each.path: each.path for each in stored}
        return start_from(routine, user, values, stored, paths, idempotency_key, again_of)
    return _start(
        user, agent, _Prompt(prompt["text"], stored, supplied, earlier.time_zone), idempotency_key, again_of
    )


def _title(prompt: str) -> str:
    """The prompt's words without its fenced code, or the first line of a prompt that is only code."""
    start = prompt[: _TITLE_CHARS * 10]
    words = _FENCED.sub(" ", start).split()
    if not words and (lines := "".join(_FENCED.findall(start)).strip().splitlines()):
        words = ["Script:", *lines[0].split()]
    return " ".join(words)[:_TITLE_CHARS] or "Untitled"


def _start(
    user: User,
    agent: Agent,
    prompt: _Prompt,
    idempotency_key: str | None,
    again_of: Sequence[str] = (),
    **columns: Any,
) -> Run:
    _require_driver(agent, prompt)
    run = Run(
        again_of=list(again_of[-repeats.MAX_ATTEMPTS :]),
        agent_id=agent.pk,
        agent_name=agent.name,
        requester_id=user.pk,
        requester_name=user.username,
        **{"title": _title(prompt.text)} | columns,
    )
    if idempotency_key:
        run.idempotency_key = digest(idempotency_key)
        run.request_digest = digest(
            [
                agent.pk,
                prompt.text,
                [(file.path, file.blob) for file in prompt.files],
                *([prompt.supplied.code] if prompt.supplied else []),
            ]
        )
        if repeated := _already_started(run):
            return repeated
    with uploads.staged(run.pk, prompt.files) as move_in:
        move_in()
    try:
        with transaction.atomic():
            change = Change(run)
            _prompt(change, user, agent, prompt)
            if run.routine_id:
                admission.admit(run, [file.blob.sha256 for file in prompt.files])
            change.save()
    except (IntegrityError, Conflict):  # The same request, at the same moment.
        if idempotency_key and (repeated := _already_started(run)):
            return repeated
        raise
    return run


@rows.prepared
def started_with(user_id: int, key_digest: str) -> QuerySet[Run]:
    return Run.objects.filter(requester_id=user_id, idempotency_key=key_digest)


def _already_started(run: Run) -> Run | None:
    earlier = next(iter(started_with(run.requester_id, run.idempotency_key or "")), None)
    if earlier and earlier.request_digest != run.request_digest:
        raise Conflict(_KEY_REUSED)
    return earlier


def continue_run(
    user: User,
    run_id: str,
    prompt: str,
    files: Sequence[File] = (),
    idempotency_key: str | None = None,
    supplied: Supplied | None = None,
    time_zone: str = "",
    checked: Proposal | None = None,
    last_seq: int | None = None,
) -> Run:
    """A script that is `checked` already comes with the run's `last_seq` from before that check."""
    run = _controlled(user, run_id)
    _validate(prompt, time_zone)
    agent = _agent_of(run)
    disk_left = agent.max_disk_bytes - run.disk_bytes
    stored = uploads.store_uploads(files, disk_left, taken=uploads.names_in_use(run.pk))
    _require_driver(agent, sent := _Prompt(prompt, stored, supplied, time_zone, checked))
    key = digest([user.pk, idempotency_key]) if idempotency_key else None
    with uploads.staged(run.pk, stored) as move_in, changing(run.pk) as change:
        if key and _already_sent(run, key, sent):
            return change.run
        if not change.run.ended:
            raise Conflict(f"This run is still {change.run.status}. Wait for it to end, or cancel it.")
        if last_seq not in (None, change.run.last_seq):
            raise Conflict("The run went on while this script was being checked. Send it again.")
        move_in()
        endings.abandon_open(change, "the user sent a new message instead.")
        model_history.report_results(change)
        _prompt(change, user, agent, sent, key)
    return change.run


def _already_sent(run: Run, key: str, prompt: _Prompt) -> bool:
    sent = (storable(prompt.text), [file.blob.sha256 for file in prompt.files])
    for earlier in (event["data"] for event in events.read(run.pk, types=["prompt"])):
        if earlier.get("key") == key:
            if (earlier["text"], [file["sha256"] for file in earlier["files"]]) != sent:
                raise Conflict(_KEY_REUSED)
            return True
    return False


def cancel_run(user: User, run_id: str) -> Run:
    with changing(_controlled(user, run_id).pk) as change:
        if change.run.ended:
            raise Conflict(f"This run has already ended: it is {change.run.status}.")
        endings.abandon_open(change, "the run was cancelled.")
        change.run.epoch += 1
        change.set_status(Run.Status.CANCELLED, by=user.username)
        dispatch.current().interrupt(run_id, change.run.epoch)
    return change.run


def retry_run(user: User, run_id: str) -> Run:
    with changing(_controlled(user, run_id).pk) as change:
        if change.run.status != Run.Status.FAILED:
            raise Conflict(f"Only a failed run can be retried; this one is {change.run.status}.")
        if change.run.driver == Run.Driver.ROUTINE:
            admission.require_retry(change.run)
        change.run.error = ""
        change.run.budget_base = budgets.totals(change.run)
        change.emit(event_types.RunRetried(by=user.username))
        change.set_status(Run.Status.QUEUED)
    return change.run


def _controlled(user: User, run_id: str) -> Run:
    run = permissions.get_run(user, run_id)
    permissions.require(permissions.can_start(user), "start, continue or stop runs")
    return run


def _agent_of(run: Run) -> Agent:
    try:
        return run.agent
    except Agent.DoesNotExist:
        raise Conflict("This run's agent was deleted. Start a new run with another agent.") from None


def _validate(prompt: str, time_zone: str) -> None:
    if time_zone and time_zone not in time_zones():
        raise Invalid("The time zone must be a name such as Europe/Berlin.")
    if len(prompt) > settings.CODEACT_MAX_PROMPT_CHARS:
        limit = settings.CODEACT_MAX_PROMPT_CHARS
        raise TooLarge(f"A prompt can have at most {limit:,} characters. Attach long text as a file.")
    if not prompt.strip():
        raise Invalid("The prompt is empty.")


def _require_driver(agent: Agent, prompt: _Prompt) -> None:
    if agent.connection_id is None and prompt.supplied is None:
        raise Conflict(
            f"{agent.name} has no model to answer a prompt. It runs routines and outside clients' scripts."
        )


def _prompt(change: Change, user: User, agent: Agent, prompt: _Prompt, key: str | None = None) -> None:
    run, text = change.run, storable(prompt.text)
    uploaded = [artifacts.record(change, file) for file in prompt.files]
    change.end_grants()
    run.supplied = prompt.supplied
    run.time_zone = prompt.time_zone or run.time_zone
    change.emit(
        event_types.Prompt(
            text=text,
            by=user.username,
            files=[*map(wire.artifact, uploaded)],
            supplied=prompt.supplied,
            key=key,
        )
    )
    if prompt.supplied:
        text += f"\n\nThis script was run, without a model:\n```python\n{prompt.supplied.code}\n```"
    model_history.remember_prompt(change, text, uploaded)
    run.prompter_ids = sorted({*run.prompter_ids, user.pk})
    run.budget_base = budgets.totals(run)
    run.answer = run.error = ""
    change.begin_turn()
    change.set_status(Run.Status.QUEUED)
    if prompt.checked:
        propose(change, agent, prompt.checked)
