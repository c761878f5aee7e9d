"""All that stands behind one running script, and how much of it the script has used."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from codeact_app.agents.setup import AgentSetup
from codeact_app.approvals import requests
from codeact_app.effects.caps import Caps
from codeact_app.effects.ledger import fingerprint, identity
from codeact_app.effects.repeats import Earlier
from codeact_app.models import Approval, Effect, Execution
from codeact_app.models.capabilities import Scope
from codeact_app.models.subjects import CallsSubject, PlannedCall, agreed
from codeact_app.monty import EffectSummary, HostCall
from codeact_app.monty.schema.sizes import off_the_loop_if_large

Via = Effect.Via


class Basis(NamedTuple):
    """Who or what allowed, or refused, a call."""

    via: str
    by: str = ""
    approval_id: str | None = None

    @classmethod
    def of(cls, approval: Approval, if_person: str = Via.PERSON) -> "Basis":
        via = if_person if approval.decided_via == Approval.Via.PERSON else approval.decided_via
        return cls(via, approval.decided_by, approval.pk)


class Row(NamedTuple):
    """One call that a person was shown. It answers for one real call."""

    approval: Approval
    call: PlannedCall
    choice: str  # "exclude", "repeat", "happened" or "".

    @property
    def mark(self) -> str:
        return f"{self.approval.key}#{self.call.index}"


@dataclass
class Used:
    """Kept across a script's pauses."""

    marks: set[str] = field(default_factory=set)  # Of rows, and of the earlier effects that calls matched.
    allowances: Counter[str] = field(default_factory=Counter)

    def copy(self) -> "Used":
        return Used(self.marks.copy(), self.allowances.copy())


def mark_of(earlier: Earlier) -> str:
    return f"effect#{earlier.id}"


class Authority:
    """Good for one pass over a script's calls: a call that has to wait keeps its row from the next."""

    def __init__(
        self,
        setup: AgentSetup,
        execution: Execution,
        approvals: Sequence[Approval],
        earlier: Iterable[Earlier],
        used: Used,
        caps: Caps,
    ) -> None:
        self.setup, self.used, self.caps = setup, used, caps
        self.run_id = execution.run_id
        self.at: datetime | None = None  # When the call was made, if not now.
        self.standing = requests.in_force(approvals, setup.capabilities)
        # An agent that runs code unasked has no approved summary to be held to.
        code = next((each for each in reversed(approvals) if each.kind == Approval.Kind.CODE), None)
        self.script = Basis.of(code, Via.SCRIPT) if code else Basis(Via.AGENT)
        self.summary = EffectSummary.from_dict(execution.summary or {}) if code else None
        self.scope: Scope | None = execution.scope
        self.planned_files: set[tuple[str, str]] = set()
        self._refused: set[str] = set()  # Calls that a person has said no to.
        self._allowances: dict[str, list[Approval]] = defaultdict(list)
        self._reached: dict[int, Row] = {}
        self._foreseen: dict[tuple[str, str | None], deque[Row]] = defaultdict(deque)
        for approval in self.standing.values():
            if isinstance(approval.subject, CallsSubject):
                self._add(approval, approval.subject)
        self._earlier: dict[str, deque[Earlier]] = defaultdict(deque)
        self._matched = used.marks.copy()
        for each in earlier:
            for known_as in each.fingerprints:
                self._earlier[known_as].append(each)

    def _add(self, approval: Approval, subject: CallsSubject) -> None:
        choices = {index: choice for choice, indexes in agreed(approval.votes) for index in indexes}
        for call in subject.calls:
            row = Row(approval, call, choices.get(call.index, ""))
            asked = identity(
                call.tool, call.arguments if call.proposed_arguments is None else call.proposed_arguments
            )
            if row.choice == "exclude" or approval.status == Approval.Status.REJECTED:
                self._refused.add(asked)
            if row.mark in self.used.marks:
                continue
            if call.reached:
                self._reached[call.index] = row
            else:
                self._foreseen[asked, call.earlier].append(row)
        if approval.status == Approval.Status.APPROVED:
            self.planned_files.update((file.effect, file.path) for file in subject.files)
        if approval.allowance:
            self._allowances[subject.calls[0].tool].append(approval)

    async def take_row(self, call: HostCall, earlier: str | None) -> Row | None:
        """A held call is known by its index, since a default such as a new id differs at each review."""
        if (row := self._reached.pop(call.index, None)) and row.call.earlier == earlier:
            return row
        rows = self._foreseen.get((await _identity_of(call), earlier)) if self._foreseen else None
        return rows.popleft() if rows else None

    async def was_refused(self, call: HostCall) -> bool:
        return bool(self._refused) and await _identity_of(call) in self._refused

    async def take_earlier(self, call: HostCall) -> Earlier | None:
        if not self._earlier:
            return None
        schema = self.setup.functions[call.tool].parameters()
        candidates = self._earlier.get(
            await off_the_loop_if_large(call.arguments, fingerprint, call.tool, call.arguments, schema)
        )
        while candidates:
            if (mark := mark_of(earlier := candidates.popleft())) not in self._matched:
                self._matched.add(mark)
                return earlier
        return None

    def has_matched(self, earlier: Earlier) -> bool:
        return mark_of(earlier) in self._matched

    def use_allowance(self, tool: str) -> Basis | None:
        spent = self.used.allowances[tool]
        for approval in self._allowances.get(tool, ()):
            if (spent := spent - approval.allowance) < 0:
                self.used.allowances[tool] += 1
                return Basis.of(approval, Via.ALLOWANCE)
        return None

    @property
    def strayed(self) -> bool:
        """Whether rows that were approved are still unused, which means that the script did otherwise."""
        rows = (row for waiting in self._foreseen.values() for row in waiting)
        return any(row.approval.status == Approval.Status.APPROVED for row in rows)


async def _identity_of(call: HostCall) -> str:
    return await off_the_loop_if_large(call.arguments, identity, call.tool, call.arguments)
