"""A Microsoft Foundry project, through its Responses API."""

from agent_framework_foundry import FoundryChatClient

from codeact_app.connections.entra import Tokens
from codeact_app.connections.remote import RemoteTurns, sdk_client
from codeact_app.models import Connection


class FoundryClient(RemoteTurns, FoundryChatClient):
    tokens: Tokens

    def _failed(self, error: Exception) -> None:
        if getattr(error.__cause__, "status_code", None) in (401, 403):
            self.tokens.forget()  # So that a retry after `az login` uses the new sign-in.


def build(connection: Connection) -> FoundryClient:
    tokens = Tokens(connection)
    client = FoundryClient(
        project_endpoint=connection.endpoint.rstrip("/"), model=connection.model, credential=tokens.credential
    )
    client.connection, client.tokens = connection, tokens
    # The project's own SDK client retries unseen and sends headers from the environment.
    client.client = sdk_client(connection, base_url=str(client.client.base_url), token=tokens.current)
    client.client.responses.with_raw_response  # noqa: B018 - the SDK imports this part at first use.
    return client
