"""A trial run that changes nothing."""

import asyncio
from collections.abc import Collection
from pathlib import Path
from posixpath import join

from codeact_app.monty.execution.running import SandboxSetup, ScriptRunner
from codeact_app.monty.fs import safe_files
from codeact_app.monty.fs.files import Files
from codeact_app.monty.fs.overlay import Node
from codeact_app.monty.supervision import Allow, HostCall, Preview, PreviewChange, Supervisor, Verdict

MAX_FILE_BYTES = 256 * 1024
MAX_TOTAL_BYTES = 16 * 1024 * 1024


class _Reached(Exception):
    def __init__(self, call: HostCall) -> None:
        self.call = call


class _Gate(Supervisor):
    def __init__(self, may_call: Collection[str]) -> None:
        self._may_call = frozenset(may_call)
        self.made: list[HostCall] = []

    async def review_call(self, call: HostCall) -> Verdict:
        if call.tool not in self._may_call:
            raise _Reached(call)  # Not a refusal, which the script could catch.
        return Allow()

    async def call_started(self, call: HostCall) -> None:
        self.made.append(call)


async def preview(setup: SandboxSetup, code: str, may_call: Collection[str]) -> Preview:
    gate = _Gate(may_call)
    runner = ScriptRunner(setup, gate, hold_writes=True)
    value = error = stopped_at = None
    try:
        outcome = await runner.start(code)
        value, error = outcome.value, outcome.error
    except _Reached as reached:
        stopped_at = reached.call
    changes = await asyncio.to_thread(_changes, runner.files)
    return Preview(str(runner.output), error, stopped_at, changes, value, gate.made)


def _changes(files: Files) -> list[PreviewChange]:
    changes = []
    room = MAX_TOTAL_BYTES
    for mount in (mount for mount in files.mounts if mount.mode == "read-write"):
        overlay = files.overlays[mount.mount_path]
        for relative, node in sorted(overlay.differences().items()):
            cap = max(0, min(room, MAX_FILE_BYTES))
            before = _head(overlay.root, Node(is_folder=False, origin=relative), cap + 1)
            after = _head(overlay.root, node, cap + 1)
            truncated = max(len(before or b""), len(after or b"")) > cap
            if before != after or truncated:
                path = join(mount.mount_path, relative)
                changes.append(PreviewChange(path, before and before[:cap], after and after[:cap], truncated))
                room -= len(before or b"") + len(after or b"")
    return sorted(changes, key=lambda change: change.path)


def _head(root: Path, node: Node | None, size: int) -> bytes | None:
    if node is None or node.origin is None:
        return bytes((node.data or b"")[:size]) if node else None
    try:
        with safe_files.open_regular(root, node.origin) as file:
            return file.read(size)
    except OSError:
        return None
