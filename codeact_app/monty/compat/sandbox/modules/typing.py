from collections import namedtuple
from typing import Any

from codeact_app.monty.compat.sandbox.attributes import written_as
from codeact_app.monty.compat.sandbox.bridge import replaces_montys


class _Annotation:
    def __getitem__(self, parameters: Any) -> Any:
        return Any


AnyStr = AsyncGenerator = AsyncIterable = AsyncIterator = Awaitable = BinaryIO = Collection = _Annotation()
Coroutine = Counter = DefaultDict = Deque = Hashable = IO = Match = MutableMapping = _Annotation()
MutableSequence = NotRequired = OrderedDict = Pattern = Required = TextIO = TypeAlias = _Annotation()


class TypedDict:
    def __init_subclass__(cls, total: bool = True) -> None:
        return None

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        return dict if cls is TypedDict else dict(*arguments, **keywords)


def NamedTuple(typename: str, fields: Any) -> Any:
    return namedtuple(typename, [name for name, _ in fields])


def _named_tuple(names: list[str]) -> Any:
    def build(kind: Any) -> Any:
        fields = [name for name in names if name in kind.__annotations__]
        defaults = [getattr(kind, name) for name in fields if hasattr(kind, name)]
        made = namedtuple(kind.__name__, fields, defaults=defaults)  # type: ignore[misc]
        written_as[made] = kind
        return made

    return build


@replaces_montys
def TypeVar(name: str, *constraints: Any, **options: Any) -> Any:
    return Any


def NewType(name: str, tp: Any) -> Any:
    return lambda value: value


def final(decorated: Any) -> Any:
    return decorated


overload = override = final
