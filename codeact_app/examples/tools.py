"""The example agent's tools. None of them reaches outside this machine."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from django.conf import settings

from codeact_app.monty import ToolError

_TABLES: dict[str, list[dict[str, Any]]] = {
    "users": [
        {"id": 1, "name": "owner", "role": "admin", "email": "owner@example.com"},
        {"id": 2, "name": "analyst", "role": "user", "email": "analyst@example.com"},
        {"id": 3, "name": "operator", "role": "admin", "email": "operator@example.com"},
        {"id": 4, "name": "teammate", "role": "user", "email": "teammate@example.com"},
    ],
    "products": [
        {"id": 101, "name": "Desk", "price": 240.0},
        {"id": 102, "name": "Chair", "price": 85.5},
        {"id": 103, "name": "Lamp", "price": 32.25},
    ],
}
# 120 orders, of one to four of a product, at up to 30% off.
_TABLES["returns"] = [
    {
        "order": f"A-{1000 + 7 * number}",
        "product": product["name"],
        "amount": round(product["price"] * (1 + number % 4) * (100 - number * 11 % 31) / 100, 2),
    }
    for number, product in enumerate(_TABLES["products"] * 40, start=1)
]


def compute(
    operation: Annotated[Literal["add", "subtract", "multiply", "divide"], "What to do with a and b."],
    a: Annotated[float, "The first number."],
    b: Annotated[float, "The second number."],
) -> float:
    """Add, subtract, multiply or divide two numbers."""
    if operation == "divide":
        if b == 0:
            raise ToolError("Cannot divide by zero.")
        return a / b
    return {"add": a + b, "subtract": a - b, "multiply": a * b}[operation]


def fetch_data(
    table: Annotated[Literal["users", "products", "returns"], "The table to read."],
) -> list[dict[str, Any]]:
    """Fetch a sample table. Users have id, name, role and email; products have id, name and price;
    returns have order, product and amount."""
    return [dict(row) for row in _TABLES[table]]


def send_email(
    to: Annotated[str, "The recipient's address."],
    subject: Annotated[str, "The subject line."],
    body: Annotated[str, "The message, as plain text."],
) -> str:
    """Put an email in the example outbox, a file on the server. Nothing is really sent."""
    _append("outbox.jsonl", to=to, subject=subject, body=body)
    return f"Added an email to {to} to the outbox."


def sample_refund(
    order: Annotated[str, "The order's number."],
    product: Annotated[str, "What was returned."],
    amount: Annotated[float, "How much to pay back."],
) -> dict[str, str]:
    """Note a refund in a file on the server, and return its `reference`. No money moves."""
    _append("refunds.jsonl", order=order, product=product, amount=amount)
    return {"reference": f"R{order}"}


def _append(file_name: str, **fields: Any) -> None:
    line = json.dumps({"at": datetime.now(UTC).isoformat(timespec="seconds"), **fields})
    with (settings.CODEACT_DATA_DIR / file_name).open("ab", buffering=0) as file:
        file.write(f"{line}\n".encode())  # One write, so that gathered calls do not interleave.
