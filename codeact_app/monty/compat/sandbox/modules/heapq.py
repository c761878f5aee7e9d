"""A heap holds its items where Python's would, so that one prints alike and ties come out alike."""

from typing import Any

from codeact_app.monty.compat.sandbox.ordering import less, sorted_


def _rise(heap: list[Any], index: int, top: int) -> None:
    while index > top and less(heap[index], heap[parent := (index - 1) // 2]):
        heap[index], heap[parent] = heap[parent], heap[index]
        index = parent


def _sink(heap: list[Any], top: int) -> None:
    """All the way down along the lesser children, and then up again as far as it belongs."""
    index = top
    while (child := 2 * index + 1) < len(heap):
        if child + 1 < len(heap) and not less(heap[child], heap[child + 1]):
            child += 1
        heap[index], heap[child] = heap[child], heap[index]
        index = child
    _rise(heap, index, top)


def heappush(heap: list[Any], item: Any) -> None:
    heap.append(item)
    _rise(heap, len(heap) - 1, 0)


def heappop(heap: list[Any]) -> Any:
    last = heap.pop()
    return heapreplace(heap, last) if heap else last


def heapreplace(heap: list[Any], item: Any) -> Any:
    least, heap[0] = heap[0], item
    _sink(heap, 0)
    return least


def heappushpop(heap: list[Any], item: Any) -> Any:
    return heapreplace(heap, item) if heap and less(heap[0], item) else item


def heapify(heap: list[Any]) -> None:
    for index in range(len(heap) // 2 - 1, -1, -1):
        _sink(heap, index)


def nsmallest(n: int, iterable: Any, key: Any = None) -> list[Any]:
    return sorted_(iterable, key)[:n] if n > 0 else []


def nlargest(n: int, iterable: Any, key: Any = None) -> list[Any]:
    return sorted_(iterable, key, True)[:n] if n > 0 else []


def merge(*iterables: Any, key: Any = None, reverse: bool = False) -> Any:
    def head(iterator: Any) -> list[Any]:
        for item in iterator:
            return [(item if key is None else key(item), item, iterator)]
        return []

    heads = [found for each in iterables for found in head(iter(each))]
    while heads:
        best = 0
        for index in range(1, len(heads)):
            pair = heads[index][0], heads[best][0]
            if less(*pair[:: -1 if reverse else 1]):
                best = index
        yield heads[best][1]
        heads[best : best + 1] = head(heads[best][2])
