"""Groups and mounts."""

import os
from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import Group
from django.utils import timezone

from codeact_app.configuration import values
from codeact_app.configuration.section import Section, Table
from codeact_app.configuration.values import refuse
from codeact_app.models import Agent, Connection, GroupBudget, Mount
from codeact_app.storage import mounts


class Groups(Section):
    key = "groups"
    model = Group
    other_keys = ("monthly_budget",)

    def dump(self, row: Group) -> Table:
        return dict(GroupBudget.objects.filter(group=row.pk).values("monthly_budget").first() or {})

    def load_others(self, row: Group, table: Table) -> None:
        if "monthly_budget" in table:
            values.column_value(GroupBudget._meta.get_field("monthly_budget"), table["monthly_budget"])

    def link(self, row: Any, table: Table) -> None:
        GroupBudget.objects.filter(group=row).delete()
        if "monthly_budget" in table:
            GroupBudget.objects.create(group=row, monthly_budget=table["monthly_budget"])
        row.policies.update(updated_at=timezone.now())  # Agents' cached set-ups hold the group's name.

    def warnings(self, row: Group) -> list[str]:
        if not GroupBudget.objects.filter(group=row).exists():
            return []
        unpriced = [each.name for each in Connection.objects.all() if not (each.priced or each.scripted)]
        return [
            f"The monthly budget does not count the connection {name}, which has no prices."
            for name in unpriced
        ]


class Mounts(Section):
    key = "mounts"
    model = Mount
    columns = ("host_path", "mount_path", "mode", "write_bytes_limit")
    always_shown = ("mode",)

    def load_others(self, row: Mount, table: Table) -> None:
        row.mount_path = row.mount_path.rstrip("/") or "/"
        try:
            folder = mounts.locate(row)
        except mounts.MountRefused as refusal:
            refuse(refusal.field, refusal.reason)
        if os.path.exists(folder) and not os.path.isdir(folder):
            refuse("host_path", f"{folder} is a file. Mount the folder that holds it.")

    def rows_to_recheck(self, row: Any) -> Iterable[Agent]:
        return row.agents.all()

    def dependents(self, row: Any) -> list[Any]:
        rules = (row.reading_rules, row.writing_rules, row.deleting_rules, row.moving_rules)
        return [*row.agents.all(), *{rule for listing in rules for rule in listing.all()}]

    def warnings(self, row: Mount) -> list[str]:
        try:
            mounts.resolve([row])
        except mounts.MountRefused as refusal:
            return [refusal.reason]
        return []
