"""The folders that each run has to itself."""

from pathlib import Path

from django.conf import settings
from filelock import FileLock

INPUT = "/input"
OUTPUT = "/output"


def run_folder(run_id: str) -> Path:
    return settings.CODEACT_DATA_DIR / "runs" / run_id


def own_folders(run_id: str) -> dict[str, Path]:
    """Host folders by sandbox path, made if they are missing."""
    base = run_folder(run_id)
    folders = {mount_path: base / mount_path[1:] for mount_path in (INPUT, OUTPUT)}
    for folder in folders.values():
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
    return folders


def files_in_use() -> FileLock:
    """Held by a backup, and by whatever removes files or keys that its copy of the rows may need."""
    return FileLock(settings.CODEACT_DATA_DIR / "backup.lock")
