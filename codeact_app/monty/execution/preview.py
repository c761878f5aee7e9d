"""A trial run that changes nothing."""

import asyncio
from collections.abc import Collection

from codeact_app.monty.execution.running import SandboxSetup, ScriptRunner
from codeact_app.monty.fs.pending import pending_changes
from codeact_app.monty.supervision import HostCall, Preview, Relay, Supervisor, Verdict


class _Reached(Exception):
    def __init__(self, call: HostCall) -> None:
        self.call = call


class _Gate(Relay):
    def __init__(self, supervisor: Supervisor, may_call: Collection[str]) -> None:
        super().__init__(supervisor)
        self._may_call = frozenset(may_call)
        self.made: list[HostCall] = []

    async def review_call(self, call: HostCall) -> Verdict:
        if call.tool not in self._may_call:
            raise _Reached(call)  # Not a refusal, which the script could catch.
        return await super().review_call(call)

    async def call_started(self, call: HostCall) -> None:
        self.made.append(call)
        await super().call_started(call)


async def preview(
    setup: SandboxSetup, code: str, may_call: Collection[str], supervisor: Supervisor
) -> Preview:
    gate = _Gate(supervisor, may_call)
    runner = ScriptRunner(setup, gate, hold_writes=True)
    value = error = stopped_at = None
    try:
        outcome = await runner.start(code)
        value, error = outcome.value, outcome.error
    except _Reached as reached:
        stopped_at = reached.call
    changes = await asyncio.to_thread(pending_changes, runner.files)
    return Preview(str(runner.output), error, stopped_at, changes, value, gate.made)
