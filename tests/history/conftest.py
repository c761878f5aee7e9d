import io
import shutil
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from django.test import Client
from django.utils import timezone


@pytest.fixture(autouse=True)
def empty_folders(settings):
    for name in ("artifacts", "runs"):
        shutil.rmtree(settings.CODEACT_DATA_DIR / name, ignore_errors=True)


@pytest.fixture
def agent(make_agent):
    return make_agent()


@pytest.fixture
def past_run(agent, operator):
    """A run as the engine leaves it, without running anything."""
    from codeact_app.models import Run
    from codeact_app.runs.change import changing
    from codeact_app.runs.events import Draft

    def make(prompt="Hello", *, code="", answer="", tools=(), by=operator, agent=agent, days_ago=0, **fields):
        at = timezone.now() - timedelta(days=days_ago)
        run = Run.objects.create(
            agent=agent,
            agent_name=agent.name,
            requester=by,
            requester_name=by.username,
            title=prompt[:200],
            **{"status": "completed", "created_at": at, "status_at": at, **fields},
        )
        with changing(run.id) as change:
            change.drafts.append(Draft("prompt", {"text": prompt, "by": by.username, "files": []}))
            if code:
                change.drafts.append(
                    Draft("execution.proposed", {"number": 1, "code": code, "diagnostics": []})
                )
            for index, tool in enumerate(tools):
                change.drafts.append(
                    Draft("call.started", {"execution": "", "index": index, "tool": tool, "arguments": {}})
                )
            if answer:
                change.drafts.append(Draft("message.completed", {"text": answer}))
        return change.run

    return make


@pytest.fixture
def add_decision():
    from codeact_app.models import Approval, Execution
    from codeact_app.runs import seals
    from codeact_app.runs.change import changing
    from codeact_app.runs.events import Draft

    def add(run, status, seconds, via="person"):
        asked = timezone.now()
        execution = Execution.objects.create(run=run, number=run.executions.count() + 1, status="succeeded")
        approval = Approval.objects.create(
            run=run,
            execution=execution,
            kind="code",
            status=status,
            subject={"code": "", "summary": {}},
            capabilities={"tools": {}, "mounts": {}},
            created_at=asked,
            expires_at=asked,
            decided_at=asked + timedelta(seconds=seconds),
            decided_via=via,
        )
        seals.seal(decision=[approval.pk])
        with changing(run.id) as change:
            change.drafts.append(Draft("approval.decided", {}))

    return add


@pytest.fixture
def add_effect(run):
    from django.db import transaction

    from codeact_app.effects import ledger
    from codeact_app.models import Effect, Execution

    def add(arguments=None, *, run=run, **fields):
        execution = Execution.objects.get_or_create(run=run, number=1, defaults={"status": "succeeded"})[0]
        usual = {"tool": "refund", "outcome": "done", "authorised_via": "agent", "ended_at": timezone.now()}
        effect = Effect(
            run=run,
            execution=execution,
            index=run.effects.count(),
            arguments=arguments or {},
            **usual | fields,
        )
        with transaction.atomic():
            ledger.save([effect])
        return effect

    return add


@pytest.fixture
def run(past_run):
    return past_run()


@pytest.fixture
def add_file(run):
    from codeact_app.models import Artifact
    from codeact_app.runs import artifacts
    from codeact_app.runs.change import changing
    from codeact_app.storage import blobs

    def add(path, content=None, *, run=run, kind="written", shared_root=""):
        data = content.encode() if isinstance(content, str) else content
        blob = blobs.Blob("", 0) if kind == "deleted" else blobs.store(io.BytesIO(data))
        version = artifacts.Version(
            Artifact.Kind(kind), path, "/" + path.split("/")[1], blob, str(shared_root)
        )
        with changing(run.id) as change:
            return artifacts.record(change, version)

    return add


@pytest.fixture
def signed_in():
    def sign_in(person):
        client = Client()
        client.force_login(person)
        return client

    return sign_in


@pytest.fixture
def site(signed_in, operator):
    return signed_in(operator)


@pytest.fixture
def chunks():
    """A streamed response's body. One over a plain iterator fails here, as Django would buffer it."""

    @async_to_sync
    async def read(response):
        assert response.status_code == 200
        return [chunk async for chunk in response.streaming_content]

    return read
