"""Before a script changes a file: count it against the disk budget, and keep what it replaces."""

import asyncio

from codeact_app.actions import progress
from codeact_app.actions.artifacts import Version
from codeact_app.actions.steps import RunScript
from codeact_app.engine.harvest import Place
from codeact_app.engine.lease import Lease
from codeact_app.models import Artifact
from codeact_app.monty.supervision import Allow, FileAccess, Refuse, Verdict

# Even an empty file or folder takes space, and rows.
_ENTRY_BYTES = 256


class FileKeeper:
    def __init__(self, step: RunScript, lease: Lease) -> None:
        self._step = step
        self._lease = lease
        self._budget = step.setup.agent.max_disk_bytes
        self._left = self._budget - step.run.disk_bytes
        self._sizes: dict[str, int] = {}  # What will be stored for each path touched so far.

    async def before_write(self, access: FileAccess) -> Verdict:
        if self._step.setup.capabilities["mounts"][access.mount_path]["mode"] != "read-write":
            return Allow()
        path = access.path
        if path not in self._sizes and not await self._first_touch(access):
            return self._over_budget(access)
        size = access.size + (0 if access.operation in ("write", "delete") else self._sizes[path])
        growth = size - self._sizes[path]
        if growth > max(self._left, 0):
            return self._over_budget(access)
        self._left -= growth
        self._sizes[path] = size
        await self._lease.confirm()
        return Allow()

    async def _first_touch(self, access: FileAccess) -> bool:
        place = Place.of(access.path, self._step.sandbox.roots)
        carries_content = access.operation in ("append", "rename")
        files, size = [], 0
        if carries_content or place.shared:
            files, size = await asyncio.to_thread(_survey, place, access.operation)
        carried = size if carries_content else 0
        cost = carried + (size if place.shared else 0)
        if cost + access.size > max(self._left, 0) or len(self._sizes) * _ENTRY_BYTES > self._budget:
            return False
        execution_id = self._step.execution.pk
        intent = {"path": access.path, "mount_path": access.mount_path, "operation": access.operation}
        self._lease.journal.add("file.writing", {"execution": execution_id, **intent})
        if place.shared and (earlier := await asyncio.to_thread(_preserve, files)):
            await self._lease.commit(lambda change: progress.save_versions(change, execution_id, earlier))
        else:
            await self._lease.journal.flush()
        self._left -= cost
        self._sizes[access.path] = carried
        return True

    def _over_budget(self, access: FileAccess) -> Refuse:
        reason = f"{access.path} was not changed: the run's disk budget of {self._budget:,} bytes is used up."
        return Refuse(reason, OSError)


def _survey(place: Place, operation: str) -> tuple[list[Place], int]:
    """The existing files that an operation affects, and their size. Only a rename reaches into a folder."""
    files = list(place.files()) if operation == "rename" else [place]
    return files, sum(file.size() for file in files)


def _preserve(files: list[Place]) -> list[Version]:
    return [version for file in files if (version := file.store(Artifact.Kind.EARLIER))]
