from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandParser

from codeact_app.backups import back_up


class Command(BaseCommand):
    help = "Copy the database, keys and files into a new folder, also while serving."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, help="Where to put the backup: a new or an empty folder.")

    def handle(self, folder: Path, **options: Any) -> None:
        folder = folder.expanduser().resolve()
        back_up(folder)
        first = "load its database.dump with pg_restore, " if settings.CODEACT_CLUSTER else ""
        self.stdout.write(f"The backup is in {folder}. It holds the keys to your secrets: keep it private.")
        self.stdout.write(
            f"To restore it, {first}copy the folder, and start with CODEACT_DATA_DIR set to the copy."
        )
