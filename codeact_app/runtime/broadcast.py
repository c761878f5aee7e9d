"""Tells open websockets about committed events. A notice may be lost: they read what they missed from
the database."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from channels.layers import get_channel_layer

from codeact_app.runtime import context
from codeact_app.runtime.layer import Listener

logger = logging.getLogger(__name__)

INBOX_GROUP = "inbox"
LAYER_TIMEOUT = 2.0
_LARGEST_MESSAGE = 256 * 1024

Notice = tuple[str, dict[str, Any]]

_backlog: deque[Notice] = deque(maxlen=2000)
_sender: asyncio.Task[None] | None = None


def run_group(run_id: str) -> str:
    return f"run.{run_id}"


def events_notice(run_id: str, first_seq: int, encoded: list[str]) -> Notice:
    text = ",".join(encoded)
    return run_group(run_id), {
        "type": "events",
        "first": first_seq,
        "last": first_seq + len(encoded) - 1,
        "text": text if len(text) <= _LARGEST_MESSAGE else None,
    }


def publish(notices: list[Notice]) -> None:
    context.on_loop(_enqueue, notices)


def _enqueue(notices: list[Notice]) -> None:
    global _sender
    _backlog.extend(notices)
    if _sender is None or _sender.done():
        _sender = context.spawn(_send_backlog())


async def _send_backlog() -> None:
    layer = get_channel_layer()
    while _backlog:
        try:
            async with asyncio.timeout(LAYER_TIMEOUT):
                for _ in range(min(len(_backlog), 100)):
                    await layer.group_send(*_backlog.popleft())
        except Exception as error:
            logger.warning("Live updates are delayed: the channel layer failed (%s).", type(error).__name__)
            await asyncio.sleep(LAYER_TIMEOUT)
            _backlog.clear()


async def listen(group: str, heard: Listener, subscribed: Callable[[], None]) -> None:
    """Passes on a group's notices until it is cancelled, and subscribes again after a failure."""
    layer = get_channel_layer()
    while True:
        try:
            async with asyncio.timeout(LAYER_TIMEOUT):
                await layer.subscribe(group, heard)
            subscribed()
            await asyncio.Future()
        except Exception as error:
            logger.debug("The channel layer is away (%r); polling meanwhile.", error)
        finally:
            with suppress(Exception):
                await asyncio.wait_for(layer.unsubscribe(group, heard), LAYER_TIMEOUT)
        await asyncio.sleep(LAYER_TIMEOUT)
