"""OpenAI's SDK, for each API in its style."""

from collections.abc import Awaitable, Callable

import openai

from codeact_app.connections.remote import api_key, sdk_settings
from codeact_app.models import Connection


def sdk_client(
    connection: Connection, *, base_url: str = "", token: Callable[[], Awaitable[str]] | None = None
) -> openai.AsyncOpenAI:
    """It sends what the connection holds, and nothing from the OPENAI_* variables."""
    client = openai.AsyncOpenAI(
        base_url=base_url or connection.endpoint,
        api_key=token or api_key(connection),
        # aiohttp's parser is in C. The default transport's costs more for each token than all else here.
        **sdk_settings(connection, openai.DefaultAioHttpClient),
    )
    client.organization = client.project = client.admin_api_key = None
    client._custom_headers = {}  # From OPENAI_CUSTOM_HEADERS, which no argument turns off.
    return client
