"""Rebuilds the rows of a table that `execution/tables.py` sent as columns."""

import json
from datetime import date, datetime
from decimal import Decimal
from typing import Any


def _cells(cells: Any, kind: str | None) -> Any:
    cells = json.loads(cells) if isinstance(cells, str) else cells
    if kind == "Decimal":
        return [text and Decimal(text) for text in cells]
    if kind == "date":
        return [text and date.fromisoformat(text) for text in cells]
    return [text and datetime.fromisoformat(text) for text in cells] if kind else cells


def unpacked(answer: Any) -> Any:
    if not (isinstance(answer, tuple) and answer and answer[0] is ...):
        return answer
    _, result, names, packed = answer
    lists: list[Any] = []
    entries = []
    for name, (cells, kind, places) in zip(names, packed):  # noqa: B905
        place = f"lists[{len(lists) + 1}][row]" if places else "row"
        entries.append(f"{name!r}: lists[{len(lists)}][{place}]")
        lists += [_cells(cells, kind), json.loads(places)] if places else [_cells(cells, kind)]
    # Monty builds a dict that is written out three times as fast as one from `zip`.
    rows = eval(f"lambda lists: [{{{', '.join(entries)}}} for row in range(len(lists[-1]))]", {})
    result["rows"] = rows(lists)
    return result
