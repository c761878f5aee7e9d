"""Runs a copy of a paused script, to find the calls that it is going to make."""

import asyncio
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from agent_framework import FunctionInvocationContext

from codeact_app.monty.analysis.call_sites import calls_at
from codeact_app.monty.analysis.clock_use import changing_line
from codeact_app.monty.analysis.result_flow import ResultFlow
from codeact_app.monty.execution.running import SandboxSetup, ScriptRunner
from codeact_app.monty.execution.stand_ins import MARK, blank, stand_in
from codeact_app.monty.fs.pending import pending_changes
from codeact_app.monty.schema import signatures
from codeact_app.monty.source.script import Script
from codeact_app.monty.supervision import (
    Allow,
    Answer,
    FileAccess,
    Hold,
    HostCall,
    LookAhead,
    Relay,
    StandIn,
    Supervisor,
    Verdict,
)

MAX_CALLS = 30_000  # Room for 10,000 rows that each need a read or two.
MAX_SECONDS = 20
MAX_POLLS = 10  # Sleeps are skipped, so a script that waits for a change would flood the tool that it asks.
Site = tuple[str, int | None]  # A tool and a line.


class _Stop(Exception):
    """Carries the reason past the script, which could catch a refusal."""


async def look_ahead(
    setup: SandboxSetup,
    state: bytes,
    supervisor: Supervisor,
    context: FunctionInvocationContext | None,
    max_calls: int,
    max_seconds: float,
) -> LookAhead:
    scout = _Scout(supervisor, setup, max_calls, lambda: runner)
    runner: ScriptRunner = ScriptRunner(setup, scout, context, hold_writes=True, skip_sleeps=True)
    try:
        async with asyncio.timeout(max_seconds) as budget:
            error = (await runner.resume(state)).error
        reason = await asyncio.to_thread(scout.doubt)
        if error:
            headline = error.message.partition("\n")[0].rstrip(".")
            reason = f"With made-up results, the script failed{_on(error.line)}: {headline}."
    except _Stop as stop:
        reason = str(stop)
    except TimeoutError:
        if not budget.expired():
            raise
        reason = f"The script was followed for only {max_seconds:g} seconds."
    return LookAhead(reason, await asyncio.to_thread(pending_changes, runner.files))


def blank_result(setup: SandboxSetup, code: str, call: HostCall) -> Any:
    use = _follow(_parsed(setup, code), call, setup.tools).use
    return blank(stand_in(signatures.returns(setup.tools[call.tool]), use, call.index))


def _parsed(setup: SandboxSetup, code: str) -> Script:
    try:
        return setup.variables.inventory.read(code)[0] if setup.variables else Script(code)
    except SyntaxError:  # Monty reads newer Python than the host may.
        return Script("")


def _follow(script: Script, call: HostCall, tools: Iterable[str]) -> ResultFlow:
    return ResultFlow(script, calls_at(script, call.line, {call.tool}), {*tools, "call_tool"})


class _Scout(Relay):
    def __init__(
        self, supervisor: Supervisor, setup: SandboxSetup, max_calls: int, runner: Callable[[], ScriptRunner]
    ) -> None:
        super().__init__(supervisor)
        self._setup, self._tools = setup, setup.tools
        self._runner = runner
        self._max_calls = max_calls
        self._reviewed = 0
        self._flows: dict[Site, ResultFlow] = {}  # For each place that has had a stand-in.
        self._foreseen: set[Site] = set()  # Those of them that were reached after the pause.
        self._paused_at = 0  # The line.
        self._depends: dict[Site, bool] = {}
        self._last_made: HostCall | None = None
        self._polls = 0

    def doubt(self) -> str | None:
        """Why the real script may call otherwise, although its copy reached the end."""
        if lines := [flow.decides_at for flow in self._flows.values() if flow.decides_at]:
            return f"Which calls follow depends on a result that line {min(lines)} looks at."
        calls = [call for tool, line in self._foreseen for call in calls_at(self._script, line, {tool})]
        if calls and (
            line := changing_line(self._script, calls, self._paused_at, {*self._tools, "call_tool"})
        ):
            return (
                f"Line {line} puts the time, or a new token, into these calls. "
                "Each real call that comes out differently will ask again."
            )
        return None

    async def review_call(self, call: HostCall) -> Verdict:
        if self._reviewed == self._max_calls:
            raise _Stop(f"The script was followed for only {self._max_calls:,} calls.")
        self._reviewed += 1
        if self._sends_stand_in(call):
            raise _Stop(f"The call to {call.tool}{_on(call.line)} needs the result of an earlier call.")
        verdict = await super().review_call(call)
        if isinstance(verdict, Hold):
            raise _Stop(f"The call to {call.tool}{_on(call.line)} must be decided first.")
        self._count_poll(call if isinstance(verdict, Allow) else None)
        if not isinstance(verdict, StandIn):
            return verdict
        site = call.tool, call.line
        if call.index > self._runner().calls_before_pause:
            self._foreseen.add(site)
        else:
            self._paused_at = call.line or 0
        if site not in self._flows:
            self._flows[site] = await asyncio.to_thread(lambda: _follow(self._script, call, self._tools))
            self._depends.clear()
        return Answer(stand_in(signatures.returns(self._tools[call.tool]), self._flows[site].use, call.index))

    async def review_file(self, access: FileAccess) -> Verdict:
        verdict = await super().review_file(access)
        if isinstance(verdict, Hold):
            raise _Stop(f"The use of {access.path}{_on(access.line)} must be decided first.")
        return verdict

    @cached_property
    def _script(self) -> Script:
        return _parsed(self._setup, self._runner().code)

    def _sends_stand_in(self, call: HostCall) -> bool:
        if not self._flows or call.index <= self._runner().calls_before_pause:
            return False
        site = call.tool, call.line
        if site not in self._depends:
            calls = calls_at(self._script, call.line, {call.tool})
            self._depends[site] = any(not flow.passed_to.isdisjoint(calls) for flow in self._flows.values())
        # Reading misses some routes, such as through a file.
        return self._depends[site] or MARK in str(call.arguments).lower()

    def _count_poll(self, made: HostCall | None) -> None:
        last, self._last_made = self._last_made, made
        again = made and last and (made.tool, made.arguments) == (last.tool, last.arguments)
        self._polls = self._polls + 1 if again else 0
        if made and self._polls >= MAX_POLLS and "sleep" in self._runner().code:
            raise _Stop(f"The script waits for {made.tool}{_on(made.line)} to give another answer.")


def _on(line: int | None) -> str:
    return f" on line {line}" if line else ""
