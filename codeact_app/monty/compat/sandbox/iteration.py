"""Lazy iterators, and `del`.

Monty can wait for the host inside a `for` loop, `next`, `map` and `filter`, but inside no other built-in.
"""

import itertools
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import replaces_montys

iterate = iter
_END: list[Any] = []


def select(items: Any, value: Any, condition: Any = None) -> Any:
    return map(value, items if condition is None else filter(condition, items))


def select_each(items: Any, values: Any) -> Any:
    """`values` gives a list of one value for an item, or an empty one to skip it."""
    return map(lambda found: found[0], filter(None, map(values, items)))


def select_nested(items: Any, iterators: Any) -> Any:
    return _Chain(select_each(items, iterators))


def chained(iterables: Any) -> Any:
    return _Chain(map(iter, iterables))


class _Chain:
    def __init__(self, iterators: Any) -> None:
        self.iterators = iterators
        self.current = iter(())

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        while (item := next(self.current, _END)) is _END:
            self.current = next(self.iterators)
        return item


class Stoppable:
    def __init__(self, items: Any) -> None:
        self.items = iter(items)

    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        return next(self.items)

    def stop(self) -> bool:
        self.items = iter(())
        return True


def drained(items: Any) -> Any:
    """An iterator's items as a list, for a built-in that cannot wait for them. Other values stay."""
    if type(items) in (map, filter) or (hasattr(items, "__iter__") and not hasattr(items, "keys")):
        return [item for item in items]
    return items


def loaded(file: Any) -> Any:
    if type(file).__name__ in ("TextIOWrapper", "BufferedReader") and file.readable():
        file.seek(0)
    return file


@replaces_montys
def enumerate_(iterable: Any, start: int = 0) -> Any:
    return map(lambda item, number: (number, item), iterable, itertools.count(start))


@replaces_montys
def zip_(*iterables: Any, strict: bool = False) -> Any:
    if not iterables:
        return iter(())
    if not strict:
        return map(lambda *items: items, *iterables)
    iterators = [iter(each) for each in iterables]

    def row(_: Any) -> Any:
        items = [next(each, _END) for each in iterators]
        for position, item in enumerate(items):
            if (item is _END) != (items[0] is _END):
                length = "shorter" if item is _END else "longer"
                earlier = "argument 1" if position == 1 else f"arguments 1-{position}"
                raise ValueError(f"zip() argument {position + 1} is {length} than {earlier}")
        if items[0] is _END:
            raise StopIteration
        return tuple(items)

    return map(row, itertools.count())


@replaces_montys
def reversed_(sequence: Any) -> Any:
    if hasattr(sequence, "__reversed__"):
        return sequence.__reversed__()
    if hasattr(sequence, "__len__"):
        return map(lambda index: sequence[index], range(sequence.__len__() - 1, -1, -1))
    if isinstance(sequence, list):  # It may change meanwhile.
        indexes = itertools.takewhile(lambda index: index < len(sequence), range(len(sequence) - 1, -1, -1))
        return map(lambda index: sequence[index], indexes)
    return iter(reversed(sequence))


class _Subscript:
    def __getitem__(self, key: Any) -> Any:
        return key


subscript = _Subscript()  # `subscript[1:]` is that slice.


def delete(owner: Any, key: Any) -> None:
    if hasattr(owner, "__delitem__"):
        owner.__delitem__(key)
    elif isinstance(owner, dict):
        if key in owner or type(owner).__name__ != "Counter":
            owner.pop(key)
    elif isinstance(owner, list) and isinstance(key, slice):
        gone = set(range(len(owner))[key])
        owner[:] = [item for index, item in enumerate(owner) if index not in gone]
    elif isinstance(owner, list):
        owner[key] = None  # Raises what `del` would.
        owner.pop(key)
    elif type(owner).__name__ == "deque":
        owner[key] = _END
        kept = [item for item in owner if item is not _END]
        owner.clear()
        owner.extend(kept)
    else:
        raise TypeError(f"'{type(owner).__name__}' object doesn't support item deletion")
