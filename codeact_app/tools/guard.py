"""The timeout, the cap on a result's size and the scrubbing of secrets, for every kind of tool."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any
from weakref import WeakKeyDictionary

from agent_framework import FunctionInvocationContext, FunctionTool

from codeact_app.monty.errors import MAY_HAVE_HAPPENED, ToolError, UnusableResult, tool_error
from codeact_app.monty.execution.current_call import current_call, deadline, report_outcome
from codeact_app.monty.execution.invocation import invoke
from codeact_app.monty.isolation.messages import MAX_REPLY_BYTES
from codeact_app.monty.pacing import off_the_loop
from codeact_app.monty.schema.conversion import to_sandbox
from codeact_app.tools.kind import Spec
from codeact_app.tools.limits import SMALL_BYTES, too_large, weigh
from codeact_app.tools.scrubbing import over_logs

MAX_ERROR_CHARS = 2000


class GuardedTool(FunctionTool):
    """Looks like the tool inside it, whose own invocation limits keep counting."""

    def __init__(
        self, inner: FunctionTool, spec: Spec, *, name: str, description: str, asks: bool, at_once: int | None
    ) -> None:
        super().__init__(
            name=name,
            description=description,
            approval_mode="always_require" if asks else inner.approval_mode,
            additional_properties={
                **(inner.additional_properties or {}),
                "read_only": spec.read_only,
                "max_concurrent_calls": at_once,
            },
            func=inner,
            input_model=inner.input_model or inner.parameters(),
        )
        self._inner = inner
        self._spec = spec
        self._at_once = at_once
        # A helper's reply is plain and capped already, and going through a large table again is slow.
        self._needs_no_check = (
            getattr(inner.func, "runs_in_helper", False)
            and spec.max_result_bytes >= MAX_REPLY_BYTES
            and not spec.scrubber()
        )
        self._slots: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()

    def __call__(self, **arguments: Any) -> Any:
        return self.invoke(arguments=arguments)

    async def invoke(  # type: ignore[override]
        self, *, arguments: dict[str, Any], context: FunctionInvocationContext | None = None, **_: Any
    ) -> Any:
        """Takes validated arguments, and returns the value for the script."""
        failure: Exception
        try:
            report_outcome("failed")  # Nothing has happened while the call waits for its turn.
            if (credential := self._spec.credential) and not credential.secret:
                raise ToolError(
                    f"The secret of the credential {credential.row} is not set. An admin must enter it."
                )
            async with self._slot():
                report_outcome(None)
                with over_logs(self._spec.scrubber):
                    result = await self._in_time(arguments, context)
            if self._needs_no_check:
                return result
            if weigh(result, SMALL_BYTES) > SMALL_BYTES:
                return await off_the_loop(self._prepared, result)
            return self._prepared(result)
        except ToolError as error:
            failure = await self._explained(error)
        except Exception as error:
            if not self._spec.scrubber():
                raise
            failure = RuntimeError(await self._told(f"{type(error).__name__}: {error}"))
        try:
            raise failure  # Outside the handler, so that no traceback leads back to the unscrubbed error.
        finally:
            del failure  # It refers to this frame: the cycle would keep the arguments, however large.

    def _slot(self) -> AbstractAsyncContextManager[None]:
        if self._at_once is None:
            return nullcontext()
        return self._slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(self._at_once))

    async def _in_time(self, arguments: dict[str, Any], context: FunctionInvocationContext | None) -> Any:
        token = deadline.set(timeout := asyncio.timeout(self._spec.timeout_seconds))
        try:
            async with timeout:
                return await invoke(self._inner, arguments, context)
        except Exception:
            if not timeout.expired():
                raise
            message = f"{self.name} timed out after {self._spec.timeout_seconds:g} s."
            raise tool_error(current_call().outcome or "unknown", message) from None
        finally:
            deadline.reset(token)  # It refers to this task: the cycle would keep the call's values.

    def _prepared(self, result: Any) -> Any:
        try:
            result = to_sandbox(result)
        except TypeError as error:
            raise UnusableResult(str(error)) from None
        if weigh(result, cap := self._spec.max_result_bytes) > cap:
            raise too_large(cap)
        return scrubber.value(result) if (scrubber := self._spec.scrubber()) else result

    async def _explained(self, error: ToolError) -> ToolError:
        message = await self._told(str(error))
        if self._spec.read_only:
            return ToolError(message)
        return tool_error(
            error.outcome, f"{message} {MAY_HAVE_HAPPENED}" if error.outcome == "unknown" else message
        )

    async def _told(self, message: str) -> str:
        # Scrubbed before it is cut: half a secret would no longer be recognised.
        if scrubber := self._spec.scrubber():
            message = await asyncio.to_thread(scrubber.text, message)
        return message if len(message) <= MAX_ERROR_CHARS else f"{message[:MAX_ERROR_CHARS]}…"
