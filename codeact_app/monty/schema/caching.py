"""Facts worked out once for each tool."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

from agent_framework import FunctionTool

T = TypeVar("T")


def per_tool(compute: Callable[[FunctionTool], T]) -> Callable[[FunctionTool], T]:
    """Remember a result for as long as its tool lives. The result must not refer to the tool."""
    results: WeakKeyDictionary[FunctionTool, T] = WeakKeyDictionary()

    @wraps(compute)
    def cached(tool: FunctionTool) -> T:
        try:
            return results[tool]
        except KeyError:
            return results.setdefault(tool, compute(tool))

    return cached
