from datetime import timedelta
from typing import Annotated

from django.conf import settings
from django.core.management import CommandError
from django.template.defaultfilters import filesizeformat, pluralize
from django.utils import timezone
from django_typer.management import TyperCommand
from typer import Option

from codeact_app.maintenance import retention

MAX_DAYS = 36_500


class Command(TyperCommand):
    help = "Remove runs that ended long ago, and the files that only they needed."
    requires_system_checks: list[str] = []

    def handle(
        self,
        days: Annotated[
            int | None, Option(help="Keep runs for this many days. Default: CODEACT_RETENTION_DAYS.")
        ] = None,
        dry_run: Annotated[bool, Option("--dry-run", help="Say what would go, and remove nothing.")] = False,
    ) -> None:
        if days is None and not settings.CODEACT_RETENTION_DAYS:
            self.stdout.write(
                "Retention is off, so nothing was removed. Set CODEACT_RETENTION_DAYS, or pass --days."
            )
            return
        days = settings.CODEACT_RETENTION_DAYS if days is None else days
        if not 1 <= days <= MAX_DAYS:
            raise CommandError(f"Runs can be kept for 1 to {MAX_DAYS:,} days, not {days}.")
        pruned = retention.prune(timezone.now() - timedelta(days), dry_run=dry_run)
        files, size = len(pruned.file_sizes), sum(pruned.file_sizes)
        self.stdout.write(
            f"{'Would remove' if dry_run else 'Removed'} {pruned.runs:,} run{pluralize(pruned.runs)} "
            f"that ended over {days:,} day{pluralize(days)} ago, and {files:,} stored "
            f"file{pluralize(files)} ({filesizeformat(size)}) that no other run needs."
        )
        for run_id in pruned.kept_as_evidence:
            self.stdout.write(f"Run {run_id} is kept, because its proof fails. See `codeact verify`.")
