from typing import Any

from codeact_app.monty.compat.sandbox.attributes import attributes_of

_abstract: dict[str, list[Any]] = {}


def abstractmethod(method: Any) -> Any:
    _abstract.setdefault(attributes_of(method).get("__name__", ""), []).append(method)
    return method


class ABC:
    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        missing = []
        for name, methods in _abstract.items():
            found = getattr(cls, name, None)
            if getattr(found, "fget", getattr(found, "function", found)) in methods:
                missing.append(repr(name))
        if missing:
            raise TypeError(
                f"Can't instantiate abstract class {cls.__name__} without an implementation for abstract "
                f"method{'s' * (len(missing) > 1)} {', '.join(sorted(missing))}"
            )
        return object.__new__(cls)


ABCMeta = ABC  # `metaclass=ABCMeta` is rewritten into a base.
