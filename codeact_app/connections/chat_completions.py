"""OpenAI-compatible servers, through the Chat Completions API."""

from typing import Any

from agent_framework_openai import OpenAIChatCompletionClient

from codeact_app.connections.remote import RemoteTurns, sdk_client, sent_as_is
from codeact_app.models import Connection


class ChatCompletionsClient(RemoteTurns, OpenAIChatCompletionClient):
    def _prepare_options(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return sent_as_is(super()._prepare_options(*args, **kwargs), "messages", "tools")


def build(connection: Connection) -> ChatCompletionsClient:
    client = ChatCompletionsClient(connection.model, async_client=sdk_client(connection))
    client.connection = connection
    client.client.chat.completions  # noqa: B018 - the SDK imports this part at first use.
    return client
