import sys
from pathlib import Path

import pytest

from codeact_app.errors import SetupError
from codeact_app.models import Mount
from codeact_app.storage import mounts


@pytest.fixture
def root(settings, tmp_path):
    """A mount root that holds the data folder too, as a home folder would."""
    root = tmp_path / "home"
    for name in (
        "sales/2026",
        "sales-old",
        "data/keys",
        "data/runs/1",
        "data/mounts/own",
        "data/examples/sales",
    ):
        (root / name).mkdir(parents=True)
    settings.CODEACT_MOUNT_ROOTS, settings.CODEACT_DATA_DIR = [root], root / "data"
    return root


def mount(host, path="/sales", mode="read-only"):
    return Mount(name=path.strip("/"), host_path=str(host), mount_path=path, mode=mode)


def refusal(*rows):
    with pytest.raises(SetupError) as caught:
        mounts.resolve(rows)
    return str(caught.value)


def test_folders_come_back_real_and_in_order(root):
    (root / "link").symlink_to(root / "sales")
    rows = [mount(root / "link"), mount(root / "sales-old", "/sales-old"), mount("mounts/own", "/own")]
    assert mounts.resolve(rows) == [root / "sales", root / "sales-old", root / "data/mounts/own"]


@pytest.mark.parametrize(
    ("host", "reason"),
    [
        ("../home-other", "outside the mount roots"),
        ("sales/../../elsewhere", "outside the mount roots"),
        (".", "holds the data folder"),
        ("data", "holds the data folder"),
        ("data/keys", "inside the data folder"),
        ("data/runs/1", "inside the data folder"),
        ("gone", "is missing"),
    ],
)
def test_a_folder_is_refused_with_the_reason(root, host, reason):
    assert reason in refusal(mount(root / host))


def test_a_folder_that_becomes_a_link_out_of_the_roots_is_refused_from_then_on(root, tmp_path):
    row = mount(root / "sales-old")
    assert mounts.resolve([row])
    (root / "sales-old").rename(tmp_path / "outside")
    (root / "sales-old").symlink_to(tmp_path / "outside")
    assert "outside the mount roots" in refusal(row)


def test_keys_kept_behind_a_link_are_not_mounted(root):
    (root / "data/keys").rmdir()
    (root / "data/keys").symlink_to(root / "sales/2026")
    assert "holds the dashboard's keys" in refusal(mount(root / "sales"))


def test_importable_code_is_refused_and_data_beside_it_is_not(root, monkeypatch, settings):
    for name in ("app/code/package/sub", "app/code/plain", "app/code/namespace"):
        (root / name).mkdir(parents=True)
    (root / "app/code/package/__init__.py").touch()
    monkeypatch.setattr(sys, "path", [*sys.path, str(root / "app/code")])
    settings.CODEACT_TOOL_MODULES = ["namespace.tools"]
    for name in ("app", "app/code", "app/code/package/sub", "app/code/namespace"):
        assert "code that the server can import" in refusal(mount(root / name))
    assert mounts.resolve([mount(root / "app/code/plain")])
    settings.CODEACT_MOUNT_ROOTS = [Path("/")]
    assert "code that the server can import" in refusal(mount(Path(mounts.__file__).parents[1] / "models"))


@pytest.mark.parametrize("path", ["/input", "/output/x", "/", "sales", "/a/../input", "//input", "/a\n"])
def test_a_run_keeps_its_own_folders_and_sandbox_paths_are_plain(root, path):
    assert "sandbox" in refusal(mount(root / "sales", path))


def test_mounts_of_one_agent_overlap_on_neither_side(root):
    assert "on the host" in refusal(mount(root / "sales"), mount(root / "sales/2026", "/year"))
    assert "in the sandbox" in refusal(mount(root / "sales"), mount(root / "sales-old", "/sales/old"))


def test_the_examples_need_no_root_and_cannot_be_written(root, settings):
    settings.CODEACT_MOUNT_ROOTS = [root / "sales"]
    assert mounts.resolve([mount("examples/sales")])
    assert "read-write" in refusal(mount("examples/sales", mode="read-write"))
