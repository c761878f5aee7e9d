"""What policies have let through, counted against their caps."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from django.db import transaction
from django.db.models import F

from codeact_app.models import CapUsage, rows
from codeact_app.runtime.database import db


class Charge(NamedTuple):
    """One call's share of one cap, in millionths so that both databases add exactly."""

    policy: str
    bucket: str
    millionths: int
    most: int


class Caps:
    """The real totals. Taking is one conditional write, so racing runs and machines cannot overdraw."""

    async def take(self, charges: Sequence[Charge]) -> Charge | None:
        """Takes all of the charges, or none and returns one that does not fit."""
        return _too_large(charges) or await db(_take, charges)

    async def give_back(self, charges: Sequence[Charge]) -> None:
        """For a call that certainly did not happen."""
        await db(_give_back, charges)


class TrialCaps(Caps):
    """Totals kept in memory, starting from the real ones or from nothing."""

    def __init__(self, *, from_real: bool) -> None:
        self._from_real = from_real
        self._used: Counter[str] = Counter()

    async def take(self, charges: Sequence[Charge]) -> Charge | None:
        for charge in charges:
            if self._from_real and charge.bucket not in self._used:
                self._used[charge.bucket] = await db(_used, charge.bucket)
            if self._used[charge.bucket] + charge.millionths > charge.most:
                return charge
        self._used.update({charge.bucket: charge.millionths for charge in charges})
        return None

    async def give_back(self, charges: Sequence[Charge]) -> None:
        self._used.subtract({charge.bucket: charge.millionths for charge in charges})


def _too_large(charges: Sequence[Charge]) -> Charge | None:
    return next((charge for charge in charges if charge.millionths > charge.most), None)


def _take(charges: Sequence[Charge]) -> Charge | None:
    table = CapUsage._meta.db_table
    with transaction.atomic():
        for charge in sorted(charges):  # One order for everyone, or two could deadlock.
            if not rows.execute(
                f"INSERT INTO {table} (bucket, millionths) VALUES (%s, %s) ON CONFLICT (bucket) "
                f"DO UPDATE SET millionths = {table}.millionths + excluded.millionths "
                f"WHERE {table}.millionths + excluded.millionths <= %s RETURNING bucket",
                [charge.bucket, charge.millionths, charge.most],
            ):
                transaction.set_rollback(True)
                return charge
    return None


def _give_back(charges: Sequence[Charge]) -> None:
    for charge in charges:
        CapUsage.objects.filter(pk=charge.bucket).update(millionths=F("millionths") - charge.millionths)


def _used(bucket: str) -> int:
    return CapUsage.objects.filter(pk=bucket).values_list("millionths", flat=True).first() or 0
