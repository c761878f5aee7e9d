"""The run that both products are given: two tool calls and one file."""

ROWS_TOTAL = 135


async def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


async def fetch_rows(count: int) -> list[dict[str, int]]:
    """Fetch some rows."""
    return [{"id": n, "amount": n * 3} for n in range(count)]


def report_prompt(n: int, folder: str) -> str:
    return f"""Total the rows.
```python
import json
from pathlib import Path

rows = await fetch_rows(count=10)
total = await add(a=sum(row["amount"] for row in rows), b={n})
Path("{folder}/total.json").write_text(json.dumps({{"total": total}}))
print(total)
```"""
