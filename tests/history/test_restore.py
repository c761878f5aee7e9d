import pytest

from codeact_app.models import Mount
from codeact_app.runs import artifacts, events
from codeact_app.runs.change import changing
from codeact_app.storage import blobs
from codeact_app.worker.places import Place


@pytest.fixture
def folder(tmp_path, settings):
    settings.CODEACT_MOUNT_ROOTS = [tmp_path]
    (tmp_path / "shared" / "lists").mkdir(parents=True)
    (tmp_path / "shared" / "lists" / "prices.txt").write_text("changed since")
    return tmp_path / "shared"


@pytest.fixture
def mount(folder, agent):
    return agent.mounts.create(name="shared", host_path=str(folder), mount_path="/shared", mode="read-write")


@pytest.fixture
def earlier(mount, folder, add_file):
    return add_file("/shared/lists/prices.txt", "original", kind="earlier", shared_root=folder)


def restore(client, artifact):
    return client.post(f"/artifacts/{artifact.id}/restore/", follow=True)


def test_restoring_writes_the_version_back_and_keeps_what_it_overwrites(site, earlier, folder, run):
    assert "Restored." in restore(site, earlier).text

    assert (folder / "lists/prices.txt").read_text() == "original"
    kept = run.artifacts.filter(kind="earlier").latest("id")
    with blobs.open_blob(kept.sha256) as content:
        assert content.read() == b"changed since"
    last = events.read(run.id)[-1]
    assert (last["type"], last["data"]["id"], last["data"]["by"]) == (
        "artifact.restored",
        earlier.id,
        "operator",
    )

    restore(site, kept)
    assert (folder / "lists/prices.txt").read_text() == "changed since"


def test_the_newest_version_is_what_the_mount_holds_after_a_restore(site, earlier):
    page = restore(site, earlier)
    assert page.context["versions"][-1].sha256 == earlier.sha256
    assert "Restored by operator" in page.text


@pytest.mark.parametrize(
    ("then", "now", "restored"),
    [(0o600, None, 0o600), (0o755, None, 0o755), (0o755, 0o644, 0o755), (0o644, 0o600, 0o600)],
)
def test_a_file_comes_back_with_its_mode_and_is_opened_to_nobody_new(
    site, mount, folder, run, then, now, restored
):
    file = folder / "lists/prices.txt"
    file.chmod(then)
    with changing(run.id) as change:
        kept = artifacts.record(change, Place("/shared", folder, "lists/prices.txt").store("earlier"))
    file.unlink()
    if now:
        file.touch()
        file.chmod(now)
    restore(site, kept)
    assert file.stat().st_mode & 0o777 == restored


def test_a_deleted_file_comes_back_with_its_folder(site, earlier, folder):
    (folder / "lists/prices.txt").unlink()
    (folder / "lists").rmdir()
    restore(site, earlier)
    assert (folder / "lists/prices.txt").read_text() == "original"


def test_restoring_twice_changes_nothing_more(site, earlier, run):
    restore(site, earlier)
    before = events.read(run.id)
    assert "already has this content" in restore(site, earlier).text
    assert events.read(run.id) == before


def test_only_operators_restore_and_only_by_post(signed_in, site, viewer, requester, earlier, folder):
    assert "Restore this version" in site.get(f"/artifacts/{earlier.id}/").text
    assert "Restore this version" not in signed_in(viewer).get(f"/artifacts/{earlier.id}/").text
    assert restore(signed_in(viewer), earlier).status_code == 403
    assert restore(signed_in(requester), earlier).status_code == 404
    assert site.get(f"/artifacts/{earlier.id}/restore/").status_code == 405
    assert (folder / "lists/prices.txt").read_text() == "changed since"


@pytest.mark.parametrize("change", ["read-only", "taken off the agent", "moved", "outside the roots"])
def test_the_mount_must_still_be_the_agents_writable_and_allowed(
    site, earlier, folder, agent, settings, change
):
    elsewhere = folder.with_name("elsewhere")
    elsewhere.mkdir()
    match change:
        case "read-only":
            Mount.objects.update(mode="read-only")
        case "taken off the agent":
            agent.mounts.clear()
        case "moved":
            Mount.objects.update(host_path=str(elsewhere))
        case "outside the roots":
            settings.CODEACT_MOUNT_ROOTS = [elsewhere]

    response = restore(site, earlier)

    assert response.status_code == 409 and "Nothing was restored" in response.text
    assert (folder / "lists/prices.txt").read_text() == "changed since"
    assert list(elsewhere.iterdir()) == []


@pytest.mark.parametrize("linked", ["lists", "lists/prices.txt"])
def test_a_link_is_neither_read_nor_written_through(site, earlier, folder, run, linked):
    outside = folder.with_name("outside")
    (folder / linked).rename(outside)
    (folder / linked).symlink_to(outside)

    assert restore(site, earlier).status_code == 409
    assert (folder / "lists/prices.txt").read_text() == "changed since"
    assert run.artifacts.count() == 1


def test_a_file_of_the_runs_own_folders_is_not_restored(site, add_file):
    assert restore(site, add_file("/output/a.txt", "a")).status_code == 409
