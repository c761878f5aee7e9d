"""The first start on a copy of a backup. The original went on working after the backup was made."""

from contextlib import suppress
from pathlib import Path

from django.conf import settings
from filelock import FileLock

from codeact_app.actions import configuration
from codeact_app.approvals import upkeep
from codeact_app.configuration import Entry, section_of
from codeact_app.errors import InvalidFields
from codeact_app.maintenance.backups import ORIGIN_FILE
from codeact_app.models import Mount, Run
from codeact_app.routines.upkeep import pause_after_restore
from codeact_app.runs.change import changing
from codeact_app.runs.endings import fail_run

_WAS_UNDER_WAY = (
    "This run was under way when the backup was made, so it may have done more than is shown here. "
    "Check its effects before you retry it."
)


def adopt() -> None:
    """Make a restored data folder safe to work in. Any other folder is left alone."""
    marker: Path = settings.CODEACT_DATA_DIR / ORIGIN_FILE
    if not marker.exists():
        return
    with FileLock(settings.CODEACT_DATA_DIR / "restore.lock"):
        if marker.exists():  # Another process may have done it while this one waited.
            _move_mounts(Path(marker.read_text()))
            _fail_active_runs()
            pause_after_restore()
            upkeep.reissue_after_restore()
            marker.unlink()


def _move_mounts(origin: Path) -> None:
    """Point the mounts that were inside the original data folder at their copies in this one."""
    section = section_of(Mount)
    for mount in Mount.objects.all():
        if origin != settings.CODEACT_DATA_DIR and Path(mount.host_path).is_relative_to(origin):
            table = section.dump(mount) | {"host_path": str(Path(mount.host_path).relative_to(origin))}
            with suppress(InvalidFields):  # Its runs, and `codeact doctor`, say what is wrong with it.
                configuration.save(None, Entry(section, mount.name, table))


def _fail_active_runs() -> None:
    """Continuing them here would repeat what the original has done since."""
    active = Run.objects.filter(status__in=[Run.Status.QUEUED, Run.Status.RUNNING])
    for run_id in list(active.values_list("id", flat=True)):
        with changing(run_id) as change:
            fail_run(change, _WAS_UNDER_WAY)
