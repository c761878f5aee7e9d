import sys

from django_typer.management import TyperCommand

from codeact_app.actions import audit
from codeact_app.configuration import files


class Command(TyperCommand):
    requires_system_checks: list[str] = []

    def handle(self) -> None:
        """Print the configuration as TOML, without secrets."""
        with audit.one_at_a_time():
            text = files.export()
        sys.stdout.buffer.write(text.encode())  # TOML is UTF-8, whatever the terminal's locale.
