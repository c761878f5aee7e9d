from typing import Any

from codeact_app.monty.compat.sandbox.attributes import Descriptor, attributes_of


def wraps(wrapped: Any) -> Any:
    def update(wrapper: Any) -> Any:
        attributes_of(wrapper).update(attributes_of(wrapped))
        return wrapper

    return update


class cached_property(Descriptor):
    def __init__(self, function: Any) -> None:
        self.function = function

    def get(self, instance: Any, owner: Any, name: str) -> Any:
        if instance is None:
            return self
        value = self.function(instance)
        object.__setattr__(instance, name, value)
        return value


class _Key:
    def __init__(self, compare: Any, value: Any) -> None:
        self.compare, self.value = compare, value

    def __lt__(self, other: Any) -> bool:
        return self.compare(self.value, other.value) < 0

    def __gt__(self, other: Any) -> bool:
        return self.compare(self.value, other.value) > 0

    def __eq__(self, other: Any) -> bool:
        return self.compare(self.value, other.value) == 0


def cmp_to_key(compare: Any) -> Any:
    return lambda value: _Key(compare, value)


def total_ordering(kind: Any) -> Any:
    # What each comparison gives for a lesser, an equal and a greater value.
    results = {"__lt__": (1, 0, 0), "__le__": (1, 1, 0), "__gt__": (0, 0, 1), "__ge__": (0, 1, 1)}
    given = [name for name in results if hasattr(kind, name)]
    if not given:
        raise ValueError("must define at least one ordering operation: < > <= >=")

    def derived(name: str) -> Any:
        def compare(one: Any, other: Any) -> Any:
            result = getattr(one, given[0])(other)
            if result is NotImplemented:
                return result
            position = 1 if one == other else 0 if bool(result) == results[given[0]][0] else 2
            return bool(results[name][position])

        return compare

    for name in results:
        if name not in given:
            setattr(kind, name, derived(name))
    return kind
