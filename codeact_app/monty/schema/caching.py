"""Facts worked out once for each tool."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar
from weakref import finalize

from agent_framework import FunctionTool

T = TypeVar("T")


def per_tool(compute: Callable[[FunctionTool], T]) -> Callable[[FunctionTool], T]:
    """Remember a result for as long as its tool lives. The result must not refer to the tool."""
    results: dict[int, T] = {}  # By id, which is several times quicker than by a weak reference.

    @wraps(compute)
    def cached(tool: FunctionTool) -> T:
        try:
            return results[id(tool)]
        except KeyError:
            finalize(tool, results.pop, id(tool), None).atexit = False
            return results.setdefault(id(tool), compute(tool))

    return cached
