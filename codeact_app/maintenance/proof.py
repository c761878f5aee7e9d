"""A verification's findings in words, and accepting those that have an explanation."""

from collections import Counter
from collections.abc import Iterator

from django.template.defaultfilters import pluralize

from codeact_app.actions import audit
from codeact_app.effects import chain
from codeact_app.effects.verification import Report, verify
from codeact_app.errors import Invalid
from codeact_app.models import Seal

MAX_FAULTS_NAMED = 3


def accept_faults(reason: str, earlier_head: chain.Head | None = None) -> None:
    """Lets later checks pass, so that a known fault does not hide a new one."""
    if not reason.strip():
        raise Invalid("Say why the faults are accepted. The reason is kept with them.")
    if faults := verify(earlier_head=earlier_head).faults:
        with audit.administering(None):
            chain.record_acceptance([fault.key for fault in faults], reason)
            after = {"reason": reason, "faults": [str(fault) for fault in faults]}
            audit.record(None, "accepted", "proof", "faults", after=after)


def counts(report: Report) -> str:
    decisions, effects = report.checked[Seal.Kind.DECISION], report.checked[Seal.Kind.CALL]
    return f"{decisions:,} decision{pluralize(decisions)} and {effects:,} effect{pluralize(effects)}"


def first_faults(report: Report) -> str:
    return " ".join(map(str, report.faults[:MAX_FAULTS_NAMED]))


def remarks(report: Report) -> Iterator[str]:
    """What is no fault, but limits what was proved."""
    pruned: Counter[str] = Counter()
    for each in report.prunings:
        pruned[f"on {each.at:%Y-%m-%d}, as having ended before {each.pruned_before:%Y-%m-%d}"] += len(
            each.pruned
        )
    for when, runs in pruned.items():
        yield f"Pruned: {runs:,} run{pluralize(runs)} with decisions or effects, {when}."
    for fault, acceptance in report.accepted:
        yield f"Accepted on {acceptance.at:%Y-%m-%d} ({acceptance.reason}): {fault}"
    if not report.head_is_noted:
        yield f"The data folder has no {chain.HEAD_FILE}, so a removal of the newest links would not show."
