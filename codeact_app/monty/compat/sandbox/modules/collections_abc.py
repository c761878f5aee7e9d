"""For annotations and `isinstance`. No class can derive from these."""

from typing import Any

from codeact_app.monty.compat.sandbox.kinds import ABSTRACT


class _Kind:
    def __init__(self, name: str) -> None:
        self.name = name

    def __getitem__(self, parameters: Any) -> Any:
        return self

    def __instancecheck__(self, value: Any) -> bool:
        return ABSTRACT[self.name](value)


Callable, Collection, Hashable, Sized = map(_Kind, ["Callable", "Collection", "Hashable", "Sized"])
Iterable, Iterator, Sequence, Set = map(_Kind, ["Iterable", "Iterator", "Sequence", "Set"])
Mapping = MutableMapping = _Kind("Mapping")
Generator = _Kind("Iterator")
AsyncGenerator, AsyncIterator, Awaitable = map(_Kind, ["AsyncGenerator", "AsyncIterator", "Awaitable"])
