"""Every change to the configuration, from a form or a file: checked, saved and audited in one transaction."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db import transaction
from django.db.models import ProtectedError
from django.utils.text import Truncator

from codeact_app.actions import audit
from codeact_app.actions.audit import Actor
from codeact_app.configuration import (
    SECTIONS,
    Entry,
    Section,
    Table,
    files,
    secrets,
    section_of,
    urls,
    values,
)
from codeact_app.errors import Conflict, Invalid, InvalidFields, NotFound
from codeact_app.models import Agent, AuditEntry, Credential, Policy, Run


@dataclass
class Saved:
    section: Section
    row: Any
    action: str  # created, changed or unchanged
    changed_keys: list[str]
    warnings: list[str]


def save(actor: Actor, entry: Entry, dry_run: bool = False) -> Saved:
    """Raises InvalidFields, by the keys of the entry's table."""
    with _changing(actor, dry_run):
        saved = save_row(actor, entry)
        for user in entry.section.rows_to_recheck(saved.row):
            section = section_of(type(user))
            try:
                section.check_fit(user)
            except InvalidFields as error:
                if user != saved.row:
                    values.refuse("__all__", f"The {section.noun} {user} could not use this. {error}")
                raise
        return saved


def apply(actor: Actor, entries: Sequence[Entry], dry_run: bool = False) -> list[Saved]:
    """All or nothing. Raises Invalid, with a line for each fault."""
    results: list[Saved] = []
    faults: list[str] = []
    with _changing(actor, dry_run):
        for section in SECTIONS.values():
            # What refers to a faulty entry would only repeat its fault.
            if faults and section.key in ("agents", "rules", "policies", "routines", "receivers"):
                break
            if section.key == "tools" and any(f.startswith(("credentials.", "toolsets.")) for f in faults):
                break
            for entry in (entry for entry in entries if entry.section is section):
                with collecting(faults, entry):
                    results.append(save_row(actor, entry))
        # Checked last, so that one file can swap two mounts' paths.
        users = {user for saved in results for user in saved.section.rows_to_recheck(saved.row)}
        refuse_if_any(faults or misfits(users))
    return results


def misfits(rows: Iterable[Any]) -> list[str]:
    """A line for each fault of the rows whose parts no longer fit together."""
    faults: list[str] = []
    for row in sorted(rows, key=repr):
        section = section_of(type(row))
        with collecting(faults, Entry(section, row.name, section.dump(row))):
            section.check_fit(row)
    return faults


def refuse_if_any(faults: list[str]) -> None:
    if faults:
        raise Invalid("\n".join(["Nothing was changed.", *faults]))


def delete(actor: Actor, row: Any, dry_run: bool = False) -> None:
    """History names what it used by value, so it stays as it is."""
    section = section_of(type(row))
    with _changing(actor, dry_run):
        row = _existing(section, row.pk)
        if isinstance(row, Agent) and Run.objects.filter(agent=row).exclude(status__in=Run.ENDED).exists():
            raise Conflict(f"{row.name} has runs that have not ended. Cancel them, or let them finish.")
        try:
            if dry_run:
                row.delete()
            else:
                delete_rows(actor, [row], section.dependents(row))
        except ProtectedError as error:
            raise Conflict(_in_use(row, error.protected_objects)) from None


def delete_rows(actor: Actor, rows: Sequence[Any], dependents: Sequence[Any]) -> None:
    """For a caller like `save_row`'s. The rows are of one model. No query is made for each that goes."""
    affected: dict[Any, Table] = {one: snapshot(one) for one in (*rows, *dependents)}
    type(rows[0]).objects.filter(pk__in=[row.pk for row in rows]).delete()
    remaining = {
        model: model.objects.in_bulk([one.pk for one in affected if type(one) is model])
        for model in {type(one) for one in affected}
    }
    entries = []
    for one, before in affected.items():
        if kept := remaining[type(one)].get(one.pk):
            kept.save()
        action, after = ("changed", snapshot(kept)) if kept else ("deleted", None)
        entries.append(audit_entry(actor, action, one, before, after))
    AuditEntry.objects.bulk_create(entries)


def _in_use(row: Any, users: Any) -> str:
    if isinstance(row, Credential):
        tools = Truncator(", ".join(sorted(map(str, users)))).chars(300)
        return f"{row.name} is still used by these tools: {tools}. Change or delete them first."
    ids = {getattr(user, "agent_id", user.pk) for user in users if not isinstance(user, Policy)}
    names = [f"the agent {name}" for name in values.names_of(Agent.objects.filter(pk__in=ids))]
    names += sorted(f"the policy {user}" for user in users if isinstance(user, Policy))
    if names:
        return (
            f"{row.name} is still used by {', '.join(names)}. Change {'them' if names[1:] else 'it'} first."
        )
    return f"{row.name} decides who sees the runs of a deleted agent, so it must stay."


@contextmanager
def _changing(actor: Actor, dry_run: bool) -> Iterator[None]:
    with audit.administering(actor):
        yield
        audit.recheck_approvals_on_commit()
        transaction.set_rollback(dry_run)


@contextmanager
def collecting(faults: list[str], entry: Entry) -> Iterator[None]:
    try:
        yield
    except InvalidFields as error:
        faults += files.explain(entry, error)


def _existing(section: Section, pk: int) -> Any:
    for row in section.model.objects.filter(pk=pk):
        return row
    raise NotFound(f"This {section.noun} has been deleted.")


def _row_for(entry: Entry) -> Any:
    model = entry.section.model
    if entry.pk is not None:
        return _existing(entry.section, entry.pk)
    return (not entry.new and model.objects.filter(name=entry.name).first()) or model()


class Draft(NamedTuple):
    row: Any  # As the entry would have it, but for its many-to-many relations.
    table: Table
    before: Table | None
    replaced_secrets: list[str]


def draft(entry: Entry) -> Draft:
    """Checks an entry, and writes nothing."""
    section = entry.section
    values.plain("name", entry.name)
    row = _row_for(entry)
    before, destination = (snapshot(row), section.destination(row)) if row.pk else (None, None)
    table = {key: values.plain(key, value) for key, value in entry.table.items()}
    section.load(row, entry.name, table)
    moved = destination not in (None, section.destination(row))
    return Draft(row, table, before, secrets.update(section, row, entry.secrets, moved))


def save_row(actor: Actor, entry: Entry) -> Saved:
    """For a caller that has checked the actor's permission, and holds `audit.one_at_a_time`."""
    section = entry.section
    row, table, before, replaced = draft(entry)
    with transaction.atomic():
        row.save()
        section.link(row, table)
        after = snapshot(row, replaced)
        # Saving moves `updated_at`, which would drop the row's cached clients for nothing.
        transaction.set_rollback(after == before)
    action = "unchanged" if after == before else "changed" if before else "created"
    if after != before:
        audit_entry(actor, action, row, before, after).save()
    changed = [key for key in before | after if before.get(key) != after.get(key)] if before else []
    return Saved(section, row, action, changed, section.warnings(row))


def audit_entry(actor: Actor, action: str, row: Any, before: Table | None, after: Table | None) -> AuditEntry:
    noun = section_of(type(row)).noun
    return audit.entry(actor, action, noun, row.name, urls.masked(before), urls.masked(after))


def snapshot(row: Any, replaced: Sequence[str] = ()) -> Table:
    state = {f"secret {name}": "replaced" if name in replaced else "set" for name in secrets.stored(row)}
    return {"name": row.name} | section_of(type(row)).dump(row) | state
