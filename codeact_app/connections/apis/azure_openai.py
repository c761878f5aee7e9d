"""An Azure OpenAI resource, through the Responses API of its v1 endpoint."""

import re

from agent_framework_openai import OpenAIChatClient

from codeact_app.connections.apis.azure import AzureTurns
from codeact_app.connections.apis.entra import Tokens
from codeact_app.connections.apis.openai_sdk import sdk_client
from codeact_app.connections.kinds import credential_of
from codeact_app.models import Connection


class AzureOpenAIClient(AzureTurns, OpenAIChatClient):
    pass


def build(connection: Connection) -> AzureOpenAIClient:
    tokens = Tokens(connection) if credential_of(connection) else None
    base_url = re.sub("(/openai(/v1)?)?/*$", "", connection.endpoint) + "/openai/v1"
    sdk = sdk_client(connection, base_url=base_url, token=tokens.current if tokens else None)
    if not tokens:
        sdk._custom_headers = {"api-key": sdk.api_key}  # Gateways in front of Azure read only this header.
    client = AzureOpenAIClient(connection.model, async_client=sdk)
    client.connection, client.sdk, client.tokens = connection, sdk, tokens
    return client
