"""The chain that holds all seals together, so that none can be removed unnoticed.

Seals are linked a moment after they commit, because one lock for every run's transactions would make them
queue. The newest link is also noted in a file, or the chain's end could simply be cut off.
"""

import json
import os
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from codeact_app.digests import digest
from codeact_app.models import Link, Seal, rows
from codeact_app.models.records import Moment, Record, omitted_if_empty
from codeact_app.runs import seals
from codeact_app.runtime.database import slow_db
from codeact_app.storage import locks

HEAD_FILE = "proof-head"
SEALS_A_LINK = 2000


class Head(Record):
    """Names one link. It repeats the link's runs, so that they can be named if the link is removed."""

    number: int = 0
    mac: str = ""
    runs: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.number}:{self.mac}"


class Body(Record):
    at: Moment
    previous: Head
    seals: dict[str, str] = {}  # For each run, the digest of its seals in this link.
    pruned: tuple[str, ...] = omitted_if_empty(())  # Runs that ended before `pruned_before`.
    pruned_before: Moment | None = omitted_if_empty()
    lost: Head | None = omitted_if_empty()  # The file named this link, and the database did not have it.
    accepted: tuple[str, ...] = omitted_if_empty(())  # The keys of faults that someone has accounted for.
    reason: str = omitted_if_empty("")


async def follow() -> None:
    await slow_db(link_seals)


def link_seals() -> None:
    """Take the new seals into the chain. Any number of processes may do so at once."""
    more = Seal.objects.filter(link=None).exists()
    while more:
        with _extending():
            more = _append()


def record_pruning(run_ids: Collection[str], cutoff: datetime) -> None:
    """Call in the transaction that removes these runs. Their seals go, and the chain says why."""
    with _extending():
        theirs = Seal.objects.filter(run_id__in=run_ids)
        if sealed := tuple(theirs.order_by("run_id").values_list("run_id", flat=True).distinct()):
            theirs.delete()
            _append(pruned=sealed, pruned_before=cutoff)


def record_acceptance(fault_keys: Collection[str], reason: str) -> None:
    with _extending():
        _append(accepted=tuple(fault_keys), reason=reason)


def digest_of(run_seals: Iterable[tuple[str, str, str]]) -> str:
    """Of seals' kinds, row ids and hashes."""
    return digest(sorted(run_seals))


def authentic(link: Link) -> Body | None:
    return Body.model_validate(json.loads(link.body)) if seals.is_signed(_signed(link), link.mac) else None


def head_of(link: Link | None) -> Head:
    if link is None:
        return Head()
    body = authentic(link)
    return Head(number=link.number, mac=str(link.mac), runs=tuple(body.seals) if body else ())


def noted_head() -> Head | None:
    """Read it before the database, which may move on at any moment."""
    with suppress(FileNotFoundError, ValueError):
        return Head.model_validate_json(_head_path().read_bytes())
    return None


def is_in_chain(head: Head) -> bool:
    return Link.objects.filter(number=head.number, mac=head.mac).exists()


@contextmanager
def _extending() -> Iterator[None]:
    with transaction.atomic():
        locks.take(locks.Lock.PROOF_CHAIN)
        yield


def _append(**statement: object) -> bool:
    """Add a link for the oldest new seals and the statement, if any. Returns whether more seals may wait."""
    noted = noted_head()
    previous = head_of(Link.objects.order_by("number").last())
    number, table = previous.number + 1, Seal._meta.db_table
    linked = rows.execute(
        f"UPDATE {table} SET link = %s WHERE id IN (SELECT id FROM {table} WHERE link IS NULL ORDER BY id "
        f"LIMIT {SEALS_A_LINK}) RETURNING run_id, kind, row_id, mac",
        [number],
    )
    if not (linked or statement):
        return False
    by_run = defaultdict(list)
    for run_id, kind, row_id, mac in linked:
        by_run[run_id].append((kind, row_id, mac))
    found = {
        "at": timezone.now(),
        "previous": previous,
        "seals": {run_id: digest_of(each) for run_id, each in by_run.items()},
        # The file is about to be replaced, so what it shows has to go into the chain.
        "lost": noted if noted and not is_in_chain(noted) else None,
    }
    link = Link(number=number, body=json.dumps(Body.model_validate(found | statement).model_dump()))
    link.mac = seals.sign(_signed(link))
    link.save(force_insert=True)
    transaction.on_commit(lambda: _note(Head(number=number, mac=link.mac, runs=tuple(by_run))))
    return len(linked) == SEALS_A_LINK


def _signed(link: Link) -> str:
    return f"link {link.number} {link.body}"


def _note(head: Head) -> None:
    """After the commit, so a crash can leave the file behind the database but never ahead of it."""
    path = _head_path()
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=f"{HEAD_FILE}.", delete=False) as draft:
        print(head.model_dump_json(), file=draft, flush=True)
        os.fsync(draft.fileno())
    os.replace(draft.name, path)


def _head_path() -> Path:
    return settings.CODEACT_DATA_DIR / HEAD_FILE
