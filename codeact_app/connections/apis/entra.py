"""Microsoft Entra tokens for a Foundry or Azure OpenAI connection."""

import asyncio
import time

from azure.core.credentials import AccessToken, TokenCredential
from azure.core.exceptions import AzureError
from azure.identity import AzureCliCredential, ClientSecretCredential, ManagedIdentityCredential

from codeact_app.connections.validation import require_secret, secret_of
from codeact_app.errors import SetupError
from codeact_app.models import Connection
from codeact_app.tools.scrubbing import Scrubber

_SCOPE = "https://ai.azure.com/.default"
_RENEW_BEFORE_SECONDS = 120  # Less than the five minutes in which `az` stops handing out its cached token.


class Tokens:
    """Keeps a token until it is about to expire: `AzureCliCredential` would run `az` for every request."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.credential = credential_for(connection)
        self._fetch: asyncio.Future[AccessToken] | None = None

    async def current(self) -> str:
        if self._fetch is None or _is_spent(self._fetch):
            self._fetch = asyncio.ensure_future(asyncio.to_thread(self._get_token))
        return (await asyncio.shield(self._fetch)).token  # Runs that start together share one fetch.

    def forget(self) -> None:
        self._fetch = None

    def _get_token(self) -> AccessToken:
        try:
            return self.credential.get_token(_SCOPE)
        except AzureError as error:
            raise SetupError(sign_in_advice(self.connection, str(error))) from None


def _is_spent(fetch: asyncio.Future[AccessToken]) -> bool:
    if not fetch.done():
        return False
    return fetch.exception() is not None or fetch.result().expires_on - time.time() < _RENEW_BEFORE_SECONDS


def credential_for(connection: Connection) -> TokenCredential:
    match connection.credential:
        case Connection.Credential.MANAGED_IDENTITY:
            return ManagedIdentityCredential(client_id=connection.client_id or None)
        case Connection.Credential.SERVICE_PRINCIPAL:
            return ClientSecretCredential(
                connection.tenant_id, connection.client_id, require_secret(connection)
            )
    return AzureCliCredential(tenant_id=connection.tenant_id, process_timeout=30)


def sign_in_advice(connection: Connection, error: str) -> str:
    reason = " ".join(Scrubber([secret_of(connection)]).text(error).split())[:300]
    if connection.credential == Connection.Credential.MANAGED_IDENTITY:
        advice = f"Assign a managed identity to this machine, or choose another credential. ({reason})"
    elif connection.credential == Connection.Credential.SERVICE_PRINCIPAL:
        advice = f"An admin should check its tenant id, client id and client secret. ({reason})"
    elif "not found" in reason and "CLI" in reason:
        advice = "The Azure CLI (az) is not installed on the server. Install it, run `az login`, then retry."
    elif "az login" in error:
        advice = "The Azure CLI is signed out. Run `az login` as the server's user, then retry."
    else:
        advice = f"Check that `az account get-access-token` works for the server's user. ({reason})"
    return f'"{connection.name}" could not sign in to Azure. {advice}'
