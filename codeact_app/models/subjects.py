"""What an approval asks about, and the votes on it. The digest covers every field of a subject."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Tag

from codeact_app.models.records import Moment, Record, omitted_if_empty

Why = Literal["always_require", "not_in_summary", "outside_rule", "repeat", "policy", "cap"]
FileEffect = Literal["read", "write", "delete", "move"]
Totals = dict[str, dict[str, str]]  # By tool and numeric argument.


class Edit(Record):
    """One reviewer's change: the code, or one call's arguments, as they left it."""

    by: str
    at: Moment
    code: str | None = omitted_if_empty()
    index: int | None = omitted_if_empty()
    arguments: dict[str, Any] | None = omitted_if_empty()


class _Subject(Record):
    changes: tuple[str, ...] = omitted_if_empty(())  # To the agent's tools and mounts since it last asked.
    restored: bool = omitted_if_empty(False)  # From a backup: it may have run since that was made.
    edits: tuple[Edit, ...] = omitted_if_empty(())
    edited_by: str | None = omitted_if_empty()  # The latest edit's author.


class RoutineDetails(Record):
    arguments: tuple[tuple[str, str], ...]  # This run's: each name, and its value as Python writes it.
    schedule: str
    asks_because: str  # Why an earlier approval has ended, if there was one.
    approved_code: str | None  # What that was for, if the code has changed since.


class CodeSubject(_Subject):
    code: str
    summary: dict[str, Any]  # EffectSummary.to_dict() of `code`.
    proposed_code: str | None = omitted_if_empty()
    routine: str | None = omitted_if_empty()  # Approving it unedited covers this routine's later runs.
    routine_details: RoutineDetails | None = omitted_if_empty()


class FileSubject(_Subject):
    path: str
    mount_path: str
    operation: str
    line: int | None
    why: Why


class PlannedCall(Record):
    index: int
    tool: str
    arguments: dict[str, Any]
    line: int | None = None
    why: Why
    earlier: Literal["done", "unknown"] | None = None  # On a repeat: the outcome of the effect it repeats.
    reached: bool = True  # The script waits on this very call. The others were seen by the look-ahead.
    policy: str | None = omitted_if_empty()  # The one that asks.
    elsewhere: str | None = omitted_if_empty()  # A run with an identical recent effect.
    stops: bool = omitted_if_empty(False)  # The script does not catch a refusal here.
    proposed_arguments: dict[str, Any] | None = omitted_if_empty()


class PlannedFile(Record):
    path: str
    effect: FileEffect


class _Calls(_Subject):
    complete: bool = False  # The look-ahead reached the script's end.
    stopped: str | None = omitted_if_empty()  # Otherwise, why more may follow.
    files: tuple[PlannedFile, ...] = omitted_if_empty(())  # Changes to shared files that are still to come.
    others: int = omitted_if_empty(0)  # Changing calls still to come that need nobody, or other approvers.
    # Effects of these tools that unfinished scripts left, and that no call repeats exactly.
    unmatched: int = omitted_if_empty(0)
    approvers: str | None = None  # The group that must decide.
    least_approvals: int = omitted_if_empty(1)  # By a policy. The agent may need more.


class CallSubject(_Calls, PlannedCall):
    @property
    def calls(self) -> tuple[PlannedCall, ...]:
        return (self,)


class PlanSubject(_Calls):
    calls: tuple[PlannedCall, ...]
    totals: Totals  # Without the repeats.
    totals_by_currency: dict[str, Totals] | None = omitted_if_empty()  # If the calls name a currency.


def kind_of(subject: Any) -> str:
    fields = subject if isinstance(subject, dict) else vars(subject)
    telling = {"code": "code", "calls": "plan", "tool": "call"}
    return next((kind for field, kind in telling.items() if field in fields), "file")


CallsSubject = CallSubject | PlanSubject
Subject = Annotated[
    Annotated[CodeSubject, Tag("code")]
    | Annotated[CallSubject, Tag("call")]
    | Annotated[PlanSubject, Tag("plan")]
    | Annotated[FileSubject, Tag("file")],
    Discriminator(kind_of),
]


class Choices(Record):
    """What a reviewer said of single calls, by index."""

    exclude: tuple[int, ...] = omitted_if_empty(())  # Refused.
    repeat: tuple[int, ...] = omitted_if_empty(())  # Repeats to make again.
    happened: tuple[int, ...] = omitted_if_empty(())  # Repeats of unknown effects that did happen.


class Vote(Choices):
    id: int  # The person's.
    by: str
    at: Moment
    access_version: int = 0
    allow_next: int = 0
    grant: bool = False


def agreed(votes: tuple[Vote, ...]) -> Choices:
    """Any approver can refuse a call, and it takes all of them to settle a repeat."""
    if not votes:
        return Choices()
    return Choices(
        exclude=tuple(sorted(set().union(*(vote.exclude for vote in votes)))),
        repeat=tuple(sorted(set.intersection(*(set(vote.repeat) for vote in votes)))),
        happened=tuple(sorted(set.intersection(*(set(vote.happened) for vote in votes)))),
    )
