"""How results are measured, and what a script is told when a call passes a limit."""

import asyncio
from typing import Any

from codeact_app.monty.errors import ToolError, UnusableResult
from codeact_app.monty.execution.current_call import outside_timeout
from codeact_app.monty.pacing import paced

SMALL_BYTES = 32 * 1024  # A larger result is handled in a thread, so that other runs do not wait for it.


def too_large(limit: int) -> ToolError:
    return UnusableResult(
        f"The result is larger than this tool's limit of {limit:,} bytes. Ask for less at a time."
    )


async def wait_outside_timeout(seconds: float) -> None:
    with outside_timeout():
        await asyncio.sleep(seconds)


def weigh(value: Any, limit: int) -> int:
    """About how many bytes the value takes as JSON. Counting stops once it is past the limit."""
    level, size = [value], 0
    while level:
        below: list[Any] = []
        for item in paced(level):
            if isinstance(item, str):
                size += len(item) if item.isascii() else len(item.encode(errors="replace"))
            elif isinstance(item, bytes):
                size += len(item)
            elif isinstance(item, dict):
                size += 2 * len(item)
                below += item
                below += item.values()
            elif isinstance(item, list | tuple | set | frozenset):
                size += len(item)
                below += item
            else:
                size += item.bit_length() // 3 + 1 if isinstance(item, int) else 8
            if size > limit:
                return size
        level = below
    return size
