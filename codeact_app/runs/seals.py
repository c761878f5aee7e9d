"""Seals decisions and effects as they are stored, under a key that is not in the database.

A seal covers the stored text of its columns, so it does not depend on today's models. A migration that
rewrites one of those columns has to seal its rows again.
"""

import hashlib
import hmac
import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

from django.conf import settings

from codeact_app.models import Approval, Effect, Run, Seal, rows

Kind = Seal.Kind

_ROWS_A_STATEMENT = 200
_OF_RUN = "agent_id agent_name requester_id requester_name"
# For each kind of seal: its table, and the columns that it covers besides the row's id and run.
_COVERED: dict[str, tuple[str, str]] = {
    Kind.DECISION: (
        Approval._meta.db_table,
        "execution_id kind key status subject capabilities digest required approvers_id votes created_at "
        "expires_at decided_at decider_id decided_by decided_via reason allowance",
    ),
    Kind.CALL: (
        Effect._meta.db_table,
        "execution_id index tool arguments fingerprint proposed_fingerprint idempotency_key repeats_id "
        "authorised_via authorised_by approval_id at from_events",
    ),
    Kind.OUTCOME: (Effect._meta.db_table, "outcome result exact_result error ended_at"),
}


class Stored(NamedTuple):
    """The covered part of one row, as the database has it."""

    kind: str
    row_id: str
    run_id: str
    values: Sequence[Any]

    def column(self, name: str) -> Any:
        return self.values[_COVERED[self.kind][1].split().index(name)]

    def digest(self) -> str:
        return hashlib.sha256(_encode(self).encode()).hexdigest()


def _plain(value: Any) -> str:
    """SQLite gives a time in UTC without its zone, and PostgreSQL with it."""
    if isinstance(value, datetime):
        return (value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value).isoformat()
    return repr(value)


_encode = json.JSONEncoder(separators=(",", ":"), default=_plain).encode


def sign(text: str, key: str | None = None) -> str:
    return hmac.digest((key or settings.CODEACT_PROOF_KEYS[0]).encode(), text.encode(), "sha256").hex()


def is_signed(text: str, mac: str) -> bool:
    """Under the present key or an earlier one."""
    macs = (sign(text, key).encode() for key in settings.CODEACT_PROOF_KEYS)
    return any(hmac.compare_digest(each, str(mac).encode()) for each in macs)


def seal(**ids_by_kind: Sequence[str | int]) -> None:
    """Call in the transaction that wrote these rows. It takes no lock, so runs never wait for each other."""
    seals = (
        (each.run_id, each.kind, each.row_id, sign(each.digest()))
        for kind, ids in ids_by_kind.items()
        for some in _in_parts(ids)
        for each in _read(kind, "id", some)
    )
    for some in _in_parts(seals):
        rows.execute(
            f"INSERT INTO {Seal._meta.db_table} (run_id, kind, row_id, mac) VALUES "
            + ",".join(["(%s,%s,%s,%s)"] * len(some)),
            [value for each in some for value in each],
        )


def stored_in(run_id: str) -> list[Stored]:
    """All of a run's approvals and effects, sealed or not."""
    return [each for kind in Kind.values for each in _read(kind, "run_id", [run_id])]


def _read(kind: str, column: str, wanted: Sequence[Any]) -> list[Stored]:
    found = rows.execute(f"{_select(kind)} WHERE r.{column} IN ({','.join(['%s'] * len(wanted))})", wanted)
    return [Stored(kind, str(row_id), run_id, values) for row_id, run_id, *values in found]


@cache
def _select(kind: str) -> str:
    table, columns = _COVERED[kind]
    names = [*(f'r."{name}"' for name in columns.split()), *(f"run.{name}" for name in _OF_RUN.split())]
    runs = Run._meta.db_table
    return f"SELECT r.id, r.run_id, {', '.join(names)} FROM {table} r JOIN {runs} run ON run.id = r.run_id"


def _in_parts(items: Iterable[Any]) -> Iterator[list[Any]]:
    remaining = iter(items)
    while part := list(islice(remaining, _ROWS_A_STATEMENT)):
        yield part
