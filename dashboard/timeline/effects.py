"""An effect summary, joined with what the agent's tools and mounts allow."""

from dataclasses import dataclass

from codeact_app.agents.setup import load_setup
from codeact_app.approvals import rules
from codeact_app.errors import SetupError
from codeact_app.models import Approval, Policy
from codeact_app.models.subjects import CallsSubject, FileSubject
from codeact_app.monty import holding_mount
from dashboard.timeline.blocks import Data

SHOWN_LINES = 6

Badge = tuple[str, str]  # Its words and its tone.
SHARED = ("shared folder", "warn")


@dataclass
class Effect:
    name: str
    all_lines: list[int]
    badges: list[Badge]

    @property
    def lines(self) -> list[int]:
        return self.all_lines[:SHOWN_LINES]

    @property
    def more_lines(self) -> int:
        return len(self.all_lines[SHOWN_LINES:])


def grouped(summary: Data, capabilities: Data, new_tools: list[str]) -> dict[str, list[Effect]]:
    """The groups that are not empty, by their heading."""
    tools, mounts = capabilities.get("tools", {}), capabilities.get("mounts", {})
    groups = {
        "Calls": [
            Effect(use["name"], use["lines"], _tool_badges(use, tools.get(use["name"]), new_tools))
            for use in summary["tools"]
        ],
        "Reads": [Effect(use["path"], use["lines"], []) for use in summary["reads"]],
    }
    for heading in ("Writes", "Moves", "Deletes"):
        uses = summary.get(heading.lower(), ())
        groups[heading] = [
            Effect(use["path"], use["lines"], _write_badges(use["path"], mounts)) for use in uses
        ]
    return {heading: effects for heading, effects in groups.items() if effects}


def with_policies(capabilities: Data, agent_id: int) -> Data:
    """Each tool that asks gains `allowed_by`: the policies that now let some of its calls pass unasked."""
    try:
        policies = load_setup(agent_id).policies
    except SetupError:
        return capabilities
    tools = {
        name: tool
        | {"allowed_by": [each for each in policies.get(name, ()) if each.then == Policy.Then.ALLOW]}
        for name, tool in capabilities["tools"].items()
        if tool["asks"]
    }
    return capabilities | {"tools": capabilities["tools"] | tools}


def changes_things(approval: Approval) -> bool:
    """Whether it asks to change something outside its own run, as far as reading tells."""
    subject, capabilities = approval.subject, approval.capabilities
    read_only = {name for name, tool in capabilities.tools.items() if tool.read_only}
    if isinstance(subject, CallsSubject):
        return any(call.tool not in read_only for call in subject.calls)
    if isinstance(subject, FileSubject):
        return subject.operation != "read"
    scope = rules.scope_of_script(subject.summary, capabilities)
    return bool({*scope.tools} - read_only or scope.writes or scope.deletes or scope.moves)


def _tool_badges(use: Data, tool: Data | None, new_tools: list[str]) -> list[Badge]:
    badges = []
    if tool:
        badges.append(("read-only", "") if tool["read_only"] else ("can change things", "warn"))
        if tool.get("allowed_by"):
            badges.append(("asks unless a policy allows", "warn"))
        elif tool["asks"]:
            badges.append(("asks at each call", ""))
    if use["in_loop"]:
        badges.append(("in a loop", "warn" if tool and not tool["read_only"] else ""))
    if use["name"] in new_tools:
        badges.append(("new in this attempt", "danger"))
    return badges


def _write_badges(path: str, mounts: Data) -> list[Badge]:
    if (mount := mounts.get(holding_mount(mounts, path) or "")) is None:
        return []
    if mount["mode"] == "read-only":
        return [("read-only folder: this will fail", "")]
    if mount["mode"] == "overlay":
        return [("vanishes when the script ends", "")]
    return [SHARED if mount["shared"] else ("this run's folder", "")]
