"""Before a script changes a file: count it against the disk budget, and keep what it replaces."""

import asyncio

from codeact_app.models import Artifact
from codeact_app.monty.supervision import Allow, FileAccess, Refuse, Verdict
from codeact_app.runs import event_types
from codeact_app.runs.artifacts import Version
from codeact_app.worker import progress
from codeact_app.worker.lease import Lease
from codeact_app.worker.places import Place
from codeact_app.worker.run_space import RunSpace
from codeact_app.worker.steps import RunScript

# Even an empty file or folder takes space, and rows.
_ENTRY_BYTES = 256


class FileKeeper:
    def __init__(self, step: RunScript, lease: Lease, space: RunSpace) -> None:
        self._step = step
        self._lease = lease
        self._space = space  # Falls as old versions are kept and folders are made.
        # At least what will be stored. Writes only add to it; it is measured before one is refused.
        self._charged = 0
        self._touched: dict[str, Place] = {}
        self._moved: set[Place] = set()
        self._folders: set[str] = set()

    async def before_write(self, access: FileAccess) -> Verdict:
        if self._step.setup.capabilities.mounts[access.mount_path].mode != "read-write":
            return Allow()
        place = Place.of(access.path, self._step.sandbox.roots)
        on_folder = access.operation in ("mkdir", "rmdir")
        first = access.path not in (self._folders if on_folder else self._touched)
        carries_content = access.operation in ("append", "rename")
        files: list[Place] = []
        size = 0
        if first and not on_folder and (carries_content or place.shared):
            files, size = await asyncio.to_thread(_survey, place, access.operation)
        kept = access.size if on_folder else size if place.shared else 0
        growth = 0 if on_folder else access.size + (size if carries_content else 0)
        if not await self._fits(kept + growth, place if access.operation == "write" else None):
            return self._over_budget(access)
        if first:
            if (len(self._touched) + len(self._folders)) * _ENTRY_BYTES > self._space.budget:
                return self._over_budget(access)
            await self._announce(access, files if place.shared else [])
        if on_folder:
            self._folders.add(access.path)
        else:
            self._touched[access.path] = place
        if access.operation == "rename":
            self._moved.add(place)
        self._space.free -= kept
        self._charged += growth
        await self._lease.confirm()
        return Allow()

    async def _fits(self, size: int, replaced: Place | None) -> bool:
        if size == 0 or self._charged + size <= self._space.free:
            return True
        sizes = await asyncio.to_thread(self._measure)
        self._charged = sum(sizes.values())
        return self._charged - (sizes.get(replaced, 0) if replaced else 0) + size <= self._space.free

    def _measure(self) -> dict[Place, int]:
        moved = (file for place in self._moved for file in place.files())
        return {file: file.size() for file in {*self._touched.values(), *moved}}

    async def _announce(self, access: FileAccess, to_keep: list[Place]) -> None:
        execution_id = self._step.execution.pk
        intent = {"path": access.path, "mount_path": access.mount_path, "operation": access.operation}
        self._lease.journal.add(event_types.FileWriting(execution=execution_id, **intent))
        if to_keep and (earlier := await asyncio.to_thread(_preserve, to_keep)):
            await self._lease.commit(lambda change: progress.save_versions(change, execution_id, earlier))
        else:
            await self._lease.journal.flush()

    def _over_budget(self, access: FileAccess) -> Refuse:
        reason = f"{access.path} was not changed: {self._space.used_up}."
        return Refuse(reason, OSError)


def _survey(place: Place, operation: str) -> tuple[list[Place], int]:
    """The existing files that an operation affects, and their size. Only a rename reaches into a folder."""
    files = list(place.files()) if operation == "rename" else [place]
    return files, sum(file.size() for file in files)


def _preserve(files: list[Place]) -> list[Version]:
    return [version for file in files if (version := file.store(Artifact.Kind.EARLIER))]
