"""Removes runs that ended long ago, and the files that only they needed."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from django.core.files.storage import default_storage
from django.db.models import Exists, OuterRef, QuerySet

from codeact_app.effects import chain
from codeact_app.effects.verification import verify
from codeact_app.errors import Conflict
from codeact_app.history import effect_index, index
from codeact_app.models import Artifact, Run, Tally
from codeact_app.storage import folders

BATCH_RUNS = 50  # On SQLite, every run waits while a batch is deleted.
# Content and folders are written just before the rows that name them, so recent ones are left alone.
GRACE_SECONDS = 3600
_ASIDE = ".pruning"
_RUN_ID = re.compile("[0-9a-f]{23}")


@dataclass(frozen=True)
class Pruned:
    runs: int
    file_sizes: list[int]
    kept_as_evidence: list[str]  # The ids of expired runs whose proof fails.


def prune(cutoff: datetime, *, dry_run: bool = False) -> Pruned:
    """Remove the runs in which nothing has happened since `cutoff`, or only count what would go."""
    settled = time.time() - GRACE_SECONDS
    expired = _expired(cutoff)
    faulty = _failing_their_proof(expired)
    expired = expired.exclude(id__in=faulty)
    if dry_run:
        kept = Artifact.objects.filter(~Exists(expired.filter(id=OuterRef("run_id"))))
        return Pruned(expired.count(), [size for _, size in _unneeded_blobs(kept, settled)], faulty)
    with folders.files_in_use():
        runs = _remove_runs(expired, cutoff)
        _remove_leftovers(settled)
        unneeded = _unneeded_blobs(Artifact.objects.all(), settled)
        return Pruned(runs, [size for blob, size in unneeded if _remove_blob(blob, settled)], faulty)


def _expired(cutoff: datetime) -> QuerySet[Run]:
    # A restore keeps what it overwrites with the run, however long ago the run ended.
    recent_files = Artifact.objects.filter(run=OuterRef("id"), created_at__gte=cutoff)
    return Run.objects.filter(~Exists(recent_files), status__in=Run.ENDED, status_at__lt=cutoff)


def _failing_their_proof(expired: QuerySet[Run]) -> list[str]:
    """Pruning them would turn an alteration into a gap that verifies."""
    run_ids = set(expired.values_list("id", flat=True))
    faults = verify(only_runs=run_ids).faults if run_ids else []
    if unplaced := [fault for fault in faults if not fault.run_id]:
        raise Conflict(f"Nothing was removed, because the proof fails. {unplaced[0]} See `codeact verify`.")
    return sorted(run_ids & {fault.run_id for fault in faults})


def _remove_runs(expired: QuerySet[Run], cutoff: datetime) -> int:
    run_ids = list(expired.order_by("id").values_list("id", flat=True))
    removed = 0
    for start in range(0, len(run_ids), BATCH_RUNS):
        began = time.monotonic()
        with index.writing():
            batch = Run.objects.filter(id__in=run_ids[start : start + BATCH_RUNS])
            locked = list(batch.select_for_update(skip_locked=True).values_list("id", flat=True))
            # Asked again under the lock: someone may have continued a run since it was listed.
            runs = list(expired.filter(id__in=locked).only("agent", "requester"))
            index.forget(runs)
            going = [run.id for run in runs]
            effect_index.forget(going)
            Run.objects.filter(id__in=going).delete()
            chain.record_pruning(going, cutoff)
        held = time.monotonic() - began
        for run in runs:
            _remove_folder(folders.run_folder(run.id))
        removed += len(runs)
        time.sleep(held)  # SQLite's lock has no queue: without a gap, the server's writes would starve.
    Tally.objects.filter(value=0).delete()
    return removed


def _remove_folder(folder: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)


def _remove_leftovers(settled: float) -> None:
    """What a crash left: folders of runs that are gone, and copies that were cut off."""
    for folder in folders.run_folder("").glob("*"):
        abandoned = _RUN_ID.fullmatch(folder.name) and _size_if_settled(folder, settled) is not None
        if abandoned and not Run.objects.filter(id=folder.name).exists():
            _remove_folder(folder)
    for draft in _store().glob("incoming-*"):
        if _size_if_settled(draft, settled) is not None:
            draft.unlink(missing_ok=True)
    for aside in _store().glob(f"??/*{_ASIDE}"):
        with suppress(FileNotFoundError):
            os.replace(aside, aside.with_suffix(""))


def _unneeded_blobs(kept: QuerySet[Artifact], settled: float) -> Iterator[tuple[Path, int]]:
    for shelf in _store().glob("[0-9a-f]" * 2):
        blobs = list(shelf.glob("[0-9a-f]" * 64))
        for start in range(0, len(blobs), 500):
            batch = blobs[start : start + 500]
            named = kept.filter(sha256__in=[blob.name for blob in batch]).values_list("sha256", flat=True)
            needed = set(named.distinct())
            for blob in batch:
                if blob.name not in needed and (size := _size_if_settled(blob, settled)) is not None:
                    yield blob, size


def _remove_blob(blob: Path, settled: float) -> bool:
    """A run that stores the same bytes touches this file before the rename, or writes its own after it."""
    aside = blob.with_suffix(_ASIDE)
    try:
        os.replace(blob, aside)
        if aside.stat().st_mtime >= settled:
            os.replace(aside, blob)
            return False
        aside.unlink()
    except FileNotFoundError:  # Another prune got there first.
        return False
    return True


def _size_if_settled(path: Path, settled: float) -> int | None:
    with suppress(FileNotFoundError):
        if (info := path.stat()).st_mtime < settled:
            return info.st_size
    return None


def _store() -> Path:
    return Path(default_storage.path(""))
