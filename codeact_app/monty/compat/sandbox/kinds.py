"""`isinstance` for exception classes, enums and abstract kinds such as `Mapping`."""

from typing import Any

from codeact_app.monty.compat.sandbox.attributes import callable, hasattr_, underlying
from codeact_app.monty.compat.sandbox.bridge import replaces_montys
from codeact_app.monty.compat.sandbox.errors import is_kind

ABSTRACT = {
    "Callable": callable,
    "Collection": lambda value: hasattr_(value, "__len__") and hasattr_(value, "__iter__"),
    "Dict": lambda value: isinstance(value, dict),
    "Hashable": lambda value: (
        not isinstance(value, (list, dict, set)) and getattr(value, "__hash__", True) is not None
    ),
    "Iterable": lambda value: hasattr_(value, "__iter__"),
    "Iterator": lambda value: hasattr_(value, "__next__"),
    "List": lambda value: isinstance(value, list),
    "Mapping": lambda value: isinstance(value, dict),
    "Sequence": lambda value: (
        isinstance(value, (list, tuple, str, bytes, range)) or type(value).__name__ == "deque"
    ),
    "Set": lambda value: isinstance(value, (set, frozenset)),
    "Sized": lambda value: hasattr_(value, "__len__"),
    "Tuple": lambda value: isinstance(value, tuple),
}


@replaces_montys
def isinstance_(value: Any, kind: Any) -> bool:
    if isinstance(kind, type):
        return isinstance(value, kind) or isinstance(underlying(value), kind) or is_kind(type(value), kind)
    if isinstance(kind, tuple):
        return any([isinstance_(value, each) for each in kind])
    if hasattr(kind, "__instancecheck__"):
        return kind.__instancecheck__(value)
    check = ABSTRACT.get(repr(kind).removeprefix("typing."))
    return check(value) if check else isinstance(value, kind)


@replaces_montys
def issubclass_(kind: Any, wanted: Any) -> bool:
    return is_kind(kind, wanted)
