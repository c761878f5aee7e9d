import errno
import re
import shutil
import subprocess

import httpx2
import pytest

from tests.support.desk import fenced
from tests.support.rest import wait_for
from tests.support.site import Site

FULL = "disk is full"


@pytest.fixture
def small_site(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("Mounting a small disk needs root on Linux.")
    try:
        with Site(tmp_path, CODEACT_DATA_DIR=disk / "data") as site:
            site.filler = disk / "filler"
            yield site
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def fill(site, leaving=0):
    with site.filler.open("ab", buffering=0) as filler:
        with pytest.raises(OSError) as full:
            while True:
                filler.write(bytes(65536))
        assert full.value.errno == errno.ENOSPC
        filler.truncate(filler.tell() - leaving)


def fill_for_good(site):
    """The server may be writing a draft of a stored file, whose room it gives back when that fails."""
    fill(site)
    disk = site.filler.parent
    return not any(disk.rglob("incoming-*")) and shutil.disk_usage(disk).free == 0


def test_a_full_disk_is_named_everywhere_and_loses_nothing(small_site):
    server = small_site.serve()
    operator = small_site.person("operator")
    waiting = operator.ask("example", fenced("6 * 7"))
    approval = operator.next_approval(waiting)

    writing = operator.ask("example", fenced("open('/output/large.txt', 'w').write('x' * 2_000_000)"))
    card = operator.next_approval(writing)
    fill(small_site, leaving=3_000_000)  # Enough for the file, but not for its stored copy.
    operator.decide(card)
    assert FULL in operator.ended(writing)["error"]

    wait_for(lambda: fill_for_good(small_site), "the disk to stay full")
    refusal = operator.request("POST", "/runs", json={"agent": "example", "prompt": "x " * 90_000})
    assert (refusal.status_code, FULL in refusal.json()["detail"]) == (507, True)
    with httpx2.Client(trust_env=False) as browser:
        link = re.search(r"http://\S+/first-admin/\S+", server.log)[0]
        form = dict(re.findall(r'name="(csrfmiddlewaretoken)" value="(\w+)"', browser.get(link).text))
        password = "a long enough password"
        page = browser.post(link, data=form | {"username": "admin", "password": password, "again": password})
    assert (page.status_code, FULL in page.text) == (507, True)
    assert FULL in small_site.command("user", "add", "teammate", "--role", "viewer", check=False).stderr

    small_site.filler.unlink()
    assert operator.decide(approval).status_code == 200
    assert "42" in operator.ended(waiting)["answer"]
