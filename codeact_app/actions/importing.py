"""Saves an import from OpenAPI, which may hold thousands of tools.

On SQLite no run can write during its transaction. So the tools are checked before it begins: those that would
not change are passed over, and the new ones are inserted together.
"""

from contextlib import suppress

from django.db import IntegrityError

from codeact_app.actions import audit, configuration
from codeact_app.actions.audit import Actor
from codeact_app.actions.configuration import Saved
from codeact_app.configuration import SECTIONS, Entry, Table
from codeact_app.configuration.imports import Import
from codeact_app.configuration.values import one_named, refuse
from codeact_app.errors import Conflict, InvalidFields
from codeact_app.models import AgentTool, AuditEntry, Credential, Tool, Toolset

_TOOLS = SECTIONS["tools"]
_REFERENCES = ("credential", "toolset")  # To rows that the import itself may be about to make.


def import_operations(actor: Actor, chosen: Import) -> tuple[list[Saved], int]:
    """All or nothing. Returns the tools that were made or changed, and how many were deleted."""
    audit.require_admin(actor)
    new: list[tuple[Entry, Tool, Table]] = []
    others: list[Entry] = []
    faults: list[str] = []
    for entry in chosen.entries():
        if entry.section is _TOOLS and entry.new:
            with configuration.collecting(faults, entry):
                new.append((entry, *_unsaved_tool(entry)))
        elif entry.section is not _TOOLS or _would_change(entry):
            others.append(entry)
    configuration.refuse_if_any(faults)
    with audit.administering(actor):
        for tool in (unwanted := chosen.tools_to_delete()):
            configuration.delete(actor, tool)
        changed = [one for one in configuration.apply(actor, others) if one.section is _TOOLS]
        _insert(actor, chosen, new)
    created = [Saved(_TOOLS, tool, "created", [], _TOOLS.warnings(tool)) for _, tool, _ in new]
    return [*created, *changed], len(unwanted)


def _unsaved_tool(entry: Entry) -> tuple[Tool, Table]:
    """The row without its references, and what the audit log will say of it."""
    references = {key: value for key, value in entry.table.items() if key in _REFERENCES}
    table = {key: value for key, value in entry.table.items() if key not in references}
    tool = configuration.draft(Entry(_TOOLS, entry.name, table, entry.secrets, new=True)).row
    return tool, configuration.snapshot(tool) | references


def _would_change(entry: Entry) -> bool:
    with suppress(InvalidFields):  # It is named when the entry is applied.
        draft = configuration.draft(entry)
        return configuration.snapshot(draft.row, draft.replaced_secrets) != draft.before
    return True


def _insert(actor: Actor, chosen: Import, new: list[tuple[Entry, Tool, Table]]) -> None:
    from codeact_app.tools.kind import BadSetting  # Slow to import.
    from codeact_app.tools.registry import check_credential

    toolset = one_named("toolset", Toolset, chosen.toolset)
    credential = one_named("credential", Credential, chosen.credential) if chosen.credential else None
    for entry, tool, _ in new:
        tool.toolset, tool.credential = toolset, credential if "credential" in entry.table else None
        try:
            check_credential(tool)
        except BadSetting as error:
            refuse("__all__", f"{tool.name}: {error}")
    try:
        tools = Tool.objects.bulk_create(tool for _, tool, _ in new)
    except IntegrityError:
        raise Conflict("Nothing was changed: two tools would have the same name.") from None
    AuditEntry.objects.bulk_create(
        configuration.audit_entry(actor, "created", tool, None, after) for _, tool, after in new
    )
    agents = list(toolset.agents.all()) if tools else []
    AgentTool.objects.bulk_create(
        AgentTool(agent=agent, tool=tool, by_toolset=True) for agent in agents for tool in tools
    )
    configuration.refuse_if_any(configuration.misfits(agents))
