"""A form that is only a way to type a configuration table. The checks are the action's."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.utils.crypto import salted_hmac

from codeact_app.configuration import Entry, Section, Table, secrets
from codeact_app.errors import Conflict
from dashboard.web.forms import ActionForm


@dataclass(frozen=True)
class Part:
    """One card of a form."""

    title: str
    names: str  # Of its fields, with spaces between.
    about: str = ""
    folded: bool = False


class PanelForm(ActionForm):
    layout: list[Part]

    seen = forms.CharField(widget=forms.HiddenInput, required=False)  # The `version` that was opened.

    def __init__(self, data: Any = None, row: Any = None) -> None:
        super().__init__(data)
        self.row = row
        self.fields["seen"].initial = self.version

    def stored_values(self) -> dict[str, Any]:
        return {name: self.initial.get(name) for name in self.fields}

    def version(self) -> str:
        """A mark for each stored value, so that a later save can tell which of them have changed."""
        return " ".join(self._marks().values()) if self.row else ""

    def _marks(self) -> dict[str, str]:
        stored = self.stored_values().items()
        return {name: salted_hmac("form", repr((name, value))).hexdigest()[:10] for name, value in stored}

    def refuse_if_changed(self, current: "PanelForm") -> None:
        """`current` is this form as it would be opened now."""
        seen = self.cleaned_data["seen"].split()
        if changed := [name for name, mark in current._marks().items() if seen and mark not in seen]:
            self.data = self.data.copy()  # type: ignore[attr-defined]
            self.data["seen"] = current.version()
            for name in filter(self.field_for, changed):
                self.add_error(name, "Someone else has changed this. What you see here is your version.")
            raise Conflict(
                "Someone changed this after you opened it. Cancel and open it again to see their version, "
                "or save again to replace theirs with yours."
            )

    def parts(self) -> list[dict[str, Any]]:
        parts = [
            (part, [self[name] for name in part.names.split() if name in self.fields]) for part in self.layout
        ]
        return [
            {"part": part, "fields": fields, "open": not part.folded or any(field.errors for field in fields)}
            for part, fields in parts
            if fields
        ]

    def in_use(self, name: str) -> bool:
        controller, _, values = getattr(self.fields[name], "shown_when", "").partition("=")
        return not controller or (self.in_use(controller) and self[controller].value() in values.split(","))

    def field_for(self, key: str) -> Any:
        return key if key in self.fields and self.in_use(key) else None

    def offer(self, name: str, choices: Any) -> None:
        self.fields[name].choices = choices  # type: ignore[attr-defined]


class TableForm(PanelForm):
    """A field is named as its key. `options__top_p` is the key `top_p` of the table `options`."""

    section: Section
    not_keys: tuple[str, ...] = ()  # Fields that a subclass turns into keys or secrets itself.

    def __init__(self, data: Any = None, row: Any = None) -> None:
        super().__init__(data, row)
        self.saved: Table = self.section.dump(row) if row else {}
        self.stored_secrets = list(secrets.stored(row))
        options = self.section.model._meta
        defaults = {name: options.get_field(name).get_default() for name in self.section.columns}
        nested = {
            f"{key}__{name}": value
            for key, table in self.saved.items()
            if isinstance(table, dict)
            for name, value in table.items()
        }
        self.initial = defaults | self.saved | nested | {"name": row.name if row else ""}

    def stored_values(self) -> dict[str, Any]:
        return super().stored_values() | {"stored secrets": getattr(self.row, "sealed_secrets", "")}

    def table(self) -> Table:
        table: Table = {}
        for name, value in self.cleaned_data.items():
            if name not in ("name", "seen", *self.not_keys) and self.in_use(name) and value not in (None, ""):
                outer, _, key = name.rpartition("__")
                (table.setdefault(outer, {}) if outer else table)[key] = value
        return table

    def secrets(self) -> dict[str, str]:
        return {}

    def describe_secret(self, name: str, remover: str = "") -> None:
        """Says whether a secret is stored, and offers to remove it only then."""
        if name in self.stored_secrets:
            self.fields[name].widget.attrs["placeholder"] = "Stored. Leave empty to keep it."
        else:
            self.fields.pop(remover, None)

    def typed_secret(self, name: str, remover: str = "") -> dict[str, str]:
        value = self.cleaned_data.get(name, "")
        return {name: value} if self.in_use(name) and (value or self.cleaned_data.get(remover)) else {}

    def entry(self) -> Entry:
        pk = self.row.pk if self.row else None
        return Entry(self.section, self.cleaned_data["name"], self.table(), self.secrets(), pk, new=True)

    def field_for(self, key: str) -> Any:
        return super().field_for(key.removeprefix(secrets.fault_key("")))
