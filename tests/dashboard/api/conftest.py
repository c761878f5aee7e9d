import pytest

from tests.support.site import Site

CONFIGURATION = """
[connections.scripted]
kind = "offline"

[agents.reporter]
connection = "scripted"
"""


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("api"), CODEACT_MAX_UPLOAD_MB=1) as site:
        site.serve()
        site.apply(CONFIGURATION)
        yield site


@pytest.fixture(scope="package")
def client(site):
    return site.person("operator")
