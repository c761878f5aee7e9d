"""Finds the decisions and effects that were altered, added or removed behind the product's back."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db import DatabaseError, connection, transaction
from django.db.models import QuerySet

from codeact_app.digests import digest
from codeact_app.effects import chain
from codeact_app.effects.chain import Body, Head
from codeact_app.models import Approval, Effect, Link, Run, Seal, rows
from codeact_app.runs import calls, events, seals
from codeact_app.runs.seals import Kind, Stored

_NOUNS = {Kind.DECISION: "decision", Kind.CALL: "effect", Kind.OUTCOME: "the outcome of effect"}
_OPEN_OUTCOME = [Effect.Outcome.UNKNOWN, None, "", "", None]
_WRONG_KEY = (
    "No link of the chain matches this installation's keys. Restore keys/proof.keys in the data folder, or "
    "correct CODEACT_PROOF_KEYS. If the keys are right, the whole chain was replaced."
)


class Fault(NamedTuple):
    run_id: str  # Empty if no run can be named.
    text: str
    state: str = ""  # Of what was found, so that accepting this fault accepts no further change.

    def __str__(self) -> str:
        return f"Run {self.run_id}: {self.text}" if self.run_id else self.text

    @property
    def key(self) -> str:
        return digest(self)


@dataclass
class Report:
    faults: list[Fault] = field(default_factory=list)
    accepted: list[tuple[Fault, Body]] = field(default_factory=list)
    prunings: list[Body] = field(default_factory=list)
    checked: Counter[str] = field(default_factory=Counter)  # By the kind of seal.
    head: Head = field(default_factory=Head)
    head_is_noted: bool = True


def verify(only_runs: Collection[str] | None = None, earlier_head: Head | None = None) -> Report:
    """Safe while serving. `earlier_head` is one that someone wrote down: the chain must still hold it."""
    chain.link_seals()
    report, noted = Report(), chain.noted_head()
    with _snapshot():
        walk = _Walk(report)
        if report.head.number and not walk.any_authentic:
            report.faults = [Fault("", _WRONG_KEY)]
            return report
        report.head_is_noted = bool(noted) or not report.head.number
        found = walk.faults
        for head in filter(None, (noted, earlier_head)):
            found += [] if chain.is_in_chain(head) else _lost(head)
        for run_id in sorted(_all_runs() | walk.expected.keys() if only_runs is None else only_runs):
            try:
                with transaction.atomic():
                    found += _run_faults(run_id, walk.expected.get(run_id, {}), report.checked)
            except (DatabaseError, ValueError, TypeError, LookupError, AttributeError) as error:
                found.append(Fault(run_id, f"its records cannot be read ({type(error).__name__})."))
    for fault in dict.fromkeys(found):
        if acceptance := walk.acceptances.get(fault.key):
            report.accepted.append((fault, acceptance))
        else:
            report.faults.append(fault)
    return report


@contextmanager
def _snapshot() -> Iterator[None]:
    """One view of the database throughout, which holds up no writer."""
    backend: Any = connection
    backend.ensure_connection()
    usual_mode, backend.transaction_mode = getattr(backend, "transaction_mode", None), "DEFERRED"  # SQLite's.
    try:
        with transaction.atomic():
            if connection.vendor == "postgresql":
                rows.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", [])
                rows.execute("SET LOCAL idle_in_transaction_session_timeout = 0", [])
            yield
    finally:
        backend.transaction_mode = usual_mode


class _Walk:
    """Follows the chain from its first link, and collects what it says."""

    def __init__(self, report: Report) -> None:
        self.faults: list[Fault] = []
        self.expected: dict[str, dict[int, str]] = defaultdict(dict)  # Each run's digests, by link.
        self.acceptances: dict[str, Body] = {}
        self.any_authentic = False
        for link in Link.objects.order_by("number").iterator():
            if body := chain.authentic(link):
                self._take(link.number, body, report)
            else:
                self.faults.append(Fault("", f"Link {link.number} of the chain was altered.", str(link.mac)))
            report.head = Head(number=link.number, mac=str(link.mac))

    def _take(self, number: int, body: Body, report: Report) -> None:
        self.any_authentic = True
        if str(body.previous) != str(report.head):
            self.faults += _lost(body.previous)
        if body.lost:
            self.faults += _lost(body.lost)
        for run_id, seals_digest in body.seals.items():
            self.expected[run_id][number] = seals_digest
        for run_id in body.pruned:
            self.expected.pop(run_id, None)
        report.prunings += [body] if body.pruned else []
        self.acceptances |= dict.fromkeys(body.accepted, body)


def _lost(head: Head) -> list[Fault]:
    cause = "It was removed or replaced, or the database was put back to an earlier time."
    text = f"link {head.number} of the chain, which held seals of this run, is gone. {cause}"
    named = [Fault(run_id, text, head.mac) for run_id in head.runs]
    return named or [Fault("", f"Link {head.number} of the chain is gone. {cause}", head.mac)]


def _all_runs() -> set[str]:
    tables: list[Any] = [Seal.objects, Effect.objects, Approval.objects]
    return {run_id for each in tables for run_id in each.values_list("run_id", flat=True).distinct()}


@rows.prepared
def _seals_of(run_id: str) -> QuerySet[Seal, tuple[int | None, str, str, str]]:
    return Seal.objects.filter(run_id=run_id).order_by("id").values_list("link", "kind", "row_id", "mac")


def _run_faults(run_id: str, expected: dict[int, str], checked: Counter[str]) -> list[Fault]:
    stored, run_seals = seals.stored_in(run_id), _seals_of(run_id)
    if not stored and (expected or run_seals) and not Run.objects.filter(pk=run_id).exists():
        return [Fault(run_id, "the run was removed, and not by pruning.")]
    faults, intact = [], []
    macs = {(kind, row_id): mac for _, kind, row_id, mac in run_seals}
    for row in stored:
        mac = macs.pop((row.kind, row.row_id), None)
        if mac is None and _is_open(row):
            continue
        checked[row.kind] += 1
        if mac is not None and seals.is_signed(row.digest(), mac):
            intact.append(row)
        else:
            what = "has no seal: it was added, or its seal was removed" if mac is None else "was altered"
            faults.append(Fault(run_id, f"{_NOUNS[Kind(row.kind)]} {row.row_id} {what}.", row.digest()))
    gone = (("decision" if kind == Kind.DECISION else "effect", row_id) for kind, row_id in macs)
    faults += [Fault(run_id, f"{noun} {row_id} was removed.") for noun, row_id in gone]
    return [*faults, *_unchained(run_id, run_seals, expected), *_shown_differently(run_id, intact)]


def _is_open(row: Stored) -> bool:
    """A request that waits, or an effect that has not ended. There is nothing to seal yet."""
    if row.kind == Kind.DECISION:
        return row.column("status") == Approval.Status.PENDING
    return row.kind == Kind.OUTCOME and list(row.values[: len(_OPEN_OUTCOME)]) == _OPEN_OUTCOME


def _unchained(run_id: str, run_seals: list[Any], expected: dict[int, str]) -> Iterator[Fault]:
    by_link = defaultdict(list)
    for link, kind, row_id, mac in run_seals:
        if link is not None:
            by_link[link].append((kind, row_id, mac))
    for link in sorted(by_link.keys() | expected.keys()):
        if (found := chain.digest_of(by_link[link])) != expected.get(link):
            text = f"its seals in link {link} differ from the chain: a decision or effect may be missing."
            yield Fault(run_id, text, found)


def _shown_differently(run_id: str, intact: list[Stored]) -> Iterator[Fault]:
    """The run's page and its receipt are drawn from events, so those must agree with what is sealed."""
    decisions = {row.row_id: row for row in intact if row.kind == Kind.DECISION}
    effects = {
        (row.column("execution_id"), row.column("index")): row for row in intact if row.kind == Kind.CALL
    }
    for event in events.read(run_id, types=("approval.decided", "call.started")) if intact else ():
        data = event["data"]
        if row := decisions.get(data.get("id")):
            sealed = {name: row.column(name) or None for name in ("status", "decided_by")}
            agrees = _essence(data) == _essence(json.loads(row.column("subject")) | sealed)
        elif event["type"] == "call.started" and (row := effects.get((data["execution"], data["index"]))):
            whole = json.loads(row.column("arguments"))
            agrees = digest(data["arguments"]) in (digest(whole), digest(calls.shortened(whole)))
            agrees &= data["tool"] == row.column("tool")
        else:
            continue
        if not agrees:
            text = f"event {event['seq']} was altered: it differs from {_NOUNS[Kind(row.kind)]} {row.row_id}."
            yield Fault(run_id, text, digest(data))


def _essence(decision: dict[str, Any]) -> str:
    told = [decision.get(name) for name in ("status", "decided_by", "code", "tool", "arguments", "path")]
    return digest([told, [(call["tool"], call["arguments"]) for call in decision.get("calls", ())]])
