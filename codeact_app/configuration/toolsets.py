"""Sets of tools. An agent that has a set is linked to each of its tools, as if it had named them."""

from collections.abc import Iterable
from typing import Any

from codeact_app.configuration.section import Section
from codeact_app.models import Agent, AgentTool, Policy, Rule, Tool, Toolset


class Toolsets(Section):
    key = "toolsets"
    model = Toolset
    columns = ("description", "prefix")

    def dependents(self, row: Any) -> list[Any]:
        tools = row.tools.select_related("credential")
        return list(dict.fromkeys([*row.agents.all(), *users_of(tools), *tools]))


def users_of(tools: Iterable[Tool]) -> list[Any]:
    """The agents, rules and policies that name any of these tools."""
    return [
        *Agent.objects.filter(tools__in=tools).distinct(),
        *Rule.objects.filter(tools__in=tools).distinct(),
        *Policy.objects.filter(tool__in=tools),
    ]


def follow_toolset(tool: Tool) -> None:
    """Gives a tool to the agents that have its set, and takes it from those that had it by another."""
    agents = list(tool.toolset.agents.all()) if tool.toolset else []
    AgentTool.objects.filter(tool=tool, by_toolset=True).exclude(agent__in=agents).delete()
    links = [AgentTool(agent=agent, tool=tool, by_toolset=True) for agent in agents]
    AgentTool.objects.bulk_create(links, ignore_conflicts=True)
