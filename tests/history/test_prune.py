import io
import os
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import connection
from django.utils import timezone

from codeact_app.actions.runs import continue_run
from codeact_app.history import index
from codeact_app.history.listing import filter_runs
from codeact_app.history.overview import summarize
from codeact_app.maintenance import retention
from codeact_app.models import Artifact, Event, Run, RunDigest
from codeact_app.storage import blobs, folders


def prune(*arguments):
    output = io.StringIO()
    call_command("prune", *arguments, stdout=output)
    return output.getvalue().replace("\xa0", " ")


def stored(artifact):
    return Path(default_storage.path(blobs.blob_name(artifact.sha256)))


def age(path):
    os.utime(path, (0, 0))


@pytest.fixture
def old_file(add_file):
    def add(run, content):
        artifact = add_file("/output/a.txt", content, run=run)
        Artifact.objects.filter(id=artifact.id).update(created_at=run.created_at)
        (folders.own_folders(run.id)["/output"] / "a.txt").write_text(content)
        age(stored(artifact))
        age(folders.run_folder(run.id))
        return artifact

    return add


def test_nothing_is_removed_until_retention_is_set(past_run, settings):
    past_run(days_ago=4000)
    assert "Retention is off" in prune()
    settings.CODEACT_RETENTION_DAYS = 30
    assert "Removed 1 run that ended over 30 days ago" in prune()


@pytest.mark.parametrize("days", ["0", "-1", "999999999"])
def test_a_period_that_makes_no_sense_is_refused(past_run, days):
    past_run(days_ago=1)
    with pytest.raises(CommandError, match="1 to 36,500 days"):
        prune(f"--days={days}")
    assert Run.objects.count() == 1


def test_a_dry_run_reports_what_the_real_one_then_removes(past_run, old_file, run, add_decision, operator):
    old = past_run("confidential", days_ago=31, tools=["fx_rate"])
    add_decision(old, "approved", 1)
    own, shared = old_file(old, "only here"), old_file(old, "in both")
    old_file(run, "in both")
    index.catch_up()

    forecast = prune("--days=30", "--dry-run")
    assert "1 run that ended over 30 days ago, and 1 stored file (9 bytes)" in forecast
    assert Run.objects.count() == 2 and stored(own).exists() and folders.run_folder(old.id).exists()
    assert prune("--days=30") == forecast.replace("Would remove", "Removed")

    assert list(Run.objects.all()) == [run]
    assert not Event.objects.filter(run=old.id).exists()
    assert not stored(own).exists() and not folders.run_folder(old.id).exists()
    assert stored(shared).read_text() == "in both" and folders.run_folder(run.id).exists()
    assert list(filter_runs(operator, q="confidential")) == [] and RunDigest.objects.count() == 1
    totals = summarize(operator, 60)
    assert (totals.total.runs, totals.tools, totals.decisions) == (1, [], 0)
    if connection.vendor == "sqlite":
        matches = connection.cursor().execute("SELECT rowid FROM codeact_search('confidential')")
        assert matches.fetchall() == []


def test_unfinished_and_lately_active_runs_stay_however_old(past_run, old_file, add_file):
    runs = [past_run(status=status, days_ago=99) for status in ("queued", "running", "waiting")]
    runs.append(past_run(days_ago=99, status_at=timezone.now() - timedelta(29)))
    files = [old_file(run, run.id) for run in runs]
    add_file("/shared/a.txt", "overwritten by a restore", run=past_run(days_ago=99), kind="earlier")

    assert "Removed 0 runs" in prune("--days=30")
    assert all(stored(file).exists() and folders.run_folder(file.run_id).exists() for file in files)


def test_a_run_that_is_continued_during_the_prune_stays(past_run, old_file, operator, monkeypatch):
    old = past_run(days_ago=99)
    file, writing = old_file(old, "needed"), index.writing

    def continue_first():
        continue_run(operator, old.id, "One more thing")
        return writing()

    monkeypatch.setattr(index, "writing", continue_first)
    assert "Removed 0 runs" in prune("--days=30")
    assert stored(file).exists() and folders.run_folder(old.id).exists()


@pytest.mark.parametrize("moment", ["before", "after"])
def test_content_that_a_run_stores_again_during_the_prune_stays(past_run, old_file, monkeypatch, moment):
    file, replace = old_file(past_run(days_ago=99), "wanted again"), os.replace

    def store_around_the_rename(source, target):
        monkeypatch.undo()
        steps = [lambda: blobs.store(io.BytesIO(b"wanted again")), lambda: replace(source, target)]
        for step in steps if moment == "before" else reversed(steps):
            step()

    monkeypatch.setattr(os, "replace", store_around_the_rename)
    assert "Removed 1 run" in prune("--days=30")
    assert stored(file).read_text() == "wanted again"


def test_what_a_crash_left_is_cleared_but_not_what_a_starting_run_just_wrote(run, old_file):
    needed = stored(old_file(run, "needed"))
    needed.rename(needed.with_suffix(retention._ASIDE))
    orphan, fresh = (stored(blobs.store(io.BytesIO(content))) for content in (b"orphan", b"fresh"))
    draft = Path(default_storage.path("incoming-1"))
    draft.touch()
    abandoned, starting = (folders.own_folders(digit * 23)["/input"].parent for digit in "ab")
    for path in (orphan, draft, abandoned):
        age(path)

    prune("--days=30")

    assert [path.exists() for path in (orphan, draft, abandoned)] == [False] * 3
    assert [path.exists() for path in (needed, fresh, starting)] == [True] * 3
