"""A prepared query gives what its queryset gives, or is refused."""

import importlib

import pytest
from django.db import transaction
from django.db.models import Model
from django.utils import timezone

from codeact_app.access import permissions, tokens
from codeact_app.actions import clients
from codeact_app.actions import people as people_actions
from codeact_app.agents.setup import load_setup
from codeact_app.effects import verification
from codeact_app.models import ApiToken, Execution, Run, User, rows
from codeact_app.worker import lifecycle
from tests.support.site import ROOT


def prepared_queries():
    for path in [*ROOT.glob("codeact_app/**/*.py"), *ROOT.glob("dashboard/**/*.py")]:
        if "rows.prepared" in path.read_text():
            module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
            yield from (each for each in vars(module).values() if isinstance(each, rows.PreparedQuery))


def contents(found):
    return [
        [getattr(row, field.attname) for field in row._meta.fields] if isinstance(row, Model) else row
        for row in found
    ]


async def send_scripts_as_a_client(desk):
    client = tokens.client_for_token(people_actions.create_token(None, desk.operator, "Editor", scope="mcp"))
    for _ in range(2):
        sent = await clients.send_script(
            client, load_setup(desk.agent.pk), "open('/output/b', 'w').write('b')\n1 / 0", None
        )
        await desk.approve(await desk.settle(Run.objects.get(pk=sent.run_id)))
        clients.result(client, sent)


async def use_every_prepared_query(desk, people):
    """Extend this when a new query is not reached, or finds no row."""
    run = await desk.run("await note(text='a')\nawait send(to='b')\nopen('/output/a.txt', 'w').write('a')")
    await desk.approve(run)
    await desk.follow_up(run, "print(1)")
    await desk.approve(await desk.follow_up(await desk.run("kept = 1"), "print(kept)"))
    failed = await desk.run("await note(text='a')\n1 / 0")
    await desk.approve(await desk.approve(await desk.follow_up(failed, "await note(text='a')")))
    await send_scripts_as_a_client(desk)
    await lifecycle.stop()
    verification.verify()
    Execution.objects.update(unsalvaged=True)

    for person in people:
        ApiToken.objects.create(user=person, sha256=tokens.token_digest(person.username))
        tokens.user_for_token(person.username)
        Run.objects.filter(pk=run.pk).update(requester=person)
        permissions.get_run(person, run.pk)
        permissions.get_approval(person, run.approvals.first().pk)
        permissions.get_artifact(person, run.artifacts.get().pk)


async def test_each_prepared_query_gives_the_rows_of_its_queryset(desk, admin, requester, monkeypatch):
    calls, fetch = {query: set() for query in prepared_queries()}, rows.PreparedQuery.__call__

    def record(query, *values, **shape):
        calls[query].add((values, tuple(shape.items())))
        return fetch(query, *values, **shape)

    monkeypatch.setattr(rows.PreparedQuery, "__call__", record)
    await use_every_prepared_query(desk, [admin, desk.operator, requester])

    untested = {query.build for query in calls}
    for query, arguments in calls.items():
        for values, shape in arguments:
            with transaction.atomic():
                expected = contents(query.build(*values, **dict(shape)))
                assert contents(fetch(query, *values, **dict(shape))) == expected, query.build
            if expected:
                untested.discard(query.build)
    assert calls and [build.__name__ for build in untested] == []


@pytest.mark.parametrize(
    ("build", "value"),
    [
        (lambda name: User.objects.filter(username__startswith=name), "op"),
        (lambda name: User.objects.filter(username__endswith=name), "or"),
        (lambda name: User.objects.filter(username__icontains=name), "ERA"),
        (lambda name: User.objects.filter(username=name.lower()), "OPERATOR"),
        (lambda name: User.objects.filter(username=name.strip()), " operator"),
        (lambda name: User.objects.filter(username=name) if name else User.objects.all(), ""),
        (lambda name: User.objects.filter(username=name, date_joined__lt=timezone.now()), "operator"),
        (lambda number: User.objects.filter(pk__gt=number - 1), 1),
        (lambda number: User.objects.all()[:number], 1),
        (lambda active: User.objects.filter(is_active=active), False),
    ],
)
def test_a_query_that_would_give_wrong_rows_is_refused(db, build, value):
    with pytest.raises(TypeError, match=r"cannot be prepared|only str and int"):
        rows.prepared(build)(value)
