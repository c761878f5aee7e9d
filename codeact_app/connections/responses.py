"""OpenAI-compatible servers, through the Responses API."""

from agent_framework_openai import OpenAIChatClient

from codeact_app.connections.remote import RemoteTurns, sdk_client
from codeact_app.models import Connection


class ResponsesClient(RemoteTurns, OpenAIChatClient):
    pass


def build(connection: Connection) -> ResponsesClient:
    client = ResponsesClient(connection.model, async_client=sdk_client(connection))
    client.connection = connection
    client.client.responses.with_raw_response  # noqa: B018 - the SDK imports this part at first use.
    return client
