"""Host tools for in-process tests. `CALLS` is the record of what really ran."""

import asyncio
from decimal import Decimal

from codeact_app.monty import ToolError, idempotency_key

CALLS = []
KEYS = []  # The idempotency key of each refund that was paid.
TROUBLE = {}  # What the bank does with a customer's next refund.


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


async def refund(customer: str, amount: Decimal) -> dict:
    """Pay a customer, asking first."""
    if (trouble := TROUBLE.pop(customer, None)) == "refuses":
        raise ToolError("The bank refused it.")
    CALLS.append(("refund", customer))
    KEYS.append(idempotency_key())
    if trouble == "loses the answer":
        raise ConnectionError
    if trouble == "is slow":
        await asyncio.sleep(0.3)
    return {"id": f"r-{customer}", "amount": amount}
