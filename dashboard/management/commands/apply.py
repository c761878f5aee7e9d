from pathlib import Path
from typing import Annotated

from django_typer.management import TyperCommand
from typer import Argument, Option

from codeact_app.actions import configuration
from codeact_app.configuration import files


class Command(TyperCommand):
    requires_system_checks: list[str] = []

    def handle(
        self,
        file: Annotated[Path, Argument(help="A TOML file, as `codeact export` prints.")],
        dry_run: Annotated[
            bool, Option("--dry-run", help="Check it, and only say what would change.")
        ] = False,
    ) -> None:
        """Create or update configuration from a TOML file, all or nothing."""
        with file.open("rb") as source:
            entries = files.parse(source.read(files.MAX_BYTES + 1))
        for saved in configuration.apply(None, entries, dry_run):
            place = f"{saved.section.key}.{saved.row.name}"
            keys = f" ({', '.join(saved.changed_keys)})" if saved.changed_keys else ""
            self.stdout.write(f"{saved.action:<9} {place}{keys}")
            for warning in saved.warnings:
                self.stderr.write(f"warning   {place}: {warning}", style_func=self.style.WARNING)
        if not entries:
            self.stdout.write("The file holds no configuration.")
        if dry_run:
            self.stdout.write("Dry run: nothing was saved.")
