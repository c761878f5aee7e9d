"""The variables that a run's scripts have left."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from codeact_app.monty.source.inventory import Inventory, Variable


@dataclass(frozen=True, slots=True)
class Variables:
    """Checking and summarising a script need only the inventory. Running it needs all three."""

    inventory: Inventory = field(default_factory=Inventory)
    dump: bytes = b""  # Trusted input, like a pause: authenticate it when stored.
    details: dict[str, Any] = field(default_factory=dict)  # Plain JSON.
    values: dict[str, Any] = field(default_factory=dict)  # Of those that the host gives, in place of a dump.

    @classmethod
    def given(cls, values: Mapping[str, Any], descriptions: Mapping[str, str]) -> "Variables":
        """For a first script. The check and the summary learn only the names, so they hold for any values."""
        inventory = Inventory({name: Variable(descriptions[name], is_given=True) for name in values})
        return cls(inventory, values=dict(values))
