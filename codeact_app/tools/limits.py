"""How results are measured, and what a script is told when a call passes a limit."""

from typing import Any

from codeact_app.monty.errors import ToolError

SMALL_BYTES = 32 * 1024  # A larger result is handled in a thread, so that other runs do not wait for it.
MAY_HAVE_HAPPENED = "Its effect may still have happened: check before calling it again."


def too_large(limit: int) -> ToolError:
    return ToolError(
        f"The call was made, but its result is larger than this tool's limit of {limit:,} bytes. "
        "Ask for less at a time."
    )


def weigh(value: Any, limit: int) -> int:
    """About how many bytes the value takes as JSON. Counting stops once it is past the limit."""
    pending, size = [value], 0
    while pending and size <= limit:
        item = pending.pop()
        if isinstance(item, str):
            size += len(item) if item.isascii() else len(item.encode(errors="replace"))
        elif isinstance(item, bytes):
            size += len(item)
        elif isinstance(item, dict):
            size += 2 * len(item)
            pending += item
            pending += item.values()
        elif isinstance(item, list | tuple | set | frozenset):
            size += len(item)
            pending += item
        else:
            size += item.bit_length() // 3 + 1 if isinstance(item, int) else 8
    return size
