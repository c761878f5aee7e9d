"""One kind of configuration row, and how it becomes a table and back."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from codeact_app.configuration import values
from codeact_app.errors import InvalidFields

Table = dict[str, Any]


class Section:
    key: str
    model: Any
    columns: tuple[str, ...] = ()  # Keys that are plain columns of the model.
    other_keys: tuple[str, ...] = ()
    always_shown: tuple[str, ...] = ()  # Exported even at their defaults.

    @property
    def noun(self) -> str:
        return self.model._meta.model_name

    def keys(self, table: Table) -> Iterable[str]:
        return (*self.columns, *self.other_keys)

    def dump(self, row: Any) -> Table:
        table = {name: getattr(row, name) for name in self.columns}
        default = {name: self.model._meta.get_field(name).get_default() for name in self.columns}
        shown = {
            key: value for key, value in table.items() if key in self.always_shown or value != default[key]
        }
        return shown | {key: value for key, value in self.dump_others(row).items() if value}

    def load(self, row: Any, name: str, table: Table) -> None:
        """Makes the row say what the table says, without saving it. A key left out takes its default."""
        known = list(self.keys(table))
        faults = {
            key: [f"There is no such key. {values.suggestion(key, known)}"]
            for key in table
            if key not in known
        }
        given = {**table, "name": name}
        for column in map(self.model._meta.get_field, ("name", *self.columns)):
            try:
                if column.name in given:
                    setattr(row, column.name, values.column_value(column, given[column.name]))
                elif column.has_default() or column.blank:
                    setattr(row, column.name, column.get_default())
                else:
                    values.refuse(column.name, "It is required.")
            except InvalidFields as error:
                faults |= error.faults
        if self.model.objects.filter(name=row.name).exclude(pk=row.pk).exists():
            faults["name"] = [f"Another {self.noun} has this name."]
        if faults:
            raise InvalidFields(faults)
        with InvalidFields.from_django():
            self.load_others(row, table)

    def dump_others(self, row: Any) -> Table:
        return {}

    def load_others(self, row: Any, table: Table) -> None:
        """Sets and checks what is not a plain column."""

    def link(self, row: Any, table: Table) -> None:
        """Sets the many-to-many relations of a row that is saved."""

    def secret_names(self, row: Any) -> list[str]:
        return []

    def destination(self, row: Any) -> str:
        """Where the row's secrets are sent."""
        return ""

    def rows_to_recheck(self, row: Any) -> Iterable[Any]:
        """The agents and policies whose parts must still fit together after this row changes."""
        return ()

    def check_fit(self, row: Any) -> None:
        """Refuses a row whose parts, each valid alone, clash."""

    def dependents(self, row: Any) -> list[Any]:
        """The rows that lose a reference when this one is deleted."""
        return []

    def warnings(self, row: Any) -> list[str]:
        """What is allowed, but will fail a run as things stand."""
        return []


@dataclass
class Entry:
    """What one row should become."""

    section: Section
    name: str
    table: Table
    secrets: dict[str, str] = field(default_factory=dict, repr=False)  # An empty value removes the secret.
    pk: int | None = None  # The row to change, when the name may be new.
    new: bool = False  # A row with this name must not exist yet.
