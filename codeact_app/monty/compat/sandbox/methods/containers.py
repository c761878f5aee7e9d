"""Of lists, sets and dicts."""

from functools import reduce
from typing import Any

from codeact_app.monty.compat.sandbox.attributes import method_of
from codeact_app.monty.compat.sandbox.bridge import replaces_montys
from codeact_app.monty.compat.sandbox.ordering import sorted_


@replaces_montys
@method_of(list)
def sort(items: list[Any], *, key: Any = None, reverse: bool = False) -> None:
    items[:] = sorted_(items, key, reverse)


@method_of(set)
def difference_update(items: set[Any], *others: Any) -> None:
    for other in others:
        items -= set(other)


@method_of(set)
def intersection_update(items: set[Any], *others: Any) -> None:
    for other in others:
        items &= set(other)


@method_of(set)
def symmetric_difference_update(items: set[Any], other: Any) -> None:
    items ^= set(other)


@replaces_montys
@method_of(list, "deque")
def extend(items: Any, more: Any) -> None:
    """Monty's takes all of the items before it adds the first."""
    for item in more:
        items.append(item)


@replaces_montys
@method_of(set, dict)
def update(items: Any, *others: Any) -> None:
    for other in others:
        for item in other.items() if isinstance(other, dict) and isinstance(items, dict) else other:
            items.update([item])


def _folding(operation: Any) -> Any:
    """Monty's take exactly one other set."""
    return method_of(set, frozenset)(lambda items, *others: reduce(operation, others, items.copy()))


union = replaces_montys(_folding(lambda items, other: items.union(other)))
intersection = replaces_montys(_folding(lambda items, other: items.intersection(other)))
difference = replaces_montys(_folding(lambda items, other: items.difference(other)))


@method_of(dict)
def move_to_end(items: dict[Any, Any], key: Any, last: bool = True) -> None:
    moved = {key: items.pop(key)}
    if not last:
        moved |= items
        items.clear()
    items.update(moved)


@replaces_montys
@method_of(dict)
def popitem(items: dict[Any, Any], last: bool = True) -> Any:
    return items.popitem() if last or not items else ((key := next(iter(items))), items.pop(key))
