import pytest

from tests.support.authority import Authority
from tests.support.browser import browse, chromium  # noqa: F401


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))
