"""The context provider that gives an agent `execute_code`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agent_framework import AgentSession, ContextProvider, FunctionTool, SessionContext

from codeact_app.monty.fs.mounts import FileMount, FileMountsInput
from codeact_app.monty.tool import ApprovalMode, MontyExecuteCodeTool, ToolsInput


class MontyCodeActProvider(ContextProvider):
    """Adds instructions and a snapshot of its `tool` before each run. See docs/provider.md."""

    DEFAULT_SOURCE_ID = "monty_codeact"

    def __init__(
        self,
        source_id: str = DEFAULT_SOURCE_ID,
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
        tools_on_demand: bool = True,
        time_zone: str = "UTC",
        keep_variables: bool = False,
    ) -> None:
        super().__init__(source_id)
        self.tool = MontyExecuteCodeTool(
            tools=tools,
            approval_mode=approval_mode,
            workspace_root=workspace_root,
            file_mounts=file_mounts,
            resource_limits=resource_limits,
            tool_description_format=tool_description_format,
            include_detailed_errors=include_detailed_errors,
            middleware=middleware,
            legacy_encoding=legacy_encoding,
            past_effects=past_effects,
            tools_on_demand=tools_on_demand,
            time_zone=time_zone,
            keep_variables=keep_variables,
        )

    def add_tools(self, tools: ToolsInput) -> None:
        self.tool.add_tools(tools)

    def get_tools(self) -> list[FunctionTool]:
        return self.tool.get_tools()

    def remove_tool(self, name: str) -> None:
        self.tool.remove_tool(name)

    def clear_tools(self) -> None:
        self.tool.clear_tools()

    def add_file_mounts(self, file_mounts: FileMountsInput) -> None:
        self.tool.add_file_mounts(file_mounts)

    def get_file_mounts(self) -> list[FileMount]:
        return self.tool.get_file_mounts()

    def remove_file_mount(self, mount_path: str) -> None:
        self.tool.remove_file_mount(mount_path)

    def clear_file_mounts(self) -> None:
        self.tool.clear_file_mounts()

    async def before_run(
        self, *, agent: Any, session: AgentSession | None, context: SessionContext, state: dict[str, Any]
    ) -> None:
        run_tool = self.tool.create_run_tool()
        state[self.source_id] = run_tool.build_serializable_state()
        context.extend_instructions(self.source_id, run_tool.build_instructions(tools_visible_to_model=False))
        context.extend_tools(self.source_id, [run_tool, *run_tool.companions()])
