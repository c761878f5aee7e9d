"""Scopes: which scripts a rule or a grant passes, and what it then lets them touch."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from agent_framework import FunctionTool

from codeact_app import tools as tool_kinds
from codeact_app.models import Agent, Approval, Mount, Tool
from codeact_app.models.capabilities import Capabilities, Scope
from codeact_app.models.subjects import CodeSubject
from codeact_app.monty import holding_mount
from codeact_app.monty.analysis import effects
from codeact_app.monty.analysis.effect_summary import matches

_REQUESTS_EXAMINED = 5000
_CHANGES = ("write", "delete", "move")
_RELATIONS = ("tools", "readable_mounts", "writable_mounts", "deletable_mounts", "movable_mounts")


def covers(scope: Scope, effect: str, path: str, mount_path: str) -> bool:
    allowed = getattr(scope, f"{effect}s")
    return mount_path in allowed or any(matches(path, pattern) for pattern in allowed)


def passes(scope: Scope, summary: dict[str, Any], capabilities: Capabilities) -> bool:
    """A path that reading cannot tell might be in any mount; a tool that it cannot tell never passes."""
    unknown = {entry["kind"] for entry in summary["unknowns"]}
    anywhere = [(effect, mount) for effect in unknown for mount in capabilities.mounts]
    return (
        unknown <= {"read", *_CHANGES}
        and all(tool["name"] in scope.tools for tool in summary["tools"])
        and all(covers(scope, *use) for use in _shared([*_named(summary), *anywhere], capabilities))
    )


def scope_of_script(summary: dict[str, Any], capabilities: Capabilities) -> Scope:
    """The tools that a script names, the mounts that it uses, and the very paths that it changes."""
    uses = _shared(_named(summary), capabilities)
    changed = {
        f"{change}s": tuple(
            sorted({path for effect, path, mount in uses if effect == change and path != mount})
        )
        for change in _CHANGES
    }
    return Scope(
        tools=tuple(sorted(tool["name"] for tool in summary["tools"])),
        reads=tuple(sorted({mount for _, _, mount in uses})),
        **changed,
    )


def _named(summary: dict[str, Any]) -> list[tuple[str, str]]:
    return [(effect, use["path"]) for effect in ("read", *_CHANGES) for use in summary.get(f"{effect}s", ())]


def _shared(uses: Iterable[tuple[str, str]], capabilities: Capabilities) -> list[tuple[str, str, str]]:
    """Each effect in a shared mount, with its path and mount. A change that does not last only reads."""
    return [
        (effect if capabilities.mounts[mount].lasting else "read", path, mount)
        for effect, path in uses
        if (mount := holding_mount(capabilities.mounts, path)) and capabilities.mounts[mount].shared
    ]


def _scope_of_rule(agent: Agent, relations: Mapping[str, Iterable[Any]]) -> Scope:
    """Only what the agent still has counts: another tool or mount may have taken the name since."""
    its_mounts = set(agent.mounts.all())
    reads, writes, deletes, moves = (
        tuple(sorted(mount.mount_path for mount in its_mounts.intersection(relations.get(name, ()))))
        for name in _RELATIONS[1:]
    )
    return Scope(
        tools=tuple(sorted(function.name for function in _functions_of_rule(agent, relations))),
        reads=tuple(sorted({*reads, *writes, *deletes, *moves})),
        writes=writes,
        deletes=deletes,
        moves=moves,
    )


def _functions_of_rule(agent: Agent, relations: Mapping[str, Iterable[Any]]) -> list[FunctionTool]:
    its_tools = {link.tool_id for link in agent.tool_links.all()}
    return [each for tool in relations["tools"] if tool.pk in its_tools for each in tool_kinds.build(tool)]


def rules_of(agent: Agent) -> list[tuple[str, Scope]]:
    return [
        (rule.name, _scope_of_rule(agent, {name: getattr(rule, name).all() for name in _RELATIONS}))
        for rule in agent.rules.prefetch_related(*_RELATIONS)
    ]


def past_matches(agent: Agent, limit: int = 200, **relations: Collection[Tool | Mount]) -> list[Approval]:
    """Recent requests that a rule with these tools and mounts would have passed, rejected ones first.

    Each is given as the model proposed it, since a rule would have passed it before any edit.
    """
    scope = _scope_of_rule(agent, relations)
    requests = Approval.objects.filter(run__agent_id=agent.pk, kind=Approval.Kind.CODE).order_by("-id")
    refused = requests.filter(status=Approval.Status.REJECTED, decided_via=Approval.Via.PERSON)
    others = requests.exclude(pk__in=refused).exclude(status=Approval.Status.SUPERSEDED)
    functions = {each.name: each for each in _functions_of_rule(agent, relations)}
    examined = (each for group in (refused, others) for each in group[:_REQUESTS_EXAMINED])
    proposed = (_as_proposed(each, functions) for each in examined)
    return [each for each in proposed if passes(scope, each.subject.summary, each.capabilities)][:limit]


def _as_proposed(approval: Approval, functions: Mapping[str, Any]) -> Approval:
    """`functions` tell which arguments are paths. A script that uses any other tool cannot pass."""
    if (code := approval.subject.proposed_code) is not None:
        tools = {name: functions.get(name) for name in approval.capabilities.tools}
        summary = effects.summarise(code, tools, [*approval.capabilities.mounts])
        approval.subject = CodeSubject(
            code=code, summary=summary.to_dict(), edited_by=approval.subject.edited_by
        )
    return approval
