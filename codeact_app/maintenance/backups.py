"""A backup is a data folder of its own. Restoring is starting the server on a copy of it."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection
from filelock import FileLock

from codeact_app.errors import InvalidFields, SetupError
from codeact_app.models import Mount, Run

_ORIGIN_FILE = "restored-from"
_DUMP_FILE = "database.dump"
_LEFT_OUT = ("codeact.sqlite3*", _DUMP_FILE, "*.lock", "address", "lost+found")
_WAS_UNDER_WAY = (
    "This run was under way when the backup was made, so it may have done more than is shown here. "
    "Check its effects before you retry it."
)


def back_up(target: Path) -> None:
    source: Path = settings.CODEACT_DATA_DIR
    if target.is_relative_to(source):
        raise SetupError(f"Choose a place outside the data folder, {source}.")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise SetupError(f"{target} is in use. Name a new or an empty folder.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with files_in_use(), tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}-") as scratch:
        draft = Path(scratch, "backup")
        draft.mkdir(mode=0o700)
        # The database goes first: a file is always stored before the row that names it.
        if connection.vendor == "postgresql":
            _dump_postgres(draft / _DUMP_FILE)
        else:
            _copy_sqlite(draft / "codeact.sqlite3")
        for entry in source.iterdir():
            if not any(map(entry.match, _LEFT_OUT)):
                # `keys`, `runs` or `artifacts` may be a link to another disk.
                _copy(entry.resolve(), draft / entry.name)
        (draft / _ORIGIN_FILE).write_text(str(source))
        os.sync()
        draft.replace(target)


def files_in_use() -> FileLock:
    """Held by a backup, and by whatever removes files or keys that its copy of the rows may need."""
    return FileLock(settings.CODEACT_DATA_DIR / "backup.lock")


def _copy_sqlite(target: Path) -> None:
    connection.ensure_connection()
    with closing(sqlite3.connect(target)) as copy:
        connection.connection.backup(copy)


def _dump_postgres(target: Path) -> None:
    from psycopg.conninfo import make_conninfo

    if not shutil.which("pg_dump"):
        raise SetupError("pg_dump is not on the PATH. Install PostgreSQL's client programs.")
    parameters: dict[str, Any] = connection.get_connection_params()
    password = {"PGPASSWORD": parameters.pop("password")} if "password" in parameters else {}
    for django_only in ("cursor_factory", "context", "prepare_threshold", "options"):
        parameters.pop(django_only, None)
    command = ["pg_dump", "--format=custom", f"--file={target}", f"--dbname={make_conninfo(**parameters)}"]
    dump = subprocess.run(command, env=os.environ | password, capture_output=True, text=True)
    if dump.returncode:
        raise SetupError(dump.stderr.strip())


def _copy(source: Path, target: Path) -> None:
    """Unlike `copytree`, passes over what a running script has just removed."""
    try:
        if source.is_dir() and not source.is_symlink():
            entries = list(source.iterdir())
            target.mkdir()
            for entry in entries:
                _copy(entry, target / entry.name)
            shutil.copystat(source, target)
        elif source.is_symlink() or source.is_file():
            shutil.copy2(source, target, follow_symlinks=False)
    except FileNotFoundError:
        if os.path.lexists(source):
            raise


def settle_restored() -> None:
    """The first start on a restored folder."""
    marker: Path = settings.CODEACT_DATA_DIR / _ORIGIN_FILE
    if not marker.exists():
        return
    with FileLock(settings.CODEACT_DATA_DIR / "restore.lock"), suppress(FileNotFoundError):
        _move_mounts(Path(marker.read_text()))
        _stop_runs()
        marker.unlink()


def _move_mounts(origin: Path) -> None:
    from codeact_app.actions import configuration
    from codeact_app.configuration import Entry, section_of

    section = section_of(Mount)
    for mount in Mount.objects.all():
        if origin != settings.CODEACT_DATA_DIR and Path(mount.host_path).is_relative_to(origin):
            table = section.dump(mount) | {"host_path": str(Path(mount.host_path).relative_to(origin))}
            with suppress(InvalidFields):  # Its runs, and `codeact doctor`, say what is wrong with it.
                configuration.save(None, Entry(section, mount.name, table))


def _stop_runs() -> None:
    """The original went on after the copy was made. Going on here too would repeat its effects."""
    from codeact_app.runs.change import changing
    from codeact_app.runs.endings import fail_run

    under_way = Run.objects.filter(status__in=[Run.Status.QUEUED, Run.Status.RUNNING])
    for run_id in list(under_way.values_list("id", flat=True)):
        with changing(run_id) as change:
            fail_run(change, _WAS_UNDER_WAY)
