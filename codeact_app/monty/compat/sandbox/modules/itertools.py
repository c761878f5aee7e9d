"""For iterators that wait for the host, which Monty's own cannot take from."""

import itertools
from typing import Any

from codeact_app.monty.compat.sandbox.bridge import replaces_montys


@replaces_montys
def islice(iterable: Any, *bounds: Any) -> Any:
    iterator, window = iter(iterable), slice(*bounds)

    def taken() -> Any:
        start, step = window.start or 0, window.step or 1
        for index in itertools.count() if window.stop is None else range(max(start, window.stop)):
            if (item := next(iterator, taken)) is taken:
                return
            if index >= start and (index - start) % step == 0:
                yield item

    itertools.islice([], *bounds)  # Raises for bounds that make no sense.
    return taken()


@replaces_montys
def batched(iterable: Any, n: int) -> Any:
    if n < 1:
        raise ValueError("n must be at least one")
    iterator = iter(iterable)
    while batch := tuple([item for item in islice(iterator, n)]):
        yield batch


@replaces_montys
def takewhile(predicate: Any, iterable: Any) -> Any:
    for item in iterable:
        if not predicate(item):
            return
        yield item


@replaces_montys
def chain(*iterables: Any) -> Any:
    for each in iterables:
        yield from each
