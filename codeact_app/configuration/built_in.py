"""The built-in tools as configuration: a toolset, which the form for a new agent starts with."""

from codeact_app.configuration.toolsets import follow_toolset
from codeact_app.models import Agent, ApprovalMode, Tool, Toolset

TOOLSET = "built-in"
_MODULE = "codeact_app.builtin_tools"
_SETTINGS = {
    "kind": Tool.Kind.PYTHON,
    # They touch only a script's files, and each of those is reviewed as the script's own would be.
    "read_only": True,
    "approval_mode": ApprovalMode.NEVER,
    "timeout_seconds": 120,
    "max_result_bytes": 100 * 1024 * 1024,
}


def add_tools() -> None:
    """A tool that is registered already joins the set as it is. One that only shares a name does not."""
    from codeact_app import builtin_tools  # Slow to import.

    about = "Tables, SQL, charts, workbooks, PDF, docx and zip files."
    toolset, _ = Toolset.objects.get_or_create(name=TOOLSET, defaults={"description": about})
    for name in builtin_tools.__all__:
        config = {"function": f"{_MODULE}:{name}"}
        tool, _ = Tool.objects.get_or_create(name=name, defaults={**_SETTINGS, "config": config})
        if tool.config == config and tool.toolset is None:
            tool.toolset = toolset
            tool.save()


def give_to(agent: Agent) -> None:
    agent.toolsets.add(*Toolset.objects.filter(name=TOOLSET))
    for tool in Tool.objects.filter(toolset__name=TOOLSET):
        follow_toolset(tool)
