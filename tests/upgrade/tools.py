"""The stored runs' tools. A change to a signature or a docstring would issue their requests again."""

import os
from decimal import Decimal
from pathlib import Path

PAYMENTS = "payments.txt"  # In the data folder, so it holds what every version paid.


async def pay(customer: str, amount: Decimal) -> dict:
    """Pay a customer."""
    with Path(os.environ["CODEACT_DATA_DIR"], PAYMENTS).open("a") as payments:
        print(customer, amount, file=payments)
    return {"id": f"paid-{customer}", "amount": amount}


async def confirm() -> None:
    """Ask before going on."""
