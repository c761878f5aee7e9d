"""What every administrative change shares: an admin, one at a time, and an entry in the audit log."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection, transaction

from codeact_app.access import permissions
from codeact_app.models import AuditEntry, User

# None is whoever runs a command on the server. They hold the keys, so they may do anything.
Actor = User | None

_ADVISORY_LOCK = 0xC0DEAC7


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """A transaction that sees no other such change half done, so checks across rows hold."""
    with transaction.atomic():
        if connection.vendor == "postgresql":  # SQLite's transactions are exclusive already.
            with connection.cursor() as cursor:
                # Validation imports tool modules, which may be slow.
                cursor.execute("SET LOCAL idle_in_transaction_session_timeout = '2min'")
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_ADVISORY_LOCK])
        yield


def require_admin(actor: Actor) -> None:
    permissions.require(actor is None or actor.is_staff, "change the configuration")


@contextmanager
def administering(actor: Actor) -> Iterator[None]:
    require_admin(actor)
    with one_at_a_time():
        yield


def record(actor: Actor, action: str, kind: str, name: str, before: Any = None, after: Any = None) -> None:
    who = actor.username if actor else "(command line)"
    AuditEntry.objects.create(actor=who, action=action, kind=kind, name=name, before=before, after=after)
