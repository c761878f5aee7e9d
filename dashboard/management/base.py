from django.core.management import BaseCommand


class PlainCommand(BaseCommand):
    """Starts without loading Typer or running Django's checks, and lists only its own options."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--no-color", "--force-color"),
    }
