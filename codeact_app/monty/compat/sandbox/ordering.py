"""`__lt__` and its relatives, which Monty does not call, and sort keys that wait for the host."""

from typing import Any

from codeact_app.monty.compat.sandbox.bridge import replaces_montys

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "ne": "ne"}
_BUILT_IN = {
    "lt": lambda a, b: a < b,
    "le": lambda a, b: a <= b,
    "gt": lambda a, b: a > b,
    "ge": lambda a, b: a >= b,
    "ne": lambda a, b: a != b,
}
_last = [None]


def compare(operator: str, left: Any, right: Any) -> Any:
    try:
        result = NotImplemented if operator == "ne" else _BUILT_IN[operator](left, right)
    except TypeError:
        result = NotImplemented
    if result is NotImplemented:
        result = _by_methods(operator, left, right)
    _last[0] = right
    return result


def last_compared() -> Any:
    return _last[0]


def _by_methods(operator: str, left: Any, right: Any) -> Any:
    for one, name, other in ((left, operator, right), (right, _MIRRORED[operator], left)):
        method = getattr(one, f"__{name}__", None)
        if method is not None and (result := method(other)) is not NotImplemented:
            return result
    if type(left).__name__ == type(right).__name__ == "PosixPath":
        left, right = str(left).split("/"), str(right).split("/")
    if any([isinstance(left, kind) and isinstance(right, kind) for kind in (list, tuple)]):
        for one, other in zip(left, right, strict=False):
            if one is not other and one != other:
                return operator == "ne" or compare(operator, one, other)
    return _BUILT_IN[operator](left, right)


def less(left: Any, right: Any) -> Any:
    try:
        return left < right
    except TypeError:
        return _by_methods("lt", left, right)


@replaces_montys
def sorted_(items: Any, key: Any = None, reverse: bool = False) -> list[Any]:
    items = [item for item in items]
    keys = items if key is None else [key(item) for item in items]
    try:
        order = sorted(range(len(keys)), key=lambda index: keys[index], reverse=reverse)
    except TypeError:
        step = -1 if reverse else 1  # Equal items keep their order either way.
        order = _merge_sort(list(range(len(keys)))[::step], keys)[::step]
    return [items[index] for index in order]


def _merge_sort(indexes: list[int], keys: list[Any]) -> list[int]:
    if len(indexes) < 2:
        return indexes
    middle = len(indexes) // 2
    left, right = _merge_sort(indexes[:middle], keys), _merge_sort(indexes[middle:], keys)
    merged, taken = [], 0
    for index in left:
        while taken < len(right) and less(keys[right[taken]], keys[index]):
            merged.append(right[taken])
            taken += 1
        merged.append(index)
    return merged + right[taken:]


@replaces_montys
def min_(*values: Any, **options: Any) -> Any:
    return _extreme(min, "lt", values, **options)


@replaces_montys
def max_(*values: Any, **options: Any) -> Any:
    return _extreme(max, "gt", values, **options)


def _extreme(built_in: Any, operator: str, values: Any, key: Any = None, **default: Any) -> Any:
    best = None
    for item in values[0] if len(values) == 1 else values:
        rank = item if key is None else key(item)
        if best is None or compare(operator, rank, best[0]):
            best = rank, item
    return built_in([], **default) if best is None else best[1]
