"""The `execute_code` tool."""

import asyncio
import codecs
import copy
import errno
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, BinaryIO, Literal, Self
from zoneinfo import ZoneInfo

from agent_framework import Content, FunctionInvocationContext, FunctionTool, normalize_tools

from codeact_app.monty.analysis import call_sites, checker, effects
from codeact_app.monty.execution import limits, look_ahead
from codeact_app.monty.execution.middleware import Middleware
from codeact_app.monty.execution.notebooks import Notebooks
from codeact_app.monty.execution.past_effects import PAST_EFFECTS
from codeact_app.monty.execution.preview import preview
from codeact_app.monty.execution.running import SandboxSetup, ScriptRunner
from codeact_app.monty.fs import safe_files
from codeact_app.monty.fs.mounts import (
    WORKSPACE_PATH,
    FileMount,
    FileMountsInput,
    existing_folder,
    locate,
    normalise_mount_path,
    normalise_mounts,
)
from codeact_app.monty.fs.overlay import os_error
from codeact_app.monty.prompt import descriptions, instructions, results, tool_index
from codeact_app.monty.prompt.call_report import CallLog, describe_calls
from codeact_app.monty.source.inventory import Inventory
from codeact_app.monty.supervision import HostCall, LookAhead, Outcome, Preview, Supervisor
from codeact_app.monty.variables import Variables

ApprovalMode = Literal["never_require", "always_require"]
ToolInput = FunctionTool | Callable[..., Any]
ToolsInput = ToolInput | Sequence[ToolInput]

_INPUT_SCHEMA = {
    "type": "object",
    "properties": {"code": {"type": "string", "description": "The Python code to run in the sandbox."}},
    "required": ["code"],
}


class MontyExecuteCodeTool(FunctionTool):
    """Runs a model's Python in Monty, with the given host tools and mounts. See docs/provider.md."""

    def __init__(
        self,
        *,
        tools: ToolsInput | None = None,
        approval_mode: ApprovalMode | None = None,
        workspace_root: str | Path | None = None,
        file_mounts: FileMountsInput | None = None,
        resource_limits: Mapping[str, Any] | None = None,
        tool_description_format: str | Mapping[str, str] = "compact",
        include_detailed_errors: bool = False,
        middleware: Any = None,
        legacy_encoding: str | None = None,
        past_effects: bool = False,
        tools_on_demand: bool = False,
        time_zone: str = "UTC",
        keep_variables: bool = False,
    ) -> None:
        self._middleware = Middleware(middleware)
        super().__init__(
            name="execute_code",
            approval_mode=approval_mode,
            func=self._run_for_model,
            input_model=_INPUT_SCHEMA,
            # The policy is applied to each call that the script makes instead.
            additional_properties={"accepts_untrusted": True} if self._middleware.enforces_labels else None,
        )
        self._workspace_root = None if workspace_root is None else existing_folder(workspace_root)
        self._limits = {**limits.DEFAULTS, **limits.validate(resource_limits)}
        self._given_limits = None if resource_limits is None else dict(resource_limits)
        self._format = descriptions.validate_format(tool_description_format)
        self._detailed_errors = include_detailed_errors
        self._legacy_encoding = _known_encoding(legacy_encoding) if legacy_encoding else None
        self._provided = {PAST_EFFECTS.name: PAST_EFFECTS} if past_effects else {}
        self._on_demand = tools_on_demand
        self._variables = Variables() if keep_variables else None
        self._notebooks = Notebooks()
        self._time_zone = _known_zone(time_zone)
        # These two are replaced, never changed, so snapshots and running scripts can share them.
        self._tools: Mapping[str, FunctionTool] = {}
        self._mounts: Mapping[str, FileMount] = {}
        self.add_tools(tools or [])
        self.add_file_mounts(file_mounts or [])

    @property
    def description(self) -> str:
        indexed = self.get_tools() if self._has_index() else []
        described = list(self._provided.values()) if indexed else self._callable()
        return self._description or instructions.tool_description(
            described, self.mounts, self._format, indexed, keeps_variables=self._variables is not None
        )

    @description.setter
    def description(self, text: str) -> None:
        self._description = text

    @property
    def approval_mode(self) -> ApprovalMode:
        modes = [self._approval_mode, *(tool.approval_mode for tool in self._tools.values())]
        return "always_require" if "always_require" in modes else "never_require"

    @approval_mode.setter
    def approval_mode(self, mode: ApprovalMode) -> None:
        if mode not in ("never_require", "always_require"):
            raise ValueError(f"approval_mode is 'never_require' or 'always_require'; got {mode!r}.")
        self._approval_mode = mode

    @property
    def workspace_root(self) -> Path | None:
        return self._workspace_root

    @property
    def resource_limits(self) -> dict[str, Any] | None:
        """The limits as they were given. The rest are `limits.DEFAULTS`."""
        return copy.copy(self._given_limits)

    @property
    def mounts(self) -> list[FileMount]:
        """All that a script sees, the workspace included. The first is its working folder."""
        if self._workspace_root is None or WORKSPACE_PATH in self._mounts:
            return self.get_file_mounts()
        return [FileMount(self._workspace_root, WORKSPACE_PATH, "read-write"), *self._mounts.values()]

    def add_tools(self, tools: ToolsInput) -> None:
        """A tool replaces an earlier one of the same name."""
        added = {}
        for tool in normalize_tools(tools):
            if not isinstance(tool, FunctionTool):
                raise TypeError(f"A script can call functions and FunctionTools; got {type(tool).__name__}.")
            self._middleware.admit(tool)
            added[tool.name] = tool
        self._tools = {**self._tools, **added}

    def get_tools(self) -> list[FunctionTool]:
        return list(self._tools.values())

    def remove_tool(self, name: str) -> None:
        self._tools = _without(self._tools, name)

    def clear_tools(self) -> None:
        self._tools = {}

    def add_file_mounts(self, file_mounts: FileMountsInput) -> None:
        """A mount replaces an earlier one at the same sandbox path."""
        self._mounts = {
            **self._mounts,
            **{mount.mount_path: mount for mount in normalise_mounts(file_mounts)},
        }

    def get_file_mounts(self) -> list[FileMount]:
        return list(self._mounts.values())

    def remove_file_mount(self, mount_path: str) -> None:
        try:
            self._mounts = _without(self._mounts, normalise_mount_path(mount_path))
        except ValueError:
            raise KeyError(mount_path) from None

    def clear_file_mounts(self) -> None:
        self._mounts = {}

    def build_instructions(self, *, tools_visible_to_model: bool) -> str:
        return instructions.build_instructions(
            self._callable(),
            self.mounts,
            self._format,
            tools_visible_to_model=tools_visible_to_model,
            on_demand=self._has_index(),
            time_zone=self._time_zone,
        )

    def find_tools(self, query: str) -> str:
        """What the model reads about the tools that these names or keywords match."""
        return tool_index.look_up(self.get_tools(), query, self._format)

    def companions(self) -> list[FunctionTool]:
        """To offer beside this tool: `find_tools`, while the description has only an index."""
        return [tool_index.look_up_tool(self.find_tools)] if self._has_index() else []

    def _has_index(self) -> bool:
        return self._on_demand and tool_index.is_needed(self.get_tools(), self._format)

    def create_run_tool(self) -> Self:
        """A snapshot, which later changes to this tool do not touch."""
        snapshot = copy.copy(self)
        snapshot.func = snapshot._run_for_model
        snapshot.additional_properties = copy.copy(self.additional_properties)
        snapshot._notebooks = self._notebooks.for_one_run()
        return snapshot

    def with_variables(self, variables: Variables) -> Self:
        """A snapshot that checks, summarises and runs scripts after those that left these variables."""
        snapshot = self.create_run_tool()
        snapshot._variables = variables
        return snapshot

    def build_serializable_state(self) -> dict[str, Any]:
        return {
            "runtime": "monty",
            "approval_mode": self.approval_mode,
            "tool_names": list(self._tools),
            "workspace_root": self._workspace_root and str(self._workspace_root),
            "file_mounts": [{**m._asdict(), "host_path": str(m.host_path)} for m in self._mounts.values()],
            "resource_limits": self.resource_limits,
            "tool_description_format": self._format if isinstance(self._format, str) else dict(self._format),
            "include_detailed_errors": self._detailed_errors,
            "legacy_encoding": self._legacy_encoding,
        }

    def to_dict(self, *, exclude: set[str] | None = None, exclude_none: bool = True) -> dict[str, Any]:
        computed = {
            name: getattr(self, name) for name in {"description", "approval_mode"} - (exclude or set())
        }
        return super().to_dict(exclude=exclude, exclude_none=exclude_none) | computed

    async def check(self, code: str) -> checker.CheckResult:
        """Find the faults that are certain, without running anything."""
        return await checker.check(code, self._callable(), self.mounts, self._inventory)

    def summarise(self, code: str) -> effects.EffectSummary:
        return effects.summarise(
            code, self._tools, [mount.mount_path for mount in self.mounts], self._inventory
        )

    async def execute(
        self,
        code: str,
        supervisor: Supervisor | None = None,
        *,
        context: FunctionInvocationContext | None = None,
    ) -> Outcome:
        """Run code unchecked. Tools and middleware get the session and run arguments of `context`."""
        return await self._runner(supervisor, context).start(code)

    async def resume(
        self, state: bytes, supervisor: Supervisor, *, context: FunctionInvocationContext | None = None
    ) -> Outcome:
        """Go on from a `Pause`. Raises `UnreadablePause`, before any effect, if it cannot be loaded."""
        return await self._runner(supervisor, context).resume(state)

    async def preview(
        self, code: str, may_call: Collection[str], supervisor: Supervisor | None = None
    ) -> Preview:
        """Run code with its writes held aside, up to its first call to a tool that is not in `may_call`."""
        return await preview(self._setup(), code, may_call, supervisor or Supervisor())

    async def look_ahead(
        self,
        state: bytes,
        supervisor: Supervisor,
        *,
        context: FunctionInvocationContext | None = None,
        max_calls: int = look_ahead.MAX_CALLS,
        max_seconds: float = look_ahead.MAX_SECONDS,
    ) -> LookAhead:
        """Run a copy of a paused script with its writes held aside. The supervisor may answer `StandIn`."""
        return await look_ahead.look_ahead(self._setup(), state, supervisor, context, max_calls, max_seconds)

    def blank_result(self, code: str, call: HostCall) -> Any:
        """In place of a result that was lost: the parts that the script will ask for, each of them None."""
        return look_ahead.blank_result(self._setup(), code, call)

    def survives_refusal(self, code: str, line: int | None) -> bool:
        """Whether the script goes on with its batch when the call at this line is refused."""
        return call_sites.survives_refusal(code, line, set(self._tools))

    def open_file(self, sandbox_path: str) -> AbstractContextManager[BinaryIO]:
        """The host's file behind a sandbox path. Raises `UnsafeFile` or `FileNotFoundError`."""
        found = locate(self.mounts, sandbox_path)
        if found is None:
            raise os_error(errno.ENOENT, sandbox_path)
        return safe_files.open_regular(Path(found[0].host_path), found[1])

    @property
    def _inventory(self) -> Inventory | None:
        return self._variables.inventory if self._variables else None

    def _callable(self) -> list[FunctionTool]:
        """The host's tools, and the functions that its supervisor answers."""
        return list({**self._provided, **self._tools}.values())

    def _setup(self) -> SandboxSetup:
        return SandboxSetup(
            {tool.name: tool for tool in self._callable()},
            self.mounts,
            self._limits,
            self._middleware,
            self._detailed_errors,
            self._legacy_encoding,
            self._time_zone,
            self._variables,
        )

    def _runner(
        self, supervisor: Supervisor | None, context: FunctionInvocationContext | None
    ) -> ScriptRunner:
        return ScriptRunner(self._setup(), Supervisor() if supervisor is None else supervisor, context)

    async def _run_for_model(
        self, code: str, context: FunctionInvocationContext | None = None
    ) -> list[Content]:
        if self._variables is None:
            return (await self.create_run_tool()._check_and_run(code, context))[0]
        notebook = self._notebooks.of(context.session if context else None)
        async with notebook.turn:
            contents, left = await self.with_variables(notebook.variables)._check_and_run(code, context)
            notebook.variables = left or notebook.variables
        return contents

    async def _check_and_run(
        self, code: str, context: FunctionInvocationContext | None
    ) -> tuple[list[Content], Variables | None]:
        runner = self._runner(log := CallLog(self._tools), context)
        checked = await checker.check(code, self._callable(), self.mounts, self._inventory, about_to_run=True)
        outcome = await runner.start(code) if checked.ok else None
        # One that failed with nothing to show may not have compiled, which the whole check explains best.
        if outcome is None or (outcome.error and not runner.has_begun):
            whole = await self.check(code)
            if outcome is None or not whole.ok:
                return [Content.from_text(whole.text or checked.text)], None
        contents = [Content.from_text(part) for part in outcome.parts]
        if outcome.error and log.records:
            contents.append(Content.from_text(describe_calls(log.records)))
        if outcome.changes:
            contents += await asyncio.to_thread(results.attachments, outcome.changes, self.open_file)
        if label := runner.invoker.label:
            for content in contents:
                content.additional_properties["security_label"] = label
        return contents, outcome.variables


def _without(items: Mapping[str, Any], key: str) -> dict[str, Any]:
    remaining = dict(items)
    del remaining[key]
    return remaining


def _known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, OSError, ValueError):
        raise ValueError(f"time_zone must be a zone such as Europe/Berlin; got {name!r}.") from None


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(
            f"legacy_encoding must name a text encoding, such as cp1252; got {name!r}."
        ) from None
