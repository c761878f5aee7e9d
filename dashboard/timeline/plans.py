"""A plan as its reviewer has it now: the proposed calls, with their ticks and edits."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, reduce
from heapq import nlargest
from typing import Any

from codeact_app.effects import amounts
from dashboard.timeline.blocks import Data

CHOICES = ("exclude", "repeat", "happened")
SHOWN_LARGEST = 3

_IDENTIFIER = re.compile(r"(^|_)(id|ID)$|[a-z]Id$")  # A number, but its sum means nothing.


@dataclass
class Row:
    call: Data
    arguments: Data
    choice: str  # One of CHOICES, or "" for what a plain approval does.
    edited: bool
    same_as: int | None = None  # An earlier row that would make the very same call.

    @property
    def index(self) -> int:
        return self.call["index"]

    @property
    def earlier(self) -> str | None:
        return self.call["earlier"]

    @property
    def made(self) -> bool:
        return self.choice == "repeat" or not (self.earlier or self.choice)

    @property
    def unsettled(self) -> bool:
        return self.earlier == "unknown" and not self.choice

    @property
    def refused(self) -> bool:
        return self.choice == "exclude"

    @property
    def skipped(self) -> bool:
        return self.choice == "happened" or (self.earlier == "done" and not self.choice)

    @property
    def label(self) -> str:
        """What a person would call it by: its first argument that is text."""
        texts = (value for value in self.arguments.values() if isinstance(value, str))
        return next((text for text in texts if amounts.number(text) is None), f"call {self.index}")


# The kinds of row that are counted, and that the table can be narrowed to: their words, and their test.
# Each row has one fate, and any number of flags.
Kinds = dict[str, tuple[str, Callable[[Row], Any]]]
FATES: Kinds = {
    "skipped": ("already done, skipped", lambda row: row.skipped),
    "new": ("new", lambda row: row.made and not row.earlier),
    "again": ("to make again", lambda row: row.choice == "repeat"),
    "unsettled": ("with an unknown outcome", lambda row: row.unsettled),
    "excluded": ("left out", lambda row: row.refused),
}
FLAGS: Kinds = {
    "edited": ("edited", lambda row: row.edited),
    "elsewhere": ("also made by another script", lambda row: row.made and row.call.get("elsewhere")),
    "twins": ("identical to another row", lambda row: row.same_as),
}
KINDS = FATES | FLAGS


@dataclass
class Total:
    tool: str
    argument: str
    currency: str
    amount: str
    largest: list[tuple[str, Row]]
    negatives: int  # They make the total smaller than what moves.


class Plan:
    def __init__(
        self,
        approval: Data,
        choices: Mapping[int, str] | None = None,
        edited: Mapping[int, Data] | None = None,
    ) -> None:
        self.approval = approval
        self.agreed = {index: choice for choice in CHOICES for index in approval.get(choice, ())}
        self._choices, self._edited = choices or {}, edited or {}
        self.rows = [self._row(call) for call in approval["calls"]]
        self.made = [row for row in self.rows if row.made]
        self.tools = list(dict.fromkeys(row.call["tool"] for row in self.rows))
        first: dict[str, int] = {}
        for row in self.made:
            index = first.setdefault(repr((row.call["tool"], sorted(row.arguments.items()))), row.index)
            row.same_as = index if index != row.index else None

    def _row(self, call: Data) -> Row:
        index = call["index"]
        # Any approver can leave a call out. A repeat takes every approver's own word.
        fixed = self.approval["status"] != "pending" or self.agreed.get(index) == "exclude"
        choice = self.agreed.get(index, "") if fixed else self._choices.get(index, "")
        edited = index in self._edited or "proposed_arguments" in call
        return Row(call, self._edited.get(index, call["arguments"]), choice, edited)

    @cached_property
    def counts(self) -> dict[str, int]:
        return {kind: sum(bool(test(row)) for row in self.rows) for kind, (_, test) in KINDS.items()}

    def counted(self, kinds: Kinds, always: str = "") -> list[tuple[str, str, int]]:
        """The kinds that some row is of, each with its words and its count."""
        present = (kind for kind in kinds if self.counts[kind] or kind == always)
        return [(kind, kinds[kind][0], self.counts[kind]) for kind in present]

    @property
    def fates(self) -> list[tuple[str, str, int]]:
        return self.counted(FATES)

    @property
    def flags(self) -> list[tuple[str, str, int]]:
        return self.counted(FLAGS)

    @property
    def causes(self) -> list[tuple[str, str | None]]:
        """Why it asks, with the policy if there is one. The usual causes need no telling."""
        causes = dict.fromkeys((row.call["why"], row.call.get("policy")) for row in self.rows)
        return [cause for cause in causes if cause[0] not in ("always_require", "repeat")]

    @property
    def has_new_edits(self) -> bool:
        return bool(self._edited)

    @property
    def tool_counts(self) -> list[tuple[str, int]]:
        made = Counter(row.call["tool"] for row in self.made)
        return [(tool, made[tool]) for tool in self.tools]

    @cached_property
    def stops_at(self) -> tuple[Row, int] | None:
        """The first refusal that the script does not catch, and how many ticked calls come after it."""
        row = next((row for row in self.rows if row.refused and row.call.get("stops")), None)
        return (row, sum(later.index > row.index for later in self.made)) if row else None

    @cached_property
    def numeric(self) -> dict[tuple[str, str], Decimal]:
        """For each tool's argument that can be added up, a zero with the decimal places to show."""
        columns: dict[tuple[str, str], list[Any]] = defaultdict(list)
        for row in self.rows:
            for name, value in row.arguments.items():
                if value is not None:
                    columns[row.call["tool"], name].append(value)
        return {
            (tool, name): Decimal(0) if all(type(value) is int for value in values) else amounts.CENTS
            for (tool, name), values in columns.items()
            if not _IDENTIFIER.search(name)
            and (name in self.approval["totals"].get(tool, ()) or amounts.total(values) is not None)
        }

    def number(self, row: Row, name: str) -> Decimal | None:
        zero = self.numeric.get((row.call["tool"], name))
        number = None if zero is None else amounts.number(row.arguments.get(name))
        return None if zero is None or number is None else amounts.EXACT.add(number, zero)

    @cached_property
    def totals(self) -> list[Total]:
        """Of the calls that would be made. Amounts in different currencies are never added together."""
        columns: dict[tuple[str, str, str], list[tuple[Decimal, Row]]] = defaultdict(list)
        for row in self.made:
            for name in row.arguments:
                if (number := self.number(row, name)) is not None:
                    columns[row.call["tool"], name, amounts.currency_of(row.arguments)].append((number, row))
        return [
            Total(
                *key,
                amount=f"{reduce(amounts.EXACT.add, (number for number, _ in column)):,f}",
                largest=[
                    (f"{number:,f}", row)
                    for number, row in nlargest(SHOWN_LARGEST, column, key=lambda pair: abs(pair[0]))
                ],
                negatives=sum(number < 0 for number, _ in column),
            )
            for key, column in columns.items()
        ]
