"""Agents, and the rules that approve their scripts."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import Group

from codeact_app.access import permissions
from codeact_app.configuration import values
from codeact_app.configuration.section import Section, Table
from codeact_app.configuration.tools import function_names
from codeact_app.configuration.values import named, names_of, refuse
from codeact_app.models import Agent, AgentTool, Connection, Mount, Rule, Tool, Toolset
from codeact_app.storage import mounts

FORMAT_KEY = "tool_description_format"
MOUNT_KEYS = ("readable_mounts", "writable_mounts", "deletable_mounts", "movable_mounts")


class Agents(Section):
    key = "agents"
    model = Agent
    columns = (
        *("description", "instructions"),
        *("approval_mode", "required_approvals", "allow_self_approval", "approval_expiry_seconds"),
        *("legacy_encoding", "include_detailed_errors"),
        *("max_executions", "max_tokens", "max_active_seconds", "max_disk_bytes", "monthly_budget"),
    )
    other_keys = (
        "connection",
        "tools",
        "toolsets",
        "mounts",
        "groups",
        "example_prompts",
        FORMAT_KEY,
        "resource_limits",
    )
    always_shown = ("approval_mode",)

    def dump(self, row: Agent) -> Table:
        return ({"connection": row.connection.name} if row.connection else {}) | super().dump(row)

    def dump_others(self, row: Any) -> Table:
        detailed = row.tool_links.exclude(description_format=AgentTool.Format.COMPACT)
        return {
            "tools": sorted(row.tool_links.filter(by_toolset=False).values_list("tool__name", flat=True)),
            "toolsets": names_of(row.toolsets),
            "mounts": names_of(row.mounts),
            "groups": names_of(row.groups),
            "example_prompts": row.example_prompts,
            FORMAT_KEY: dict(sorted(detailed.values_list("tool__name", "description_format"))),
            "resource_limits": values.in_order(row.resource_limits),
        }

    def load_others(self, row: Agent, table: Table) -> None:
        from codeact_app.monty import MontyExecuteCodeTool  # Slow to import.
        from codeact_app.monty.execution import limits  # Slow to import.

        named = table.get("connection")
        row.connection = values.one_named("connection", Connection, named) if named else None
        row.example_prompts = values.texts("example_prompts", table.get("example_prompts", []))
        try:
            row.resource_limits = limits.validate(table.get("resource_limits"))
        except ValueError as error:
            refuse("resource_limits", str(error))
        try:
            MontyExecuteCodeTool(legacy_encoding=row.legacy_encoding)
        except ValueError as error:
            refuse("legacy_encoding", str(error))

    def link(self, row: Any, table: Table) -> None:
        own = named("tools", Tool, table.get("tools", []))
        row.toolsets.set(toolsets := named("toolsets", Toolset, table.get("toolsets", [])))
        tools = list({*own, *Tool.objects.filter(toolset__in=toolsets)})
        formats = _formats(table.get(FORMAT_KEY, {}), [tool.name for tool in tools])
        row.tools.set(tools)
        row.tool_links.update(by_toolset=True)
        row.tool_links.filter(tool__in=own).update(by_toolset=False)
        for choice in AgentTool.Format.values:
            chosen = [tool for tool in tools if formats.get(tool.name, AgentTool.Format.COMPACT) == choice]
            row.tool_links.filter(tool__in=chosen).update(description_format=choice)
        row.mounts.set(named("mounts", Mount, table.get("mounts", [])))
        row.groups.set(named("groups", Group, table.get("groups", [])))

    def rows_to_recheck(self, row: Agent) -> Iterable[Agent]:
        return [row]

    def check_fit(self, row: Agent) -> None:
        try:
            mounts.check_together(list(row.mounts.all()))
        except mounts.MountRefused as refusal:
            refuse("mounts", refusal.reason)
        owners: dict[str, str] = {}
        for tool in row.tools.select_related("credential"):
            for name in function_names(tool):
                if owners.setdefault(name, tool.name) != tool.name:
                    both = f"{owners[name]!r} and {tool.name!r}"
                    refuse("tools", f"The tools {both} both give a function {name}.")

    def dependents(self, row: Any) -> list[Any]:
        return [*row.rules.all(), *row.policies.all(), *row.routines.all()]

    def warnings(self, row: Agent) -> list[str]:
        return [*self._approval_warnings(row), *self._budget_warnings(row)]

    def _budget_warnings(self, row: Agent) -> list[str]:
        if row.monthly_budget is None or not row.connection or row.connection.priced:
            return []
        return [f"The monthly budget stops nothing until the connection {row.connection} has prices."]

    def _approval_warnings(self, row: Agent) -> list[str]:
        if row.required_approvals == 1 and row.allow_self_approval:
            return []  # Any admin can approve.
        return too_few_approvers(row.required_approvals, permissions.approvers_of(row).count(), row)


def too_few_approvers(required: int, available: int, agent: Agent | None) -> list[str]:
    needs = f"A request needs {required} approver{'s' * (required > 1)}"
    if available < required:
        return [f"{needs}, but {available or 'nobody'} can decide it, so it would wait until it expires."]
    if available == required and agent and not agent.allow_self_approval:
        return [
            f"{needs} besides the person who asked, and only {available} can decide it. "
            "A run that an approver starts would wait until it expires."
        ]
    return []


def _formats(given: Any, tool_names: list[str]) -> dict[str, str]:
    for one in given.values() if isinstance(given, dict) else [given]:
        if one not in AgentTool.Format.values:
            refuse(
                FORMAT_KEY,
                f'{one!r} is no format. Use "compact" or "json", for all tools or in a table by tool.',
            )
    formats = given if isinstance(given, dict) else dict.fromkeys(tool_names, given)
    for name in formats.keys() - tool_names:
        refuse(FORMAT_KEY, f"{name!r} is not among this agent's tools. {values.suggestion(name, tool_names)}")
    return formats


class Rules(Section):
    key = "rules"
    model = Rule
    relations = {"tools": Tool} | dict.fromkeys(MOUNT_KEYS, Mount)
    other_keys = ("agent", *relations)

    def dump_others(self, row: Rule) -> Table:
        return {"agent": row.agent.name} | {key: names_of(getattr(row, key)) for key in self.relations}

    def load_others(self, row: Rule, table: Table) -> None:
        row.agent = values.one_named("agent", Agent, table.get("agent"))

    def link(self, row: Rule, table: Table) -> None:
        for key, model in self.relations.items():
            getattr(row, key).set(named(key, model, table.get(key, [])))
