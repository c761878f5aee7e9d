"""An https endpoint on loopback, with a certificate that only the test can vouch for."""

import pytest

from tests.connections.conftest import KEY
from tests.connections.talk import Talk
from tests.support.authority import Authority
from tests.support.model_server import ModelServer


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def server(authority):
    with ModelServer(api_key=KEY, tls=authority.server("127.0.0.1")) as running:
        yield running


async def test_an_untrusted_certificate_is_named_and_gets_no_request(connection, server):
    failure = await Talk(connection).failure()
    assert "is not trusted" in failure.message and not failure.retries
    assert server.requests == []


async def test_a_private_authority_is_trusted_through_ssl_cert_file(connection, authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    assert await Talk(connection).say("Hello") == "Done."
