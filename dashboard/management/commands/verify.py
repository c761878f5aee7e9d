import re
from typing import Any

from django.core.management import CommandParser
from django.template.defaultfilters import pluralize

from codeact_app.effects.chain import Head
from codeact_app.effects.verification import verify
from codeact_app.errors import Conflict, Invalid
from codeact_app.maintenance import proof
from dashboard.management.base import PlainCommand


class Command(PlainCommand):
    help = "Check that no stored decision or effect was altered or removed."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--head", help="A head that an earlier check printed. The chain must still hold it."
        )
        parser.add_argument(
            "--accept",
            metavar="REASON",
            help="Record today's faults as accounted for. They are still listed.",
        )

    def handle(self, head: str | None, accept: str | None, **options: Any) -> None:
        earlier = None if head is None else _parse(head)
        if accept is not None:
            proof.accept_faults(accept, earlier)
        report = verify(earlier_head=earlier)
        for line in proof.remarks(report):
            self.stdout.write(line)
        for fault in report.faults:
            self.stdout.write(self.style.ERROR(str(fault)))
        if count := len(report.faults):
            raise Conflict(
                f"The proof fails, with {count:,} fault{pluralize(count)}. {proof.first_faults(report)}"
            )
        self.stdout.write(f"Verified: {proof.counts(report)}.")
        if report.head.number:
            self.stdout.write(f"Head: {report.head}")


def _parse(text: str) -> Head:
    if not (found := re.fullmatch(r"([0-9]{1,15}):([0-9a-f]{64})", text.strip())):
        raise Invalid("Give --head as `codeact verify` printed it: a number, a colon and 64 characters.")
    return Head(number=int(found[1]), mac=found[2])
