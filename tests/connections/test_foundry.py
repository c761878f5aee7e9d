import asyncio

import pytest
from azure.identity import AzureCliCredential, ClientSecretCredential, ManagedIdentityCredential

from codeact_app.connections.apis.entra import Tokens, credential_for, sign_in_advice
from codeact_app.storage import vault
from tests.connections.talk import Talk, only


@pytest.fixture
def kind():
    return "foundry"


async def test_az_runs_once_for_many_requests(connection, az):
    tokens = Tokens(connection)
    assert await asyncio.gather(tokens.current(), tokens.current()) == [az.token] * 2
    assert await tokens.current() == az.token
    assert az.calls == ["account get-access-token --output json --resource https://ai.azure.com"]


async def test_a_token_that_is_about_to_expire_is_renewed(connection, az):
    az.sign_in("old", lifetime=30)
    tokens = Tokens(connection)
    await tokens.current()
    az.sign_in("new")
    assert await tokens.current() == "new"


async def test_a_missing_az_is_named(connection, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Azure CLI (az) is not installed" in (await Talk(connection).failure()).message


async def test_signing_in_fixes_the_next_turn_with_no_restart(connection, server, az):
    talk = Talk(connection)
    az.sign_out()
    assert "signed out. Run `az login`" in (await talk.failure()).message
    az.sign_in("token-of-another-tenant")
    assert "Foundry User role" in (await talk.failure()).message
    az.sign_in(server.api_key)
    assert await talk.say("Hello") == "Done."


@pytest.mark.parametrize(
    ("credential", "expected"),
    [
        ("", AzureCliCredential),
        ("azure-cli", AzureCliCredential),
        ("managed-identity", ManagedIdentityCredential),
        ("service-principal", ClientSecretCredential),
    ],
)
def test_only_the_chosen_credential_is_used(connection, credential, expected):
    # Never asked for a token: that would reach for Azure.
    connection.credential, connection.tenant_id, connection.client_id = credential, "tenant", "client"
    connection.sealed_secrets = vault.seal({"client_secret": "planted-client-secret"})
    assert type(credential_for(connection)) is expected


async def test_a_service_principal_names_a_missing_secret_and_hides_a_refused_one(connection):
    connection.credential, connection.tenant_id, connection.client_id = (
        "service-principal",
        "tenant",
        "client",
    )
    assert "has no client secret" in (await Talk(connection).failure()).message
    connection.sealed_secrets = vault.seal({"client_secret": "planted-client-secret"})
    advice = sign_in_advice(connection, "AADSTS7000215: invalid secret planted-client-secret")
    assert advice.endswith("client id and client secret. (AADSTS7000215: invalid secret [secret])")


@only("azure-openai")
@pytest.mark.parametrize("path", ["", "/", "/openai/v1/"])
async def test_azure_openai_takes_a_key_or_an_entra_token(connection, server, az, path):
    connection.endpoint += path
    assert await Talk(connection).say("Hello") == "Done."
    assert server.requests[0].headers["api-key"] == server.api_key and az.calls == []
    connection.credential, connection.sealed_secrets = "azure-cli", ""
    assert await Talk(connection).say("Hello") == "Done."
    assert "api-key" not in server.requests[1].headers and len(az.calls) == 1
