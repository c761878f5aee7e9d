"""Host tools for in-process tests. `CALLS` is the record of what really ran."""

import asyncio

CALLS = []


async def lookup(key: str) -> str:
    """Read a value."""
    CALLS.append(("lookup", key))
    return key.upper()


async def note(text: str) -> int:
    """Change something, without asking."""
    CALLS.append(("note", text))
    return len(CALLS)


async def send(to: str, copies: int = 1) -> str:
    """Change something, asking first."""
    CALLS.append(("send", to))
    return f"sent {copies} to {to}"


async def hang() -> None:
    """Never return."""
    CALLS.append(("hang", None))
    await asyncio.Event().wait()
