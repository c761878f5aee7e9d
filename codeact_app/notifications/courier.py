"""Sends what is due. Each receiver has a task of its own, so a dead one holds up no other."""

import asyncio
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any

from django.utils import timezone

from codeact_app.errors import SetupError
from codeact_app.models import Delivery, Receiver
from codeact_app.models.fields import new_id
from codeact_app.notifications import due
from codeact_app.notifications.notice import Notice, Undelivered, notice_for, trial_notice
from codeact_app.runtime import context
from codeact_app.runtime.database import slow_db
from codeact_app.storage import vault

logger = logging.getLogger(__name__)

RETRY_SECONDS = (5, 20, 60, 300, 900, 3600, 3600, 4 * 3600)
TIMEOUT_SECONDS = 20
# If the process dies while it sends, another tries again after this.
CLAIM_SECONDS = 3 * TIMEOUT_SECONDS

# Not the loop's own threads, which runs need.
_threads = ThreadPoolExecutor(32, "notify")
_sending: dict[int, asyncio.Task[None]] = {}


def secret_names(receiver: Receiver) -> list[str]:
    if receiver.kind == Receiver.Kind.WEBHOOK:
        return ["signing_secret"] if receiver.url else ["signing_secret", "webhook_url"]
    return [] if receiver.kind == Receiver.Kind.EMAIL else ["webhook_url"]


async def tick() -> None:
    for receiver_id in await slow_db(due.receivers_owed):
        if receiver_id not in _sending or _sending[receiver_id].done():
            _sending[receiver_id] = context.spawn(_send_due(receiver_id))


async def send_test(receiver: Receiver) -> None:
    """Raises Undelivered. The outcome is kept like any other, so the receiver's state shows it."""
    outcome: dict[str, Any] = {"error": ""}
    try:
        await send(receiver, trial_notice(new_id()))
    except Undelivered as error:
        outcome["error"] = str(error)
        raise
    finally:
        outcome["tried_at"] = timezone.now()
        await slow_db(
            lambda: receiver.deliveries.update_or_create(event=Delivery.Event.TEST, defaults=outcome)
        )


async def send(receiver: Receiver, notice: Notice, only_to: Sequence[str] = ()) -> None:
    """Raises Undelivered."""
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await _send(receiver, notice, only_to)
    except TimeoutError:
        raise Undelivered(f"There was no answer in {TIMEOUT_SECONDS} seconds.") from None
    except SetupError as error:
        raise Undelivered(str(error)) from None


async def _send(receiver: Receiver, notice: Notice, only_to: Sequence[str]) -> None:
    from codeact_app.notifications import chat, mail, webhook  # Slow to import.

    in_thread = asyncio.get_running_loop().run_in_executor
    if receiver.kind == Receiver.Kind.EMAIL:
        if to := [each for each in receiver.to if not only_to or each in only_to]:
            await in_thread(_threads, mail.send, to, notice)
        return
    secrets = vault.unseal(receiver.sealed_secrets)
    if missing := [name for name in secret_names(receiver) if not secrets.get(name)]:
        raise Undelivered(f"The secret {missing[0]} is not set.")
    if receiver.kind == Receiver.Kind.WEBHOOK:
        await webhook.send(receiver.url or secrets["webhook_url"], secrets["signing_secret"], notice)
    else:
        await in_thread(_threads, chat.send, receiver.kind, secrets["webhook_url"], notice)


async def _send_due(receiver_id: int) -> None:
    while claimed := await slow_db(_claim_next, receiver_id):
        delivery, notice = claimed
        context.current_run.set(notice.facts["run"])
        try:
            await send(delivery.receiver, notice, delivery.refused)
        except Undelivered as error:
            logger.warning(
                "The receiver %s was not told (try %d): %s", delivery.receiver, delivery.attempts, error
            )
            delivery.refused = error.refused or delivery.refused
            await slow_db(_record, delivery, str(error))
            return  # The rest wait for the next tick, so that a receiver in trouble is not hammered.
        await slow_db(_record, delivery, "")


def _claim_next(receiver_id: int) -> tuple[Delivery, Notice] | None:
    now = timezone.now()
    owed = Delivery.objects.filter(receiver=receiver_id, due_at__lte=now)
    while delivery := owed.select_related("receiver", "run").order_by("due_at", "id").first():
        # Conditional on what was read, so that of several processes only one sends it.
        unclaimed = owed.filter(pk=delivery.pk, attempts=delivery.attempts)
        delivery.attempts += 1
        if not (due.is_still_wanted(delivery) and (notice := notice_for(delivery))):
            unclaimed.delete()
        elif unclaimed.update(attempts=delivery.attempts, due_at=now + timedelta(seconds=CLAIM_SECONDS)):
            return delivery, notice
    return None


def _record(delivery: Delivery, error: str) -> None:
    now = timezone.now()
    again = error and delivery.attempts <= len(RETRY_SECONDS)
    due_at = now + timedelta(seconds=RETRY_SECONDS[delivery.attempts - 1]) if again else None
    Delivery.objects.filter(pk=delivery.pk).update(
        due_at=due_at, tried_at=now, error=error, refused=delivery.refused
    )
