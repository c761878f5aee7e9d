"""A Microsoft Foundry project, through its Responses API."""

from agent_framework_foundry import FoundryChatClient

from codeact_app.connections.apis.azure import AzureTurns
from codeact_app.connections.apis.entra import Tokens
from codeact_app.connections.apis.openai_sdk import sdk_client
from codeact_app.models import Connection


class FoundryClient(AzureTurns, FoundryChatClient):
    pass


def build(connection: Connection) -> FoundryClient:
    tokens = Tokens(connection)
    client = FoundryClient(
        project_endpoint=connection.endpoint.rstrip("/"), model=connection.model, credential=tokens.credential
    )
    client.connection, client.tokens = connection, tokens
    # The project's own SDK client retries unseen and sends headers from the environment.
    client.sdk = sdk_client(connection, base_url=str(client.client.base_url), token=tokens.current)
    return client
