"""What `codeact doctor` looks at. A check returns what it found, or raises what is wrong and its fix."""

import asyncio
import importlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pydantic_monty
from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection
from django.db.models import Q

from codeact_app import connections
from codeact_app.actions.people import first_admin_link
from codeact_app.agents.setup import load_setup
from codeact_app.configuration import SECTIONS, Section
from codeact_app.effects.verification import verify
from codeact_app.errors import SetupError
from codeact_app.examples.installation import foundry_from_environment
from codeact_app.maintenance import proof
from codeact_app.models import Agent, Artifact, Connection, Mount
from codeact_app.monty.execution import pool
from codeact_app.monty.isolation import helpers, jail
from codeact_app.runtime import dispatch
from codeact_app.storage import mounts, vault
from codeact_app.storage.blobs import blob_name
from dashboard.operations import isolation, tracing
from dashboard.operations.failures import explain
from dashboard.operations.schema import prepare_database

LOW_SPACE_MB = 500


class Finding(NamedTuple):
    level: str  # ok, note or FAULT
    subject: str
    text: str


class Note(Exception):
    """Worth knowing, though nothing is broken."""


def examine(probe: bool) -> Iterator[Finding]:
    yield _finding("Data folder", _data_folder)
    yield _finding("Keys", _keys)
    yield _finding("Sandbox", lambda: asyncio.run(_sandbox()))
    yield _finding("Isolation", _isolation)
    for module in settings.CODEACT_TOOL_MODULES:
        yield _finding(f"Tool module {module}", partial(_tool_module, module))
    if tracing.is_wanted():
        yield _finding("Traces", _traces)
    if dispatch.current().separate_workers:
        yield _finding("Redis", _redis)
    yield (database := _finding("Database", _database))
    if database.level == "FAULT":
        return
    if dispatch.current().separate_workers:
        yield _finding("Workers", _workers)
    yield _finding("Stored files", _stored_files)
    yield _finding("Proof", _proof)
    yield _finding("Admins", _admins)
    yield _finding("Models", _models)
    for section in SECTIONS.values():
        for row in section.model.objects.order_by("name"):
            yield _finding(f"{section.noun.capitalize()} {row}", partial(_configured, section, row, probe))


def _finding(subject: str, check: Callable[[], str]) -> Finding:
    try:
        return Finding("ok", subject, check())
    except Note as note:
        return Finding("note", subject, str(note))
    except Exception as error:
        return Finding("FAULT", subject, explain(error))


def _data_folder() -> str:
    folder = settings.CODEACT_DATA_DIR
    free_mb = shutil.disk_usage(folder).free // 2**20
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as trial:
            trial.write(b"?")
    except OSError as error:
        raise SetupError(
            f"{folder} cannot be written ({error.strerror}). Fix that, or change CODEACT_DATA_DIR."
        ) from None
    if free_mb < LOW_SPACE_MB:
        raise Note(f"{folder} has only {free_mb} MB free. Make room, for example with `codeact prune`.")
    return f"{folder}, {free_mb / 1024:,.1f} GB free"


def _keys() -> str:
    folder = settings.CODEACT_DATA_DIR / "keys"
    if folder.stat().st_mode & 0o001 and any(key.stat().st_mode & 0o004 for key in folder.iterdir()):
        raise SetupError(f"Everyone on this machine can read them. Run: chmod -R o= {folder}")
    try:
        vault.seal({"trial": ""})
    except ValueError:
        raise SetupError(
            f"An encryption key is damaged. Correct CODEACT_ENCRYPTION_KEYS, or restore {folder}."
        ) from None
    return "private and usable"


async def _sandbox() -> str:
    try:
        async with asyncio.timeout(30), pool.checkout() as session:
            await session.feed_run("1 + 1")
    except Exception as error:
        raise SetupError(f"Monty cannot run code ({error!r}). Install pydantic-monty again.") from None
    finally:
        await pool.close()
    return f"Monty {pydantic_monty.__version__} runs code"


def _isolation() -> str:
    """A helper tries to read the data folder, which shows that helpers start and that the jail holds."""
    try:
        exposed = helpers.call(jail.can_list, str(settings.CODEACT_DATA_DIR))
    except Exception as error:
        raise SetupError(
            f"A helper process cannot run ({error}). Built-in tools and previews need one."
        ) from None
    finally:
        helpers.close()
    if jail.obstacle():
        raise Note(isolation.describe())
    if exposed:
        raise SetupError(
            "The data folder lies among the libraries that the jail may read. Move it elsewhere."
        )
    return isolation.describe()


def _tool_module(name: str) -> str:
    try:
        return str(importlib.import_module(name).__file__)
    except Exception as error:
        raise SetupError(
            f"It cannot be imported ({type(error).__name__}: {error}). Install it, add its folder to "
            "PYTHONPATH, or take it out of CODEACT_TOOL_MODULES."
        ) from None


def _traces() -> str:
    tracing.start()
    return "the exporter is installed"


def _redis() -> str:
    import redis  # Comes with the `cluster` extra.

    try:
        with redis.Redis.from_url(settings.REDIS_URL, socket_timeout=3, socket_connect_timeout=3) as client:
            client.ping()
    except redis.RedisError as error:
        raise SetupError(
            f"{error} Start it, or correct REDIS_URL. Until then live updates come late."
        ) from None
    return "answers"


def _database() -> str:
    prepare_database()
    if connection.vendor == "postgresql":
        return "PostgreSQL, up to date"
    with connection.cursor() as cursor:
        (verdict,) = cursor.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise SetupError(f"It is damaged ({verdict}). Restore a backup.")
    return "SQLite, whole and up to date"


def _workers() -> str:
    if not (count := dispatch.current().live_workers()):
        raise SetupError("None is running, so runs stay queued. Start `codeact worker`.")
    return f"{count} running"


def _stored_files() -> str:
    folder = Path(default_storage.path(""))
    hashes = Artifact.objects.exclude(Q(sha256="") | Q(sha256__isnull=True)).values_list("sha256", flat=True)
    if lost := sum(not (folder / blob_name(sha256)).exists() for sha256 in hashes.distinct().iterator()):
        raise SetupError(
            f"{lost} of them cannot be found in {folder}. Give every machine the same data folder, "
            "or restore them from a backup."
        )
    return "all present"


def _proof() -> str:
    report = verify()
    if report.faults:
        raise SetupError(f"{proof.first_faults(report)} `codeact verify` lists every fault.")
    if report.accepted or not report.head_is_noted:
        raise Note("It holds, with remarks that `codeact verify` lists.")
    return f"{proof.counts(report)}, as they were written"


def _admins() -> str:
    if first_admin_link():
        raise Note("None can sign in yet. `codeact serve` prints a link to create one.")
    return "there is at least one"


def _models() -> str:
    if foundry_from_environment():
        return "connected, by FOUNDRY_PROJECT_ENDPOINT"
    if not Connection.objects.exclude(kind=Connection.Kind.OFFLINE).exists():
        raise Note("None is connected; the offline connection is only a script. Add one in the admin panel.")
    return "connected"


def _configured(section: Section, row: Any, probe: bool) -> str:
    vault.unseal(getattr(row, "sealed_secrets", ""))
    # Validates the stored row again, as if it were being saved.
    section.load(section.model.objects.get(pk=row.pk), row.name, section.dump(row))
    if isinstance(row, Mount):
        mounts.resolve([row])
    elif isinstance(row, Agent):
        mounts.resolve(load_setup(row.pk).mounts)
    elif isinstance(row, Connection):
        if row.credential == Connection.Credential.AZURE_CLI and not shutil.which("az"):
            raise SetupError(
                "It signs in through the Azure CLI, which is missing. Install it and run `az login`."
            )
        if probe:
            result = asyncio.run(connections.probe(row))
            if not result.ok:
                raise SetupError(result.message)
            return result.message
    if warnings := section.warnings(row):
        raise Note(" ".join(warnings))
    return "usable"
