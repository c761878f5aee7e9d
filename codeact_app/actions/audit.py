"""What every administrative change shares: an admin, one at a time, and an entry in the audit log."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection, transaction

from codeact_app.access import permissions
from codeact_app.models import AuditEntry, User, rows
from codeact_app.storage import locks

# None is whoever runs a command on the server. They hold the keys, so they may do anything.
Actor = User | None


@contextmanager
def one_at_a_time() -> Iterator[None]:
    """A transaction that sees no other such change half done, so checks across rows hold."""
    with transaction.atomic():
        if connection.vendor == "postgresql":  # Validation imports tool modules, which may be slow.
            rows.execute("SET LOCAL idle_in_transaction_session_timeout = '2min'", [])
        locks.take(locks.Lock.CONFIGURATION)
        yield


def require_admin(actor: Actor) -> None:
    permissions.require(actor is None or actor.is_staff, "change the configuration")


@contextmanager
def administering(actor: Actor) -> Iterator[None]:
    require_admin(actor)
    with one_at_a_time():
        # Asked again under the lock: another admin may just have taken the role away.
        if actor is not None:
            require_admin(User.objects.filter(pk=actor.pk).first() or User())
        yield


def recheck_approvals_on_commit() -> None:
    """Waiting requests and routines follow a change of the configuration, or of someone's access."""

    def recheck() -> None:
        from codeact_app.approvals.upkeep import reissue_stale_approvals  # Slow to import.
        from codeact_app.routines.upkeep import pause_ownerless

        pause_ownerless()
        reissue_stale_approvals()

    transaction.on_commit(recheck, robust=True)


def entry(
    actor: Actor, action: str, kind: str, name: str, before: Any = None, after: Any = None
) -> AuditEntry:
    """Not yet saved."""
    who = actor.username if actor else "(command line)"
    return AuditEntry(actor=who, action=action, kind=kind, name=name, before=before, after=after)


def record(actor: Actor, action: str, kind: str, name: str, before: Any = None, after: Any = None) -> None:
    entry(actor, action, kind, name, before, after).save()
