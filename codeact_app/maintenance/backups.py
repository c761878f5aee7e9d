"""A backup is a data folder of its own. Restoring is starting the server on a copy of it."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection

from codeact_app.effects.chain import HEAD_FILE
from codeact_app.errors import SetupError
from codeact_app.storage.folders import files_in_use

ORIGIN_FILE = "restored-from"  # Marks a backup, and names the folder that it was made of.
_DUMP_FILE = "database.dump"
_LEFT_OUT = ("codeact.sqlite3*", _DUMP_FILE, "*.lock", f"{HEAD_FILE}*", "address", "lost+found")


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
        # First, so that the copy of the database holds the link that this file names.
        _copy(source / HEAD_FILE, draft / HEAD_FILE)
        # The database goes next: a file is always stored before the row that names it.
        if connection.vendor == "postgresql":
            _dump_postgres(draft / _DUMP_FILE)
        else:
            _copy_sqlite(draft / "codeact.sqlite3")
        for entry in source.iterdir():
            if not any(map(entry.match, _LEFT_OUT)):
                # `keys`, `runs` or `artifacts` may be a link to another disk.
                _copy(entry.resolve(), draft / entry.name)
        (draft / ORIGIN_FILE).write_text(str(source))
        os.sync()
        draft.replace(target)


def _copy_sqlite(target: Path) -> None:
    connection.ensure_connection()
    with closing(sqlite3.connect(target)) as copy:
        connection.connection.backup(copy)


def _dump_postgres(target: Path) -> None:
    from psycopg.conninfo import make_conninfo  # Slow to import.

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
    """Like `copytree`, but skips whatever a running script removes during the copy."""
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
