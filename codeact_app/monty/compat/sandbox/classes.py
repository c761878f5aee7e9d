"""Decorated methods, `super()` and `object()`."""

from typing import Any

from codeact_app.monty.compat.sandbox.attributes import FUNCTION, Descriptor, Proxy, attributes_of
from codeact_app.monty.compat.sandbox.bridge import replaces_montys


class property(Descriptor):
    def __init__(self, fget: Any, fset: Any = None) -> None:
        self.fget, self.fset = fget, fset

    def setter(self, fset: Any) -> Any:
        return property(self.fget, fset)

    def get(self, instance: Any, owner: Any, name: str) -> Any:
        return self if instance is None else self.fget(instance)

    def set(self, instance: Any, name: str, value: Any) -> None:
        if self.fset is None:
            raise AttributeError(f"property {name!r} of {type(instance).__name__!r} object has no setter")
        self.fset(instance, value)


class classmethod(Descriptor):
    def __init__(self, function: Any) -> None:
        self.function = function

    def get(self, instance: Any, owner: Any, name: str) -> Any:
        return _bound(self.function, owner)


class staticmethod:
    """Monty binds only functions to an instance, so any other callable is static."""

    def __init__(self, function: Any) -> None:
        self.function = function

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)


def _bound(function: Any, first: Any) -> Any:
    return lambda *arguments, **keywords: function(first, *arguments, **keywords)


def decorated(method: Any, name: str, decorators: list[Any]) -> Any:
    attributes_of(method)["__name__"] = name
    for decorator in reversed(decorators):
        method = decorator(method)
    if type(method).__name__ == "_lru_cache_wrapper":  # Python binds these as it does functions.
        return lambda *arguments, **keywords: method(*arguments, **keywords)
    return method


def defines(value: Any, method: str) -> bool:
    return hasattr(type(value), method)


class super(Proxy):
    def __init__(self, below: Any, instance: Any) -> None:
        self.below, self.instance = below, instance

    def attribute(self, name: str) -> Any:
        on_class = isinstance(self.instance, type)
        owner = self.instance if on_class else type(self.instance)
        for base in owner.__mro__[owner.__mro__.index(self.below) + 1 :]:
            value = getattr(base, name, self)
            inherited = [each for each in base.__mro__[1:] if getattr(each, name, self) is value]
            if value is self or inherited:
                continue
            if isinstance(value, Descriptor):
                return value.get(None if on_class else self.instance, owner, name)
            binds = isinstance(value, (FUNCTION, type(len))) and name != "__new__"
            return _bound(value, self.instance) if binds else value
        raise AttributeError(f"'super' object has no attribute {name!r}")


_Object = type("object", (), {})


@replaces_montys
def object_() -> Any:
    return _Object()
