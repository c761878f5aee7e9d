"""The variables that a run's scripts have left."""

from dataclasses import dataclass, field
from typing import Any

from codeact_app.monty.source.inventory import Inventory


@dataclass(frozen=True, slots=True)
class Variables:
    """Checking and summarising a script need only the inventory. Running it needs all three."""

    inventory: Inventory = field(default_factory=Inventory)
    dump: bytes = b""  # Trusted input, like a pause: authenticate it when stored.
    details: dict[str, Any] = field(default_factory=dict)  # Plain JSON.
