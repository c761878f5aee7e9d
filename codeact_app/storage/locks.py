"""Locks that are on no row, and last until their transaction ends."""

from enum import IntEnum, unique

from django.db import connection

from codeact_app.models import rows


@unique
class Lock(IntEnum):
    CONFIGURATION = 0xC0DEAC7
    SEARCH_INDEX = 0x636F6465616301
    PROOF_CHAIN = 0x636F6465616302
    ATTEMPTS = 0x636F6465616303


def take(lock: Lock) -> None:
    if connection.vendor == "postgresql":  # SQLite's transactions are exclusive already.
        rows.execute("SELECT pg_advisory_xact_lock(%s)", [lock.value])
