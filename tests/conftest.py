"""Django on a scratch data folder: SQLite, or PostgreSQL and Redis with CODEACT_TEST_CLUSTER=1.

In a parallel run, each process has a folder and servers of its own.
"""

import asyncio
import importlib
import os
import tempfile
import threading
from contextlib import ExitStack

import pytest

from tests.support import services

_resources = ExitStack()
_TIMEOUT = pytest.StashKey()


def pytest_addoption(parser):
    parser.addoption(
        "--quick",
        action="store_true",
        help="Skip the slow tests.",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    if config.getoption("tx") and not config.getoption("collectonly") and not hasattr(config, "workerinput"):
        return  # This process only hands out the tests.
    for name in list(os.environ):
        if name.startswith(("CODEACT_", "FOUNDRY_", "DATABASE_URL", "REDIS_URL")) and "TEST" not in name:
            del os.environ[name]
    scratch = {"CODEACT_DATA_DIR": _resources.enter_context(tempfile.TemporaryDirectory(prefix="codeact-"))}
    if os.environ.get("CODEACT_TEST_CLUSTER"):
        scratch["DATABASE_URL"] = _resources.enter_context(services.postgres())
        scratch["REDIS_URL"] = _resources.enter_context(services.redis())
    # Tests may use the ORM directly in async code; the servers that they start may not.
    with pytest.MonkeyPatch.context() as patch:
        for name, value in scratch.items():
            patch.setenv(name, str(value))
        patch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")
        import django

        django.setup()
    services.quick = config.getoption("quick")


def pytest_unconfigure(config):
    _resources.close()


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow"):
        services.skip_if_quick()


@pytest.hookimpl(tryfirst=True)
def pytest_timeout_set_timer(item, settings):
    item.stash[_TIMEOUT] = settings


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown(item):
    """pytest-timeout disarms when a test fails, after which a stuck teardown would never end."""
    if settings := item.stash.get(_TIMEOUT, None):
        item.config.hook.pytest_timeout_cancel_timer(item=item)
        item.config.hook.pytest_timeout_set_timer(item=item, settings=settings)


@pytest.fixture(scope="session")
def django_db_setup(django_db_blocker):
    """The scratch database is used as it is: the engine's threads keep their connections to it."""
    from django.core.management import call_command
    from django.db import connection

    with django_db_blocker.unblock():
        call_command("migrate", verbosity=0)
        # Emptying tables between tests would trip the audit log's triggers.
        importlib.import_module("codeact_app.migrations.0002_audit_is_append_only").drop(connection)


@pytest.fixture(autouse=True)
def _forget_the_proofs_head():
    """Each test starts with empty tables, which would look like a chain that was cut off."""
    from django.conf import settings

    (settings.CODEACT_DATA_DIR / "proof-head").unlink(missing_ok=True)


def _person(name, role):
    @pytest.fixture(name=name)
    def person(transactional_db):
        from codeact_app.models import User

        return User.objects.create(username=name, role=role)

    return person


admin = _person("admin", "admin")
operator = _person("operator", "operator")
teammate = _person("teammate", "operator")
requester = _person("requester", "requester")
viewer = _person("viewer", "viewer")


@pytest.fixture
def make_agent(transactional_db):
    from codeact_app.models import Agent, Connection

    def make(name="reporter", tools=(), mounts=(), **fields):
        if "connection" not in fields:
            fields["connection"] = Connection.objects.get_or_create(name="offline", kind="offline")[0]
        agent = Agent.objects.create(name=name, **fields)
        agent.tools.set(tools)
        agent.mounts.set(mounts)
        return agent

    return make


@pytest.fixture
def orm_in_async(monkeypatch):
    """Lets an async test use the ORM directly."""
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")


@pytest.fixture
async def engine(transactional_db, orm_in_async):
    """Runs agents in this process, on the test's event loop."""
    from django.db import connections

    from codeact_app.worker import lifecycle

    await lifecycle.start(run_agents=True)
    # Made here so that the test inherits it: one made in the test's own task would never return to the pool.
    connection = connections["default"]
    yield
    await lifecycle.stop(drain_seconds=0)
    await _database_threads_idle()
    _empty_the_job_queue()
    connection.close()


def _empty_the_job_queue():
    """Django does not empty these tables, and a worker that was cut off would look alive to the next test."""
    from codeact_app.models import rows
    from codeact_app.runtime import dispatch

    if dispatch.current().separate_workers:
        rows.execute("DELETE FROM procrastinate_jobs; DELETE FROM procrastinate_workers", [])


async def _database_threads_idle():
    """A cancelled task's transaction goes on, and could deadlock with the emptying of the tables."""
    from codeact_app.runtime import database

    for threads in (database._quick, database._slow):
        all_free = threading.Barrier(threads._max_workers)
        await asyncio.wait(
            [asyncio.wrap_future(threads.submit(all_free.wait)) for _ in range(all_free.parties)]
        )


@pytest.fixture
def settle(engine):
    """Waits until a run is neither queued nor running, and returns it fresh."""
    from codeact_app.runtime.database import db

    async def wait(run, seconds=60):
        async with asyncio.timeout(seconds):
            while True:
                await db(run.refresh_from_db)
                if run.status not in ("queued", "running"):
                    return run
                await asyncio.sleep(0.01)

    return wait


@pytest.fixture
def desk(settings, tmp_path, make_agent, settle, operator):
    from tests.support.desk import Desk

    return Desk(settings, tmp_path, make_agent, settle, operator)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"db", "transactional_db"} & set(item.fixturenames) or item.get_closest_marker("django_db"):
            item.add_marker("database")


@pytest.fixture
def bank(desk):
    from tests.support.bank import Bank

    return Bank(desk)
