"""`vars` and `__dict__`. Only the host can list an object's attributes."""

from typing import Any

from codeact_app.monty.compat.sandbox.bridge import host


def vars(owner: Any) -> dict[str, Any]:
    """A copy. The rewrite allows it only where nothing could tell it from the real one."""
    return {name: getattr(owner, name) for name in host("attributes", owner)}


class Settable:
    def __init__(self, owner: Any) -> None:
        self.owner = owner

    def __setitem__(self, name: str, value: Any) -> None:
        object.__setattr__(self.owner, name, value)

    def update(self, values: Any = (), **more: Any) -> None:
        for name, value in dict(values, **more).items():
            self[name] = value
