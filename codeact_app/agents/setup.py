"""An agent's configuration, as it stands now, made ready for a run."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agent_framework import FunctionTool
from django.conf import settings
from django.db.models import Q, QuerySet, Value

from codeact_app import tools
from codeact_app.digests import digest
from codeact_app.errors import SetupError
from codeact_app.models import Agent, AgentTool, ApprovalMode, Connection, Mount, Policy, Rule, Tool, rows
from codeact_app.models.capabilities import Capabilities, MountCapability, ToolCapability
from codeact_app.monty import FileMount, MontyCodeActProvider, MontyExecuteCodeTool, Variables
from codeact_app.storage import folders, mounts

_FILE_INSTRUCTIONS = (
    f"Files that the user uploads are in {folders.INPUT}. Write files for the user to {folders.OUTPUT}, "
    "and name them in your answer by their full path. A person may review your code, and some tool calls, "
    "before they run; a rejected call raises PermissionError with their reason."
)


@dataclass(frozen=True, eq=False)
class AgentSetup:
    agent: Agent
    functions: dict[str, FunctionTool]
    formats: dict[str, Any]
    mounts: list[Mount]
    capabilities: Capabilities
    has_rules: bool
    policies: dict[str, list[Policy]]  # By function.
    remote: frozenset[str]  # The functions that send their arguments off the server.

    @property
    def connection(self) -> Connection:
        if self.agent.connection is None:
            raise SetupError(
                f"The agent {self.agent} has no connection to a model. An admin can give it one."
            )
        return self.agent.connection

    @property
    def asks_before_running(self) -> bool:
        return self.agent.approval_mode == ApprovalMode.ALWAYS

    @property
    def instructions(self) -> str:
        return f"{self.agent.instructions}\n\n{_FILE_INSTRUCTIONS}".strip()

    def is_repeatable(self, tool: str) -> bool:
        return tool in self.capabilities.tools and self.capabilities.tools[tool].repeatable

    def sandbox(self, run_id: str, time_zone: str = "") -> "Sandbox":
        """Checks the mounts again: a folder can go missing, or become a link, after it was saved."""
        own = folders.own_folders(run_id)
        return _sandbox(
            self,
            time_zone or settings.TIME_ZONE,
            own[folders.INPUT],
            own[folders.OUTPUT],
            *mounts.resolve(self.mounts),
        )

    @cached_property
    def blank_sandbox(self) -> "Sandbox":
        """To describe the agent, and check a script, before there is a run. Its own folders are gone."""
        with TemporaryDirectory() as uploads, TemporaryDirectory() as output:
            return _sandbox(
                self, settings.TIME_ZONE, Path(uploads), Path(output), *mounts.resolve(self.mounts)
            )


@dataclass(frozen=True)
class Sandbox:
    provider: MontyCodeActProvider
    tool: MontyExecuteCodeTool
    roots: dict[str, Path]  # Host folders by sandbox path.

    def after(self, variables: Variables) -> "Sandbox":
        """For a script that follows those that left these variables."""
        return replace(self, tool=self.tool.with_variables(variables))


@lru_cache(maxsize=64)  # Each step of a run asks for it.
def _sandbox(setup: AgentSetup, time_zone: str, uploads: Path, output: Path, *shared: Path) -> Sandbox:
    roots = {folders.INPUT: uploads, folders.OUTPUT: output}
    file_mounts = [FileMount(output, folders.OUTPUT, "read-write")]
    for mount, root in zip(setup.mounts, shared, strict=True):
        roots[mount.mount_path] = root
        mode: Any = mount.mode
        file_mounts.append(FileMount(root, mount.mount_path, mode, mount.write_bytes_limit))
    provider = MontyCodeActProvider(
        tools=list(setup.functions.values()),
        workspace_root=uploads,
        file_mounts=file_mounts,
        resource_limits=setup.agent.resource_limits,
        tool_description_format=setup.formats,
        include_detailed_errors=setup.agent.include_detailed_errors,
        time_zone=time_zone,
        keep_variables=True,
        legacy_encoding=setup.agent.legacy_encoding,
        past_effects=not all(tool.read_only for tool in setup.capabilities.tools.values()),
    )
    return Sandbox(provider, provider.tool, roots)


_loaded: dict[int, tuple[list[Any], AgentSetup]] = {}


def load_setup(agent_id: int) -> AgentSetup:
    """One small query while nothing has changed."""
    version = sorted(_version(agent_id))
    cached = _loaded.get(agent_id)
    if cached is None or cached[0] != version:
        cached = _loaded[agent_id] = version, _build(agent_id)
    return cached[1]


@rows.prepared
def _version(agent_id: int) -> QuerySet[Any, Any]:
    def stamps(queryset: QuerySet[Any], label: str) -> QuerySet[Any, Any]:
        return queryset.order_by().values_list(Value(label), "id", "updated_at")

    return stamps(Agent.objects.filter(pk=agent_id), "agent").union(
        stamps(Connection.objects.filter(agents=agent_id), "connection"),
        stamps(Mount.objects.filter(agents=agent_id), "mount"),
        stamps(Rule.objects.filter(agent=agent_id), "rule"),
        stamps(_policies_for(agent_id), "policy"),
        AgentTool.objects.filter(agent=agent_id).values_list(
            "description_format", "tool", "tool__updated_at"
        ),
        all=True,
    )


def _policies_for(agent_id: int) -> QuerySet[Policy]:
    return Policy.objects.filter(Q(agent=agent_id) | Q(agent=None))


def _build(agent_id: int) -> AgentSetup:
    agent = Agent.objects.select_related("connection").filter(pk=agent_id).first()
    if agent is None:
        raise SetupError("This run's agent was deleted. Start a new run with another agent.")
    functions: dict[str, FunctionTool] = {}
    formats = {}
    shown_tools = {}
    all_policies = list(_policies_for(agent_id).select_related("approvers"))
    policies = {}
    remote = set()
    for link in agent.tool_links.select_related("tool__credential").order_by("tool__name"):
        for function in tools.build(link.tool):
            if function.name in functions:
                raise SetupError(
                    f"Two tools of agent {agent} are named {function.name}. Rename or remove one."
                )
            functions[function.name] = function
            formats[function.name] = link.description_format
            shown_tools[function.name] = _tool_capability(link.tool, function)
            policies[function.name] = [
                each
                for each in all_policies
                if each.tool_id == link.tool_id and each.function in ("", function.name)
            ]
            if link.tool.kind in (Tool.Kind.HTTP, Tool.Kind.MCP):
                remote.add(function.name)
    shared = list(agent.mounts.all())
    capabilities = Capabilities(tools=shown_tools, mounts=mount_capabilities(shared))
    return AgentSetup(
        agent, functions, formats, shared, capabilities, agent.rules.exists(), policies, frozenset(remote)
    )


def _tool_capability(row: Tool, function: FunctionTool) -> ToolCapability:
    # A new secret is no change to what a call does, but acting as someone else is.
    acts_as = [row.credential.pk, row.credential.client_id, row.credential.scope] if row.credential else []
    return ToolCapability(
        read_only=row.read_only,
        repeatable=row.repeatable,
        asks=ApprovalMode.ALWAYS in (row.approval_mode, function.approval_mode),
        fingerprint=digest([row.kind, row.config, function.parameters(), *acts_as])[:32],
    )


def mount_capabilities(shared: list[Mount]) -> dict[str, MountCapability]:
    own = MountCapability(mode="read-write", shared=False, write_bytes_limit=None, fingerprint="")
    return {folders.INPUT: own, folders.OUTPUT: own} | {
        mount.mount_path: MountCapability(
            mode=mount.mode,
            shared=True,
            write_bytes_limit=mount.write_bytes_limit,
            fingerprint=digest(mount.host_path)[:32],
        )
        for mount in shared
    }
