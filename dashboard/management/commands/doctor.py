from typing import Any

from django.core.management import CommandParser

from codeact_app.errors import SetupError
from dashboard.management.base import PlainCommand
from dashboard.operations import doctor


class Command(PlainCommand):
    help = "Check the installation, and say how to fix what is wrong."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--probe", action="store_true", help="Also test each model, with two requests.")

    def handle(self, probe: bool, **options: Any) -> None:
        styles = {"ok": self.style.SUCCESS, "note": self.style.WARNING, "FAULT": self.style.ERROR}
        faults = []
        for finding in doctor.examine(probe):
            self.stdout.write(
                f"{styles[finding.level](f'{finding.level:<5}')}  {finding.subject}: {finding.text}"
            )
            if finding.level == "FAULT":
                faults.append(f"{finding.subject}: {finding.text}")
        if faults:
            raise SetupError("\n  ".join(["Fix this first:", *faults]))
