"""Approval by effect: an admin's rules, and what a reviewer grants for the rest of one run."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from codeact_app import tools as tool_kinds
from codeact_app.agents.capabilities import Capabilities, lasting_mounts, mount_of, shared_mounts
from codeact_app.models import Agent, Approval, Mount, Tool

_REQUESTS_EXAMINED = 5000


@dataclass(frozen=True)
class Scope:
    """Tools by name, and shared mounts by sandbox path. A run's own folders are always in scope."""

    tools: frozenset[str]
    reads: frozenset[str]
    writes: frozenset[str]

    @classmethod
    def of_rows(
        cls, agent: Agent, tools: Iterable[Tool], readable: Iterable[Mount], writable: Iterable[Mount]
    ) -> "Scope":
        """Only what the agent still has counts: another tool or mount may have taken the name since."""
        its_tools = {link.tool_id for link in agent.tool_links.all()}
        its_mounts = set(agent.mounts.all())
        reads, writes = (
            frozenset(mount.mount_path for mount in its_mounts.intersection(listed))
            for listed in (readable, writable)
        )
        built = (tool_kinds.build(tool) for tool in tools if tool.pk in its_tools)
        return cls(frozenset(function.name for group in built for function in group), reads | writes, writes)

    @classmethod
    def of_script(cls, summary: dict[str, Any], capabilities: Capabilities) -> "Scope":
        """What a script names."""
        read, written = (
            {mount for entry in summary[key] if (mount := mount_of(entry["path"], capabilities))}
            for key in ("reads", "writes")
        )
        return cls(
            frozenset(tool["name"] for tool in summary["tools"]),
            frozenset((read | written) & shared_mounts(capabilities)),
            frozenset(written & lasting_mounts(capabilities)),
        )

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Scope":
        return cls(frozenset(data["tools"]), frozenset(data["reads"]), frozenset(data["writes"]))

    def to_json(self) -> dict[str, list[str]]:
        return {"tools": sorted(self.tools), "reads": sorted(self.reads), "writes": sorted(self.writes)}

    def passes(self, summary: dict[str, Any], capabilities: Capabilities) -> bool:
        """A path that reading cannot tell might be in any mount; a tool that it cannot tell never passes."""
        unknown = {entry["kind"] for entry in summary["unknowns"]}
        named = Scope.of_script(summary, capabilities)
        reads = shared_mounts(capabilities) if "read" in unknown else named.reads
        writes = lasting_mounts(capabilities) if "write" in unknown else named.writes
        return unknown <= {"read", "write"} and (
            named.tools <= self.tools and reads <= self.reads and writes <= self.writes
        )


def rules_of(agent: Agent) -> list[tuple[str, Scope]]:
    return [
        (
            rule.name,
            Scope.of_rows(agent, rule.tools.all(), rule.readable_mounts.all(), rule.writable_mounts.all()),
        )
        for rule in agent.rules.prefetch_related("tools", "readable_mounts", "writable_mounts")
    ]


def past_matches(
    agent: Agent,
    tools: Iterable[Tool],
    readable_mounts: Iterable[Mount],
    writable_mounts: Iterable[Mount],
    limit: int = 200,
) -> list[Approval]:
    """Recent requests that such a rule would have passed, those that a person rejected first."""
    scope = Scope.of_rows(agent, tools, readable_mounts, writable_mounts)
    requests = Approval.objects.filter(run__agent_id=agent.pk, kind=Approval.Kind.CODE).order_by("-id")
    refused = requests.filter(status=Approval.Status.REJECTED, decided_via=Approval.Via.PERSON)
    others = requests.exclude(pk__in=refused).exclude(status=Approval.Status.SUPERSEDED)
    return [
        approval
        for group in (refused, others)
        for approval in group[:_REQUESTS_EXAMINED]
        if scope.passes(approval.subject["summary"], approval.capabilities)
    ][:limit]
