import pytest

from tests.support import services
from tests.tools.web_server import WebServer


@pytest.fixture
def web(settings):
    settings.CODEACT_PRIVATE_HOSTS = ["127.0.0.1"]
    with WebServer() as server:
        yield server


@pytest.fixture
def other_web():
    with WebServer() as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server():
    """A superuser's URL, on a server with a shop database and a reader role that has a password."""
    import psycopg

    from tests.tools.rows import SECRET, SHOP

    with services.postgres() as url:
        rules = url.folder / "data" / "pg_hba.conf"
        rules.write_text("host all reader 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("SELECT pg_reload_conf()")
            connection.execute("CREATE DATABASE shop")
            connection.execute(f"CREATE ROLE reader LOGIN PASSWORD '{SECRET}'")
        with psycopg.connect(url, dbname="shop") as connection:
            # The role may write, so that only the tool stands in the way.
            connection.execute(f"{SHOP}; CREATE SEQUENCE counter; GRANT ALL ON orders, counter TO reader")
        yield url
