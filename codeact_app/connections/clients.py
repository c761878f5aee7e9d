"""One client for each connection, kept so that its sockets and tokens are reused."""

import asyncio
from importlib import import_module
from typing import Any

from django.core.exceptions import ValidationError

from codeact_app.connections.validation import validate
from codeact_app.errors import SetupError
from codeact_app.models import Connection

# Each module has `build(connection)`.
_MODULES: dict[str, str] = {
    Connection.Kind.FOUNDRY: "foundry",
    Connection.Kind.OPENAI: "responses",
    Connection.Kind.OPENAI_CHAT: "chat_completions",
    Connection.Kind.OFFLINE: "offline",
}

_kept: dict[int, tuple[object, asyncio.Future[Any]]] = {}


async def client_for(connection: Connection) -> Any:
    """Each call of the client is one model turn: it runs no tool and retries nothing. Raises `SetupError`."""
    version = (connection.updated_at, asyncio.get_running_loop())  # Sockets belong to one loop.
    kept_version, building = _kept.get(connection.pk, (None, None))
    if building is None or kept_version != version or _failed(building):
        building = asyncio.ensure_future(new_client(connection))
        _kept[connection.pk] = (version, building)
    return await asyncio.shield(building)  # Other runs may be waiting for the same build.


async def new_client(connection: Connection) -> Any:
    return await asyncio.to_thread(_build, connection)  # Importing an SDK takes seconds.


def load_sdk(kind: str) -> Any:
    """A kind's module. The first call takes seconds."""
    return import_module(f"{__package__}.{_MODULES[kind]}")


def _failed(building: asyncio.Future[Any]) -> bool:
    return building.done() and (building.cancelled() or building.exception() is not None)


def _build(connection: Connection) -> Any:
    try:
        validate(connection)  # The server's settings may have changed since the row was saved.
    except ValidationError as error:
        raise SetupError(f'The connection "{connection.name}" cannot be used. {error.messages[0]}') from None
    client = load_sdk(connection.kind).build(connection)
    client.function_invocation_configuration["enabled"] = False
    return client
