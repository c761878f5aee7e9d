import pytest

from tests.support.azure_cli import AzureCli
from tests.support.model_server import ModelServer

KEY = "sk-planted-0123456789abcdef"


@pytest.fixture(autouse=True)
async def close_talks():
    from tests.connections.talk import Talk

    yield
    while Talk.opened:
        await Talk.opened.pop().close()


@pytest.fixture
def server():
    with ModelServer(api_key=KEY) as running:
        yield running


@pytest.fixture
def az(tmp_path, monkeypatch):
    stand_in = AzureCli(tmp_path / "bin")
    stand_in.sign_in(KEY)
    monkeypatch.setenv("PATH", stand_in.path)
    return stand_in


@pytest.fixture(params=["foundry", "openai", "openai-chat", "anthropic"])
def kind(request):
    return request.param


@pytest.fixture
def connection(kind, server, az):
    """An unsaved connection to the scripted server. Its key, or its Entra token, is `server.api_key`."""
    from codeact_app.models import Connection
    from codeact_app.storage import vault

    secrets = {} if kind == "foundry" else {"api_key": KEY}
    return Connection(
        name="live",
        kind=kind,
        endpoint=server.endpoint(kind),
        model="scripted",
        sealed_secrets=vault.seal(secrets),
    )


@pytest.fixture
def live(desk, connection, server, monkeypatch):
    """A desk whose agent uses that connection."""
    monkeypatch.setattr("codeact_app.worker.model_turn.BACKOFF_SECONDS", (0, 0, 0, 0, 0))
    connection.save()
    desk.configure(connection=connection)
    yield desk
    assert server.refusals == []
