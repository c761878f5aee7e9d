"""`__bool__` and `__len__`, which Monty does not call."""

from typing import Any

from codeact_app.monty.compat.sandbox.bridge import replaces_montys

_FALSE: list[Any] = []
_held = [None]


@replaces_montys
def bool_(value: Any = False) -> bool:
    if not value:
        return False
    if hasattr(type(value), "__bool__"):
        return value.__bool__()
    return value.__len__() != 0 if hasattr(type(value), "__len__") else True


@replaces_montys
def len_(value: Any) -> int:
    return value.__len__() if hasattr(type(value), "__len__") else len(value)


@replaces_montys
def any_(items: Any) -> bool:
    for item in items:
        if item and bool_(item):
            return True
    return False


@replaces_montys
def all_(items: Any) -> bool:
    for item in items:
        if item is not True and not bool_(item):
            return False
    return True


@replaces_montys
def filter_(function: Any, items: Any) -> Any:
    return filter(bool_ if function is None else lambda item: bool_(function(item)), items)


def none_if_false(value: Any) -> Any:
    """For the left of `or`."""
    return value if bool_(value) else None


def held_if_false(value: Any) -> Any:
    """For the left of `and`, whose result is that very value. `released` gives it back."""
    if bool_(value):
        return True
    _held[0] = value
    return _FALSE


def released(value: Any) -> Any:
    return _held[0] if value is _FALSE else value
