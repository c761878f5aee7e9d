"""CSV that a spreadsheet opens as it was written: no text becomes a formula."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any

from codeact_app.models.fields import storable

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def csv_lines(rows: Iterable[Iterable[Any]]) -> Iterator[str]:
    """Numbers stay numbers, None is an empty cell, and lists and dicts become JSON."""
    yield "\ufeff"  # Tells Excel that this is UTF-8.
    for row in rows:
        line = io.StringIO()
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_cell, row))
        yield line.getvalue()


def _cell(value: Any) -> Any:
    if value is None or type(value) in (int, float, Decimal):
        return value
    text = storable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
    return f"'{text}" if text.lstrip().startswith(_STARTS_A_FORMULA) else text
