"""One real server for all these tests. Its agents are offline, or use a scripted loopback server."""

import pytest

from tests.dashboard.browser.office import Office
from tests.support.browser import browse, chromium  # noqa: F401


@pytest.fixture(scope="session")
def _office(tmp_path_factory):
    with Office.opened(tmp_path_factory.mktemp("office")) as office:
        yield office


@pytest.fixture
def office(chromium, _office):  # noqa: F811
    yield _office
    _office.tidy()


@pytest.fixture
def visit(office, browse):  # noqa: F811
    def visit(path, person="operator", **options):
        page = browse(office.site.url, office.sessions[person], **options)
        page.goto(path)
        return page

    return visit
