"""Calling a host tool with arguments that are already validated."""

import contextvars
import inspect
from functools import partial
from typing import Any

from agent_framework import FunctionInvocationContext, FunctionTool
from agent_framework.observability import (
    OBSERVABILITY_SETTINGS,
    get_function_span,
    get_function_span_attributes,
)
from opentelemetry import trace

from codeact_app.monty.execution.tool_threads import ToolThreads
from codeact_app.monty.isolation import helpers
from codeact_app.monty.schema import signatures
from codeact_app.monty.schema.caching import per_tool
from codeact_app.monty.schema.conversion import simplify


async def invoke(
    tool: FunctionTool, validated: dict[str, Any], context: FunctionInvocationContext | None = None
) -> Any:
    """Return the tool's raw result. `FunctionTool.invoke` would turn model arguments back into dicts."""
    if type(tool).invoke is not FunctionTool.invoke:
        return await tool.invoke(arguments=validated, context=context, skip_parsing=True)
    if parameter := tool._context_parameter_name:
        context = context or FunctionInvocationContext(function=tool, arguments=validated)
        validated = {**validated, parameter: context}
    if (
        isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)
        or not OBSERVABILITY_SETTINGS.ENABLED
    ):
        return await _call(tool, validated)
    with get_function_span(get_function_span_attributes(tool)) as span:
        try:
            return await _call(tool, validated)
        except Exception as error:
            span.set_attribute("error.type", type(error).__name__)
            span.set_status(trace.StatusCode.ERROR)
            raise


def takes_context(tool: FunctionTool) -> bool:
    return type(tool).invoke is not FunctionTool.invoke or bool(tool._context_parameter_name)


async def _call(tool: FunctionTool, arguments: dict[str, Any]) -> Any:
    # Calling the tool, not its function, keeps its invocation limits counting.
    if _is_async(tool):
        result = tool(**arguments)
    elif getattr(tool.func, "runs_in_helper", False) and not is_used_up(tool):
        result = await _call_in_helper(tool, arguments)
    else:
        work = partial(contextvars.copy_context().run, _call_in_thread, tool, arguments)
        result = await _threads_of(tool).run(work)
    result = await result if inspect.isawaitable(result) else result
    return [item async for item in result] if inspect.isasyncgen(result) else result


def is_used_up(tool: FunctionTool) -> bool:
    calls, failures = tool.max_invocations, tool.max_invocation_exceptions
    return (calls is not None and tool.invocation_count >= calls) or (
        failures is not None and tool.invocation_exception_count >= failures
    )


async def _call_in_helper(tool: FunctionTool, arguments: dict[str, Any]) -> Any:
    """Only the function goes to the helper, so the tool's counts are kept here."""
    tool.invocation_count += 1
    try:
        return await helpers.run(partial(signatures.function_of(tool), **arguments))
    except Exception:
        tool.invocation_exception_count += 1
        raise


@per_tool
def _threads_of(tool: FunctionTool) -> ToolThreads:
    return ToolThreads()


def _call_in_thread(tool: FunctionTool, arguments: dict[str, Any]) -> Any:
    try:
        result = tool(**arguments)
    except StopIteration as error:  # A future cannot carry it, and would never finish.
        raise RuntimeError("The tool raised StopIteration.") from error
    return simplify(result) if inspect.isgenerator(result) else result  # A generator's body may block too.


@per_tool
def _is_async(tool: FunctionTool) -> bool:
    return inspect.iscoroutinefunction(signatures.function_of(tool))
