from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from django.db import connection

from codeact_app.maintenance.backups import back_up
from dashboard.management.base import PlainCommand


class Command(PlainCommand):
    help = "Copy the database, keys and files into a new folder, also while serving."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, help="Where to put the backup: a new or an empty folder.")

    def handle(self, folder: Path, **options: Any) -> None:
        folder = folder.expanduser().resolve()
        back_up(folder)
        first = "load its database.dump with pg_restore, " if connection.vendor == "postgresql" else ""
        self.stdout.write(f"The backup is in {folder}. It holds the keys to your secrets: keep it private.")
        self.stdout.write(
            f"To restore it, {first}copy the folder, and start with CODEACT_DATA_DIR set to the copy."
        )
