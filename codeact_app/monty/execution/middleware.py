"""Function middleware, FIDES included, around the calls that a script makes."""

import copy
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from agent_framework import Content, FunctionInvocationContext, FunctionTool, MiddlewareTermination

from codeact_app.monty.execution.invocation import invoke, takes_context
from codeact_app.monty.schema.validation import validate_arguments

_FIDES_KEYS = (
    "accepts_untrusted",
    "agent_framework.security.principals",
    "confidentiality",
    "max_allowed_confidentiality",
    "source_integrity",
)
_RAN = "codeact_tool_ran"
Step = Callable[[], Awaitable[None]]


class Blocked(Exception):
    """Middleware did not let a call through. The text is for the script."""


class Middleware:
    """A tool's validated middleware."""

    def __init__(self, given: Any) -> None:
        self.items = tuple(given) if isinstance(given, Sequence) else () if given is None else (given,)
        self.trackers: list[Any] = []
        self.enforces_labels = False
        for item in self.items:
            if not callable(getattr(item, "process", item)):
                raise TypeError(f"middleware takes function middleware; got {item!r}.")
            self._note_fides(item)

    def _note_fides(self, item: Any) -> None:
        from agent_framework import security  # Large, and needed only with middleware.

        if isinstance(item, security.LabelTrackingFunctionMiddleware):
            if item.auto_hide_untrusted:
                raise ValueError(
                    "A script needs the values that its tools return, and FIDES does not count a hidden "
                    "value as seen. Use LabelTrackingFunctionMiddleware(auto_hide_untrusted=False)."
                )
            self.trackers.append(item)
        elif isinstance(item, security.PolicyEnforcementFunctionMiddleware) and self.trackers:
            self.enforces_labels |= item.block_on_violation or item.approval_on_violation

    def admit(self, tool: FunctionTool) -> None:
        keys = [key for key in _FIDES_KEYS if key in (tool.additional_properties or {})]
        if keys and not self.enforces_labels:
            raise ValueError(
                f"The tool {tool.name!r} has FIDES metadata ({', '.join(keys)}) that nothing would enforce "
                "in code. Pass middleware=[LabelTrackingFunctionMiddleware(auto_hide_untrusted=False), "
                "PolicyEnforcementFunctionMiddleware()], the same two that the agent has."
            )


class Invoker:
    """Invokes one execution's tools, and keeps the FIDES label of all that its script has seen."""

    def __init__(self, middleware: Middleware, outer: FunctionInvocationContext | None) -> None:
        self._middleware = middleware
        self._outer = outer
        self.label: dict[str, Any] | None = None
        if outer and middleware.trackers:
            self._absorb(outer.metadata.get("effective_invocation_label"))

    def restore(self, label: dict[str, Any] | None) -> None:
        if label:
            self._absorb(_label(label))

    async def invoke(self, tool: FunctionTool, arguments: dict[str, Any], index: int) -> Any:
        if not (self._middleware.items or takes_context(tool)):
            return await invoke(tool, arguments)
        outer = self._outer
        context = FunctionInvocationContext(
            function=tool,
            arguments=arguments,
            session=outer.session if outer else None,
            kwargs=outer.kwargs if outer else None,
            metadata={"call_id": f"{outer.metadata.get('call_id', 'code') if outer else 'code'}.{index}"},
        )
        if not self._middleware.items:
            return await invoke(tool, arguments, context)
        context.arguments = copy.deepcopy(arguments)

        async def call_tool() -> None:
            changed = context.arguments != arguments
            final = validate_arguments(tool, dict(context.arguments)) if changed else arguments
            context.result = await invoke(tool, final, context)
            context.metadata[_RAN] = True

        step: Step = call_tool
        for item in reversed(self._middleware.items):
            process = getattr(item, "process", item)
            if item in self._middleware.trackers:
                process = partial(self._track, process)
            step = partial(process, context, step)
        try:
            await step()
        except MiddlewareTermination as stop:
            if _RAN not in context.metadata:
                raise Blocked(_reason(context.result or stop.result, stop)) from stop
        if _RAN not in context.metadata and (context.result is None or _asks_approval(context.result)):
            raise Blocked(_reason(context.result, "it was not passed on"))
        return context.result

    async def _track(self, process: Any, context: FunctionInvocationContext, call_next: Step) -> None:
        """Run a label tracker, which turns the result into text, and give the script the value itself."""
        result, error = None, None

        async def labelled() -> None:
            nonlocal result, error
            # The agent may track its label elsewhere, and a resumed script may have no session.
            self._absorb(context.metadata.get("context_label"))
            context.metadata["context_label"] = _label(self.label)
            try:
                await call_next()
            except Exception as raised:
                if isinstance(raised, MiddlewareTermination) and _RAN not in context.metadata:
                    raise
                error = raised  # Its text can reach the script, so it is labelled like a result.
            result = context.result
            if not _is_content(result):
                context.result = ""

        await process(context, labelled)
        self._absorb(context.metadata.get("result_label"))
        context.result = result
        if error:
            raise error

    def _absorb(self, label: Any) -> None:
        from agent_framework.security import combine_labels

        if label is not None:
            self.label = combine_labels(_label(self.label), label).to_dict()


def _label(saved: dict[str, Any] | None) -> Any:
    from agent_framework.security import ContentLabel

    return ContentLabel.from_dict(saved) if saved else ContentLabel()


def _is_content(result: Any) -> bool:
    items = result if isinstance(result, list) and result else [result]
    return all(isinstance(item, Content) for item in items)


def _asks_approval(result: Any) -> bool:
    return isinstance(result, Content) and result.type == "function_approval_request"


def _reason(result: Any, otherwise: object) -> str:
    if _asks_approval(result):
        return "it needs an approval, which middleware cannot ask for from inside code"
    if isinstance(result, dict) and "error" in result:
        return str(result["error"])
    return result if isinstance(result, str) else str(otherwise)
