import shutil
import subprocess
from pathlib import Path

import pytest

from tests.dashboard.mcp.outside import Outside
from tests.support import services
from tests.support.browser import browse, chromium  # noqa: F401


@pytest.fixture(scope="module")
def outside(tmp_path_factory):
    with Outside.opened(tmp_path_factory.mktemp("mcp")) as outside:
        yield outside
        assert "Traceback" not in outside.site.logs


@pytest.fixture(scope="module")
def node_project(tmp_path_factory):
    """A folder with the official TypeScript SDK and conformance suite."""
    services.skip_if_quick()
    if not shutil.which("npm"):
        services.missing("Node.js", "Install it with `apt install npm` or `brew install node`.")
    folder = tmp_path_factory.mktemp("node")
    for name in ("package.json", "client.mjs"):
        shutil.copy(Path(__file__).with_name(name), folder)
    subprocess.run(["npm", "install", "--prefer-offline", "--no-audit", "--no-fund"], cwd=folder, check=True)
    return folder
