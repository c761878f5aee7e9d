"""One client for each connection, kept so that its sockets and tokens are reused."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError

from codeact_app.connections.kinds import KINDS
from codeact_app.connections.validation import validate
from codeact_app.errors import SetupError
from codeact_app.models import Connection


@dataclass
class _Shared:
    version: object
    building: asyncio.Future[Any]
    users: int = 0

    @property
    def failed(self) -> bool:
        return self.building.done() and (self.building.cancelled() or self.building.exception() is not None)

    async def close_if_unused(self) -> None:
        if not self.users and self.building.done() and not self.failed:
            await self.building.result().close()


_kept: dict[int, _Shared] = {}


@asynccontextmanager
async def client_for(connection: Connection) -> AsyncIterator[Any]:
    """Each call of the client is one model turn: it runs no tool and retries nothing. Raises `SetupError`."""
    shared = before = _kept.get(connection.pk)
    if shared is None or shared.version != connection.updated_at or shared.failed:
        building = asyncio.ensure_future(new_client(connection))
        shared = _kept[connection.pk] = _Shared(connection.updated_at, building)
    shared.users += 1
    try:
        if before and before is not shared:
            await before.close_if_unused()
        yield await asyncio.shield(shared.building)  # Other runs may be waiting for the same build.
    finally:
        shared.users -= 1
        if _kept.get(connection.pk) is not shared:
            await shared.close_if_unused()


async def close_clients() -> None:
    """Call before the event loop ends: their sockets belong to it."""
    while _kept:
        await _kept.popitem()[1].close_if_unused()


async def new_client(connection: Connection) -> Any:
    return await asyncio.to_thread(_build, connection)  # Importing an SDK takes seconds.


def _build(connection: Connection) -> Any:
    try:
        validate(connection)  # The server's settings may have changed since the row was saved.
    except ValidationError as error:
        raise SetupError(f'The connection "{connection.name}" cannot be used. {error.messages[0]}') from None
    client = KINDS[connection.kind].load().build(connection)
    client.function_invocation_configuration["enabled"] = False
    return client
