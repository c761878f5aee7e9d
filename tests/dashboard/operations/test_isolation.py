import pytest

from codeact_app.monty.isolation import jail
from dashboard.operations import doctor
from tests.monty.isolation.test_jail import pytestmark as needs_a_jail


@needs_a_jail
def test_the_start_up_line_and_the_doctor_tell_of_the_jail_and_the_budget(site):
    site.env["CODEACT_SANDBOX_MEMORY_MB"] = "1500"
    told = "jailed by Landlock and seccomp (not a VM), sharing 1,500 MB of memory"
    assert f"Isolation: {told}" in site.command("doctor").stdout
    assert f"Sandboxes: {told}" in site.serve().log


def test_the_doctor_says_why_there_is_no_jail(monkeypatch):
    monkeypatch.setattr(jail, "obstacle", lambda: "it needs Linux")
    with pytest.raises(doctor.Note, match="NOT jailed, because it needs Linux"):
        doctor._isolation()


@needs_a_jail
def test_the_doctor_finds_a_data_folder_that_the_jail_can_read(settings):
    settings.CODEACT_DATA_DIR = pytest.__path__[0]
    with pytest.raises(doctor.SetupError, match="among the libraries"):
        doctor._isolation()
