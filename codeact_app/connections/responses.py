"""OpenAI-compatible servers, through the Responses API."""

from typing import Any

from agent_framework import ChatResponseUpdate
from agent_framework_openai import OpenAIChatClient

from codeact_app.connections.remote import RemoteTurns, sdk_client
from codeact_app.models import Connection


class ResponsesClient(RemoteTurns, OpenAIChatClient):
    def _parse_chunk_from_openai(self, event: Any, *args: Any, **kwargs: Any) -> ChatResponseUpdate:
        # llama.cpp leaves this list out, and Agent Framework needs it.
        if event.type == "response.content_part.added" and event.part.type == "output_text":
            event.part.annotations = event.part.annotations or []
        return super()._parse_chunk_from_openai(event, *args, **kwargs)


def build(connection: Connection) -> ResponsesClient:
    client = ResponsesClient(connection.model, async_client=sdk_client(connection))
    client.connection = connection
    client.client.responses.with_raw_response  # noqa: B018 - the SDK imports this part at first use.
    return client
