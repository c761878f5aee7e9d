"""What a generator function returns. `rewrite/generators.py` explains the step function."""

from typing import Any

from codeact_app.monty.compat.sandbox.errors import GeneratorExit, StopAsyncIteration, carried, carrier

iterate, take, STOP = iter, next, StopIteration


def _nothing() -> None:
    return None


def _raising(error: Any) -> Any:
    def resume() -> None:
        raise carrier(error)

    return resume


class _Steps:
    """A step returns `(item,)` at a yield. Anything else means that the body has ended."""

    def __init__(self, step: Any) -> None:
        self.step = step
        self.started = False

    def begin(self, resume: Any) -> Any:
        """The step to run, if any. It is put back only if it yields."""
        step, self.step = self.step, None
        if step is None or not self.started:
            self.started = True
            resume()
        return step


class Generator(_Steps):
    def __iter__(self) -> Any:
        return self

    def __next__(self) -> Any:
        return self.advance(_nothing)

    def send(self, value: Any) -> Any:
        if value is not None and not self.started:
            raise TypeError("can't send non-None value to a just-started generator")
        return self.advance(lambda: value)

    def throw(self, error: Any) -> Any:
        return self.advance(_raising(error))

    def close(self) -> None:
        try:
            self.throw(GeneratorExit())
        except BaseException as error:
            if not isinstance(carried(error), (GeneratorExit, StopIteration)):
                raise
        else:
            raise RuntimeError("generator ignored GeneratorExit")

    def advance(self, resume: Any) -> Any:
        step = self.begin(resume)
        result = step and step(resume)
        if type(result) is not tuple:
            raise StopIteration
        self.step = step
        return result[0]


class AsyncGenerator(_Steps):
    def __aiter__(self) -> Any:
        return self

    def __anext__(self) -> Any:
        return self.advance(_nothing)

    def asend(self, value: Any) -> Any:
        return self.advance(lambda: value)

    def athrow(self, error: Any) -> Any:
        return self.advance(_raising(error))

    async def aclose(self) -> None:
        try:
            await self.athrow(GeneratorExit())
        except BaseException as error:
            if not isinstance(carried(error), (GeneratorExit, StopAsyncIteration)):
                raise

    async def advance(self, resume: Any) -> Any:
        step = self.begin(resume)
        result = step and await step(resume)
        if type(result) is not tuple:
            raise carrier(StopAsyncIteration())
        self.step = step
        return result[0]


def leaked() -> None:
    raise RuntimeError("generator raised StopIteration")


def close(items: Any) -> None:
    if isinstance(items, Generator):
        items.close()


def aiter(items: Any) -> Any:
    return items.__aiter__()


async def anext(items: Any, *default: Any) -> Any:
    try:
        return await items.__anext__()
    except Exception as error:
        if default and isinstance(carried(error), StopAsyncIteration):
            return default[0]
        raise


class Puller:
    """Drives `async for`. In a comprehension, iterating it gives one tick for each `pull` to make."""

    def __init__(self, items: Any) -> None:
        self.items = aiter(items)
        self.item: Any = None

    def __iter__(self) -> Any:
        return iter(lambda: self.item is self, True)

    async def pull(self) -> bool:
        self.item = await anext(self.items, self)
        return self.item is not self
