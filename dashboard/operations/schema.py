"""Creates the database and keeps its tables up to date, also when several processes start at once."""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from filelock import FileLock

from codeact_app.errors import SetupError

_MIGRATION_LOCK = int.from_bytes(b"codeact")


def prepare_database() -> None:
    with _migration_lock():
        shipped, applied = _shipped_migrations(), _applied_migrations()
        if any(app == "codeact_app" for app, _ in applied - shipped):
            raise SetupError(
                "This database was made by a newer version of CodeAct Dashboard. "
                "Install that version, or restore a backup made with this one."
            )
        if shipped - applied:
            call_command("migrate", verbosity=0, interactive=False)
    connection.close()


def _shipped_migrations() -> set[tuple[str, str]]:
    """By file name: loading them, as Django does, would slow every command."""
    return {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path, "migrations"))])
        if module.name[0].isdigit()
    }


def _applied_migrations() -> set[tuple[str, str]]:
    if "django_migrations" not in connection.introspection.table_names():
        return set()
    with connection.cursor() as cursor:
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(cursor.fetchall())


@contextmanager
def _migration_lock() -> Iterator[None]:
    if connection.vendor == "postgresql":
        # Outside the pool, which reports only that it timed out, and not why.
        backend: Any = connection
        with connection.wrap_database_errors:
            holder = backend.Database.connect(**backend.get_connection_params(), autocommit=True)
        with holder:
            holder.execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
            yield
    else:
        with FileLock(settings.CODEACT_DATA_DIR / "migrate.lock"):
            yield
