"""Made-up results for a look-ahead: plain values with the parts that the script is going to ask for."""

import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from codeact_app.monty.analysis.result_use import Use
from codeact_app.monty.schema.shapes import ANY, ARRAYS, Shape

MARK = "not known yet #"  # In all made-up text, so that it is recognised wherever it turns up.
MAX_DEPTH = 6
MAX_UNUSED_FIELDS = 20
_TROUBLE = re.compile(
    r"err(or|$)|fail|declin|den(y|ied)|reject|refus|cancel|invalid|exception", re.IGNORECASE
)
_MOMENT = datetime(2000, 1, 1)
_SCALARS = {
    "int": 1,
    "float": 1.0,
    "Decimal": Decimal(1),
    "complex": 1j,
    "bool": True,
    "None": None,
    "date": date(2000, 1, 1),
    "datetime": _MOMENT,
    "time": time(),
    "timedelta": timedelta(),
}
_KINDS_BY_USE = {"number": "int", "list": "list", "record": "record", "loop condition": "bool"}
_UNUSED = Use()


def stand_in(shape: Shape, use: Use, call_index: int) -> Any:
    """A result that looks like success: of the declared shape, filled in where the script expects more."""
    return _build(shape, use, f"<{MARK}{call_index}>", 0)


def blank(value: Any) -> Any:
    """The same containers, with None for everything in them."""
    if isinstance(value, dict):
        return {key: blank(item) for key, item in value.items()}
    return type(value)(map(blank, value)) if isinstance(value, list | tuple) else None


def _build(declared: Shape, use: Use, text: str, depth: int) -> Any:
    shape = _best_option(declared, use)
    wanted = [value for value in use.compared_with if value not in (None, "") and not _is_trouble(value)]
    if shape.kind == "literal":
        allowed = [value for value in (*wanted, *shape.values) if value in shape.values]
        return next((value for value in allowed if not _is_trouble(value)), allowed[0])
    if wanted and shape.kind in ("Any", type(wanted[0]).__name__):
        return wanted[0]
    kind = _KINDS_BY_USE.get(use.kind, "str") if shape.kind == "Any" else shape.kind
    if kind in ("record", "dict"):
        return _record(shape, use, text, depth) if depth < MAX_DEPTH else {}
    if kind == "fixed":
        return tuple(_build(member, use.item or _UNUSED, text, depth + 1) for member in shape.members)
    if kind in ARRAYS:
        member = shape.members[0] if shape.members else ANY
        return [_build(member, use.item, text, depth + 1) for _ in range(use.length)] if use.item else []
    if kind == "bool":
        return use.kind != "loop condition"
    if kind == "str":
        return {"number": "1", "moment": _MOMENT.date().isoformat()}.get(use.kind, text)
    return text.encode() if kind == "bytes" else _SCALARS.get(kind, text)


def _best_option(shape: Shape, use: Use) -> Shape:
    options = [option for option in shape.options if option.kind != "None"] or shape.options
    return max(options, key=lambda option: len(use.fields.keys() & option.fields.keys()))


def _record(shape: Shape, use: Use, text: str, depth: int) -> dict[str, Any]:
    other = shape.members[1] if shape.kind == "dict" else ANY
    unused = list(shape.fields)[:MAX_UNUSED_FIELDS] if depth == 0 else []
    record = {}
    for key in dict.fromkeys([*unused, *use.fields]):
        part = use.fields.get(key, _UNUSED)
        if not _is_trouble(key):
            record[key] = _build(shape.fields.get(key, other), part, text, depth + 1)
        elif key not in use.optional:
            record[key] = [] if part.kind == "list" else 0 if part.kind == "number" else None
    return record


def _is_trouble(value: Any) -> bool:
    """Whether a key or a value reads like a failure, which a result that stands for success lacks."""
    if isinstance(value, str):
        return bool(_TROUBLE.search(value))
    return value is False or (isinstance(value, int) and 400 <= value < 600)
