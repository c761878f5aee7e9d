from django.conf import settings
from django_typer.management import TyperCommand

from codeact_app.maintenance.keys import rotate_keys


class Command(TyperCommand):
    requires_system_checks: list[str] = []

    def handle(self) -> None:
        """Encrypt the stored secrets with a new key. The server may keep running."""
        self.stdout.write(f"Entries whose secrets were encrypted again: {rotate_keys()}.")
        if settings.CODEACT_ENCRYPTION_KEYS_FILE:
            self.stdout.write("The old key is gone. Make a new backup.")
        else:
            self.stdout.write("They use the first key in CODEACT_ENCRYPTION_KEYS. The others can be removed.")
