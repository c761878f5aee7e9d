"""An agent's approval settings, rules and policies, as plain sentences."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import Group
from django.db.models import Q
from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from codeact_app.access import permissions
from codeact_app.models import Agent, ApprovalMode, Mount, Policy, Routine, Rule, Tool
from codeact_app.routines import schedules
from dashboard.rendering.policies import of_policy, people

Then = Policy.Then
Line = tuple[str, Any]  # A sentence, and the row that sets it if that is not the agent.

_SCRIPTS_IN_ADVANCE = (
    "Whoever approves a script can approve later ones with the same effects in advance, "
    "until that prompt is answered."
)
_PREVIEWS = "An approver can preview a script that waits. That calls read-only tools, and keeps no writes."


def _all(names: Iterable[Any], last_word: str = "and") -> str:
    return str(get_text_list([str(name) for name in names], last_word))


def of_rule(rule: Rule) -> str:
    """Names only what the agent still has, as nothing else counts."""
    tools, mounts = set(rule.agent.tools.all()), set(rule.agent.mounts.all())
    allowed: dict[str, list[Any]] = {
        "calls": [tool for tool in rule.tools.all() if tool in tools],
        **{
            verb: [mount.mount_path for mount in listed.all() if mount in mounts]
            for verb, listed in (
                ("reads", rule.readable_mounts),
                ("writes to", rule.writable_mounts),
                ("deletes from", rule.deletable_mounts),
                ("moves files in", rule.movable_mounts),
            )
        },
    }
    parts = [f"{verb} {_all(names, 'or')}" for verb, names in allowed.items() if names]
    return f"A script that only {_all(parts or ['uses the files of its own run'])} starts without asking."


def _of_routine(routine: Routine, agent: Agent) -> str:
    if routine.paused:
        return f"The routine {routine} is paused."
    if agent.approval_mode == ApprovalMode.ALWAYS and not routine.is_approved:
        return (
            f"The routine {routine} waits for {people(agent.required_approvals)} at its next run. "
            "That approval then covers its later runs, with any values."
        )
    approved = f", as {routine.standing.by} approved it" if routine.standing else ""
    scheduled = ""
    if routine.schedule:
        scheduled = f" Its schedule: {schedules.in_words(routine)} ({schedules.zone_of(routine)})."
    return f"The routine {routine} starts without asking, with any values{approved}.{scheduled}"


def _of_calls(agent: Agent) -> list[Line]:
    """Tools with policies come first. The others are grouped, since a toolset can have hundreds."""
    by_tool = defaultdict(list)
    policies = Policy.objects.filter(Q(agent=agent) | Q(agent=None)).select_related("tool", "approvers")
    for policy in sorted(policies, key=_strictness, reverse=True):
        by_tool[policy.tool_id].append(policy)
    lines: list[Line] = []
    alike = defaultdict(list)
    for tool in agent.tools.order_by("read_only", "-approval_mode", "name"):
        own = by_tool[tool.pk]
        lines += [(of_policy(policy, agent), policy) for policy in own]
        if not own:
            alike[_without_a_policy(tool, agent)].append(tool)
        elif all(policy.when or policy.function for policy in own):
            lines.append((f"Any other call of {tool} {_without_a_policy(tool, agent)}", tool))
    for fate, tools in alike.items():
        lines.append((f"Every call of {_all(tools, 'or')} {fate}", tools[0] if len(tools) == 1 else None))
    return lines


def _strictness(policy: Policy) -> tuple[int, int]:
    return Then.values.index(policy.then), policy.required_approvals


def _without_a_policy(tool: Tool, agent: Agent) -> str:
    if tool.approval_mode == ApprovalMode.ALWAYS:
        return f"waits for {people(agent.required_approvals)}."
    return f"is made without asking, and {'only reads' if tool.read_only else 'may change things'}."


def _of_mount(mount: Mount) -> str:
    can = {
        Mount.Mode.READ_ONLY: "read {}",
        Mount.Mode.OVERLAY: "read {}. What it writes there vanishes when it ends",
        Mount.Mode.READ_WRITE: "read, change, move and delete the files in {}, which other runs share",
    }[Mount.Mode(mount.mode)]
    return f"A script can {can.format(mount.mount_path)}."


def _wait(seconds: float) -> str:
    unit, size = (
        ("day", 86400) if seconds >= 2 * 86400 else ("hour", 3600) if seconds >= 3600 else ("minute", 60)
    )
    count = f"{round(seconds / size, 2):g}"
    return f"{count} {unit}{pluralize(count)}"


def _of_group(group: Group, policies: list[Policy], agent: Agent) -> str:
    members = permissions.approvers_of(agent, group)
    if not members:
        return f"What waits for {group} can be approved by nobody, so it expires."
    needed = max(agent.required_approvals, *(policy.required_approvals for policy in policies))
    too_few = (
        f" That is too few for a call that needs {needed}, so it expires." if len(members) < needed else ""
    )
    return f"What waits for {group} can be approved by {_all(members, 'or')}.{too_few}"


def _of_deciders(agent: Agent) -> list[str]:
    groups = f"members of {_all(agent.groups.all(), 'or')}" if agent.groups.exists() else ""
    return [
        f"Only admins and {groups} see this agent." if groups else "Everyone with a role sees this agent.",
        f"Its requests can be decided by {_all(permissions.approvers_of(agent), 'or') or 'nobody'}.",
        f"People can{'' if agent.allow_self_approval else 'not'} approve what they asked for themselves.",
        f"A request that nobody decides in {_wait(agent.approval_expiry_seconds)} is rejected.",
    ]


def _of_running_scripts(agent: Agent) -> list[str]:
    sentences = [
        "Calls that wait are shown together, as one plan. Approving it allows only what it shows.",
        "If not all calls can be shown yet, approvers can also approve the script's next calls of one tool, "
        "up to a number. That never covers a call that a policy asks about or refuses.",
        "When work that did not finish is tried again, in the same run or with “Run again”, a call that it "
        "already made always waits for a person, unless its tool is read-only or safe to repeat.",
    ]
    if agent.approval_mode == ApprovalMode.ALWAYS:
        sentences.append(
            "A call, or a change in a shared folder, waits if the script's summary does not name it."
        )
    return sentences


def of_agent(agent: Agent) -> dict[str, list[Line]]:
    """By heading."""
    scripts: list[Line] = [("Every script starts without asking. Nobody reads it first.", None)]
    if agent.approval_mode == ApprovalMode.ALWAYS:
        scripts = [(of_rule(rule), rule) for rule in agent.rules.all()]
        others = "Any other script" if scripts else "Every script"
        scripts += [
            (f"{others} waits for {people(agent.required_approvals)}.", None),
            (_SCRIPTS_IN_ADVANCE, None),
            (_PREVIEWS, None),
        ]
    calls = _of_calls(agent)
    deciders: list[Line] = [(sentence, None) for sentence in _of_deciders(agent)]
    by_group = defaultdict(list)
    for _, row in calls:
        if isinstance(row, Policy) and row.approvers:
            by_group[row.approvers].append(row)
    deciders += [(_of_group(group, by_group[group], agent), group) for group in sorted(by_group, key=str)]
    return {
        "Scripts": scripts,
        "Routines": [(_of_routine(each, agent), each) for each in agent.routines.all()]
        or [("It has none.", None)],
        "Tool calls": calls or [("It has no tools.", None)],
        "In a running script": [(sentence, None) for sentence in _of_running_scripts(agent)],
        "Shared folders": [(_of_mount(mount), mount) for mount in agent.mounts.all()]
        or [("It has none.", None)],
        "Who decides": deciders,
    }
