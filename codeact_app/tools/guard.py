"""The timeout, the cap on a result's size and the scrubbing of secrets, for every kind of tool."""

import asyncio
from typing import Any

from agent_framework import FunctionInvocationContext, FunctionTool

from codeact_app.monty import values
from codeact_app.monty.errors import ToolError
from codeact_app.tools.kind import Spec
from codeact_app.tools.scrubbing import Scrubber

SMALL_BYTES = 32 * 1024  # A larger result is prepared in a thread, so that other runs do not wait for it.


def too_large(limit: int) -> ToolError:
    return ToolError(
        f"The call was made, but its result is larger than this tool's limit of {limit:,} bytes. "
        "Ask for less at a time."
    )


def is_larger(value: Any, limit: int) -> bool:
    """Counts about what the value would take as JSON, and stops at the limit."""
    pending = [value]
    while pending and limit >= 0:
        item = pending.pop()
        if isinstance(item, str):
            limit -= len(item) if item.isascii() else len(item.encode(errors="replace"))
        elif isinstance(item, bytes):
            limit -= len(item)
        elif isinstance(item, dict):
            limit -= 2 * len(item)
            pending += item
            pending += item.values()
        elif isinstance(item, list | tuple | set | frozenset):
            limit -= len(item)
            pending += item
        else:
            limit -= item.bit_length() // 3 + 1 if isinstance(item, int) else 8
    return limit < 0


class GuardedTool(FunctionTool):
    """Looks like the tool inside it, whose own invocation limits keep counting."""

    def __init__(self, name: str, inner: FunctionTool, spec: Spec, asks: bool) -> None:
        super().__init__(
            name=name,
            description=(name == spec.name and spec.description) or inner.description,
            approval_mode="always_require" if asks else inner.approval_mode,
            additional_properties=inner.additional_properties,
            func=inner,
            input_model=inner.input_model or inner.parameters(),
        )
        self._inner = inner
        self._spec = spec
        self._scrubber = Scrubber(spec.secrets.values())

    def __call__(self, **arguments: Any) -> Any:  # type: ignore[override]
        return self.invoke(arguments=arguments)

    async def invoke(  # type: ignore[override]
        self, *, arguments: dict[str, Any], context: FunctionInvocationContext | None = None, **_: Any
    ) -> Any:
        """Takes validated arguments, and returns the value for the script."""
        try:
            result = await self._in_time(arguments, context)
            if is_larger(result, SMALL_BYTES):
                return await asyncio.to_thread(self._prepared, result)
            return self._prepared(result)
        except Exception as error:
            if not self._scrubber:
                raise
            failure = self._scrubber.error(error)
        raise failure  # Outside the handler, so that no traceback leads back to the unscrubbed error.

    async def _in_time(self, arguments: dict[str, Any], context: FunctionInvocationContext | None) -> Any:
        try:
            async with asyncio.timeout(self._spec.timeout_seconds) as deadline:
                return await values.invoke(self._inner, arguments, context)
        except TimeoutError:
            if not deadline.expired():
                raise
            raise ToolError(
                f"{self.name} timed out after {self._spec.timeout_seconds:g} s. "
                "Its effect may still have happened: check before calling it again."
            ) from None

    def _prepared(self, result: Any) -> Any:
        try:
            result = values.to_sandbox(result)
        except TypeError as error:
            raise ToolError(str(error)) from None
        if is_larger(result, self._spec.max_result_bytes):
            raise too_large(self._spec.max_result_bytes)
        return self._scrubber.value(result) if self._scrubber else result
