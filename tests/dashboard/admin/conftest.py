import pytest
from django.test import Client

from tests.support.browser import browse, chromium  # noqa: F401


@pytest.fixture
def installation(transactional_db, settings, monkeypatch):
    """Empty, with the tool module and the secret that the tests' files name."""
    from tests.dashboard.admin.helpers import SECRET

    settings.CODEACT_TOOL_MODULES = ["tests.support.desk_tools"]
    settings.CODEACT_PRIVATE_HOSTS = ["127.0.0.1"]
    monkeypatch.setenv("PLANTED", SECRET)


@pytest.fixture
def everything(installation, settings):
    from tests.dashboard.admin.helpers import EVERYTHING, apply

    for name in ("sales", "reports"):
        (settings.CODEACT_DATA_DIR / "mounts" / name).mkdir(parents=True, exist_ok=True)
    apply(EVERYTHING)


@pytest.fixture
def panel(installation, admin):
    client = Client()
    client.force_login(admin)
    return client
