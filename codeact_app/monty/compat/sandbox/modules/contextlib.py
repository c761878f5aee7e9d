from typing import Any

from codeact_app.monty.compat.sandbox.errors import carried, carrier, is_kind


class suppress:
    def __init__(self, *kinds: Any) -> None:
        self.kinds = kinds

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        return error is not None and is_kind(type(carried(error)), self.kinds)


class _Managed:
    def __init__(self, generator: Any) -> None:
        self.generator = generator

    def __enter__(self) -> Any:
        return next(self.generator)

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        try:
            next(self.generator) if error is None else self.generator.throw(carrier(error))
        except StopIteration:
            return True
        raise RuntimeError("generator didn't stop")

    async def __aenter__(self) -> Any:
        return await anext(self.generator)

    async def __aexit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        try:
            await (anext(self.generator) if error is None else self.generator.athrow(carrier(error)))
        except StopAsyncIteration:
            return True
        raise RuntimeError("generator didn't stop")


def contextmanager(function: Any) -> Any:
    return lambda *arguments, **keywords: _Managed(function(*arguments, **keywords))


asynccontextmanager = contextmanager


@contextmanager
def nullcontext(enter_result: Any = None) -> Any:
    yield enter_result


@contextmanager
def closing(thing: Any) -> Any:
    try:
        yield thing
    finally:
        thing.close()


class ExitStack:
    def __init__(self) -> None:
        self.exits: list[Any] = []

    def enter_context(self, manager: Any) -> Any:
        value = manager.__enter__()
        self.exits.append(lambda *error: manager.__exit__(*error))
        return value

    def callback(self, function: Any, *arguments: Any, **keywords: Any) -> Any:
        self.exits.append(lambda *error: function(*arguments, **keywords) and False)
        return function

    def close(self) -> None:
        self.__exit__(None, None, None)

    def __enter__(self) -> Any:
        return self

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        current = error
        while self.exits:
            try:
                if self.exits.pop()(current and type(current), current, None):
                    current = None
            except BaseException as raised:
                current = raised
        if current is not None and current is not error:
            raise current
        return current is None
