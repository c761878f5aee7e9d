"""Saves an import from OpenAPI, which may hold thousands of tools.

On SQLite no run can write during its transaction. So the tools are checked before it begins: those that would
not change are passed over, and the others are written together.
"""

from typing import NamedTuple

from django.db import IntegrityError

from codeact_app.actions import audit, configuration
from codeact_app.actions.audit import Actor
from codeact_app.configuration import SECTIONS, Entry, Table
from codeact_app.configuration.imports import Import
from codeact_app.configuration.toolsets import users_of
from codeact_app.configuration.values import one_named, refuse
from codeact_app.errors import Conflict
from codeact_app.models import AgentTool, AuditEntry, Credential, Tool, Toolset
from codeact_app.storage import vault

_TOOLS = SECTIONS["tools"]
_REFERENCES = ("credential", "toolset")  # To rows that the import itself may be about to make.
_WRITTEN = [field.name for field in Tool._meta.fields if not field.primary_key]


class _Unsaved(NamedTuple):
    tool: Tool  # Without its references.
    before: Table | None
    after: Table

    @property
    def action(self) -> str:
        return "changed" if self.before else "created"


def import_operations(actor: Actor, chosen: Import) -> tuple[list[str], int, int]:
    """All or nothing. Returns the names of the new tools, and how many were changed and deleted."""
    audit.require_admin(actor)
    keys, entries, unsaved = vault.keys(), chosen.entries(), []
    faults: list[str] = []
    for entry in (entry for entry in entries if entry.section is _TOOLS):
        with configuration.collecting(faults, entry):
            if (one := _checked(entry)).after != one.before:
                unsaved.append(one)
    configuration.refuse_if_any(faults)
    with audit.administering(actor):
        if vault.keys() != keys:  # The checked tools' secrets may be under a key that is gone.
            raise Conflict("Nothing was changed: the encryption keys have just been rotated. Try again.")
        if unwanted := chosen.tools_to_delete():
            configuration.delete_rows(actor, unwanted, users_of(unwanted))
        configuration.apply(actor, [entry for entry in entries if entry.section is not _TOOLS])
        _write(actor, chosen, unsaved)
    created = [one.tool.name for one in unsaved if not one.before]
    return created, len(unsaved) - len(created), len(unwanted)


def _checked(entry: Entry) -> _Unsaved:
    references = {key: value for key, value in entry.table.items() if key in _REFERENCES}
    table = {key: value for key, value in entry.table.items() if key not in references}
    draft = configuration.draft(Entry(_TOOLS, entry.name, table, entry.secrets, new=entry.new))
    after = configuration.snapshot(draft.row, draft.replaced_secrets) | references
    return _Unsaved(draft.row, draft.before, after)


def _write(actor: Actor, chosen: Import, unsaved: list[_Unsaved]) -> None:
    from codeact_app.tools.kind import BadSetting  # Slow to import.
    from codeact_app.tools.registry import check_credential

    toolset = one_named("toolset", Toolset, chosen.toolset)
    credential = one_named("credential", Credential, chosen.credential) if chosen.credential else None
    stored = dict(toolset.tools.values_list("pk", "updated_at"))
    for tool, before, after in unsaved:
        if before and stored.get(tool.pk) != tool.updated_at:
            raise Conflict(f"Nothing was changed: someone has just changed {tool}. Try again.")
        tool.toolset, tool.credential = toolset, credential if "credential" in after else None
        try:
            check_credential(tool)
        except BadSetting as error:
            refuse("__all__", f"{tool.name}: {error}")
    tools = [one.tool for one in unsaved]
    try:  # For the changed ones, `bulk_update` would take many times as long.
        Tool.objects.bulk_create(tools, update_conflicts=True, unique_fields=["pk"], update_fields=_WRITTEN)
    except IntegrityError:
        raise Conflict("Nothing was changed: two tools would have the same name.") from None
    AuditEntry.objects.bulk_create(configuration.audit_entry(actor, one.action, *one) for one in unsaved)
    AgentTool.objects.bulk_create(
        AgentTool(agent=agent, tool=one.tool, by_toolset=True)
        for agent in toolset.agents.all()
        for one in unsaved
        if not one.before
    )
    configuration.refuse_if_any(configuration.misfits(users_of(tools)))
