"""Reading and setting the attributes that Monty does not know: properties, and methods as values."""

from typing import Any

from codeact_app.monty.compat.sandbox.bridge import replaces_montys

class_of = type
FUNCTION = type(lambda: None)
_of_functions: dict[Any, dict[str, Any]] = {}  # Monty's functions cannot hold attributes.
written_as: dict[Any, Any] = {}  # For a named tuple's class, the one with its methods, which it cannot hold.
_binders: dict[str, Any] = {}
_exists: dict[tuple[Any, ...], bool] = {}
_OPERATIONS = {
    "__contains__": lambda owner, item: item in owner,
    "__getitem__": lambda owner, key: owner[key],
    "__len__": len,
}
_SIZED = (
    "str",
    "bytes",
    "list",
    "tuple",
    "dict",
    "set",
    "frozenset",
    "range",
    "deque",
    "Counter",
    "defaultdict",
)


class Descriptor:
    """A class's attribute that gives something else when it is read."""

    def get(self, instance: Any, owner: Any, name: str) -> Any:
        """`instance` is None when it is read from the class."""
        raise NotImplementedError


class Proxy:
    """An object that works out its attributes."""

    def attribute(self, name: str) -> Any:
        raise NotImplementedError


def read(owner: Any, name: str) -> Any:
    if isinstance(owner, Proxy):
        return owner.attribute(name)
    value = getattr(owner, name, _binders)
    if value is _binders:
        return _missing(owner, name)
    if not isinstance(value, Descriptor):
        return value
    return value.get(None, owner, name) if isinstance(owner, type) else value.get(owner, type(owner), name)


def _missing(owner: Any, name: str) -> Any:
    kind = owner if isinstance(owner, type) else type(owner)
    if isinstance(owner, FUNCTION):
        known = {"__name__": "<lambda>", "__doc__": None} | _of_functions.get(owner, {})
        if name in known:
            return known[name]
    elif kind in written_as and hasattr(written_as[kind], name):
        value, instance = getattr(written_as[kind], name), None if owner is kind else owner
        if isinstance(value, Descriptor):
            return value.get(instance, kind, name)
        return _bind(value, owner) if isinstance(value, FUNCTION) and owner is not kind else value
    elif name == "__name__" and type(owner) is type(len):
        return repr(owner).split()[-1].rstrip(">")
    elif underlying(owner) is not owner and name[0] != "_":
        return read(owner.value, name)
    elif name in _OPERATIONS and type(owner).__name__ in _SIZED:
        return _bind(_OPERATIONS[name], owner)
    elif name.isidentifier() and not name.startswith("__"):
        bind = _binder(name)
        if _can_call(owner, name):
            return bind(owner)
        if owner in (str, bytes, list, tuple, dict, set, frozenset, int, float) and _can_call(owner(), name):
            return lambda instance, *arguments, **keywords: bind(instance)(*arguments, **keywords)
    return getattr(owner, name)


def _binder(name: str) -> Any:
    if name not in _binders:
        _binders[name] = eval(
            f"lambda owner: lambda *arguments, **keywords: owner.{name}(*arguments, **keywords)", {}
        )
    return _binders[name]


def _can_call(owner: Any, name: str) -> bool:
    """Only a call shows whether a built-in method exists. No method does anything with nine Nones."""
    key = (type(owner), owner if isinstance(owner, type) else None, name)
    if key not in _exists:
        _exists[key] = True
        try:
            _binder(name)(owner)(*[None] * 9)
        except Exception as error:
            _exists[key] = not isinstance(error, AttributeError)
    return _exists[key]


def underlying(value: Any) -> Any:
    """The text or number that a member of a `StrEnum` or the like stands for. Anything else is itself."""
    return value.value if getattr(type(value), "_stands_for_value", False) else value


def attributes_of(function: Any) -> dict[str, Any]:
    return _of_functions.setdefault(function, {}) if isinstance(function, FUNCTION) else {}


def named(name: str, documentation: str | None) -> Any:
    def note(function: Any) -> Any:
        attributes_of(function).update(__name__=name, __doc__=documentation)
        return function

    return note


@replaces_montys
def getattr_(owner: Any, name: str, *default: Any) -> Any:
    try:
        return type(owner) if name == "__class__" else read(owner, name)
    except AttributeError:
        if default:
            return default[0]
        raise


@replaces_montys
def hasattr_(owner: Any, name: str) -> bool:
    kind = type(owner).__name__
    if name == "__call__":
        return callable(owner)
    if name in ("__len__", "__iter__", "__contains__") and (kind in _SIZED or kind.startswith("dict_")):
        return True
    if name == "__getitem__" and kind in _SIZED:
        return not kind.endswith("set")
    if name in ("__iter__", "__next__") and (kind in ("map", "filter") or kind.endswith("iterator")):
        return True
    return getattr_(owner, name, _binders) is not _binders


@replaces_montys
def setattr_(owner: Any, name: str, value: Any) -> None:
    if isinstance(owner, FUNCTION):
        attributes_of(owner)[name] = value
    elif hasattr(descriptor := getattr(type(owner), name, None), "setter"):
        descriptor.set(owner, name, value)  # type: ignore[union-attr]
    else:
        setattr(owner, name, value)


class Attributes:
    """`Attributes(x)["size"]` can stand wherever `x.size` is assigned to."""

    def __init__(self, owner: Any) -> None:
        self.owner = owner

    def __getitem__(self, name: str) -> Any:
        return read(self.owner, name)

    def __setitem__(self, name: str, value: Any) -> None:
        setattr_(self.owner, name, value)


def callable(value: Any) -> bool:
    return (
        isinstance(value, (type, FUNCTION, type(len)))
        or type(value).__name__ in ("partial", "_lru_cache_wrapper")
        or hasattr(type(value), "__call__")
    )


class _Addition:
    def __init__(self, kinds: Any, function: Any, bind: Any) -> None:
        self.kinds, self.function, self.bind = kinds, function, bind

    def of(self, owner: Any, name: str) -> Any:
        """`owner.name`, which is this addition only if the owner is of a type that it was written for."""
        if isinstance(owner, type) and owner in self.kinds:
            return self.bind(self.function, owner) if self.bind is _bind_class else self.function
        if type(owner) in self.kinds or type(owner).__name__ in self.kinds:
            return self.bind(self.function, owner)
        return read(owner, name)


def _bind(function: Any, owner: Any) -> Any:
    return lambda *arguments, **keywords: function(owner, *arguments, **keywords)


def _bind_class(function: Any, owner: Any) -> Any:
    return _bind(function, owner if isinstance(owner, type) else type(owner))


def method_of(*kinds: Any) -> Any:
    """A kind is a type, or its name."""
    return lambda function: _Addition(kinds, function, _bind)


def class_method_of(*kinds: Any) -> Any:
    return lambda function: _Addition(kinds, function, _bind_class)


def attribute_of(*kinds: Any) -> Any:
    return lambda function: _Addition(kinds, function, lambda function, owner: function(owner))
