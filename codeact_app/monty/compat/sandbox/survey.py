"""Describes the variables that a script leaves. It runs none of their code, and samples large values."""

import json
from typing import Any

ANY_ERROR = BaseException  # A script may have given that name to something else.
_SCALARS = ("NoneType", "bool", "int", "float", "complex", "Decimal", "date", "datetime", "time", "timedelta")
_TEXTS = ("str", "bytes", "PosixPath")
_MAPPINGS = ("dict", "defaultdict", "Counter")
_SEQUENCES = ("list", "tuple", "set", "frozenset", "deque")
_ENDED_WITH_THE_SCRIPT = ("coroutine", "Task")
_SAMPLE, _DEPTH, _SHORT = 5, 5, 200
_SEARCHED_UP_TO = 50_000  # Bytes.


def _measure(value: Any, depth: int) -> tuple[int, bool]:
    """About how many bytes it takes, and whether it is only data."""
    kind = type(value).__name__
    if kind in _SCALARS or kind == "range":
        return 12, True
    if kind in _TEXTS:
        return 8 + (0 if kind == "PosixPath" else len(value)), True
    if kind in _MAPPINGS:
        items: Any = value.values()
    elif kind in _SEQUENCES or isinstance(value, tuple):
        items = value
    else:
        return 100, False
    if not items or depth == _DEPTH:
        return 16 * (1 + len(items)), True
    items = list(items)
    measured = [_measure(item, depth + 1) for item in items[:: len(items) // _SAMPLE + 1] + items[-1:]]
    size = sum([size + 8 for size, _ in measured]) * len(items) // len(measured)
    return size, all([is_data for _, is_data in measured])


def _as_json(value: Any) -> Any:
    kind = type(value).__name__
    if kind in _SEQUENCES:
        return list(value)
    if not _measure(value, 0)[1]:
        raise TypeError
    return None


def _is_all_data(value: Any) -> bool:
    """A sample can miss the one function in a table. `json` walks all of it far faster than a loop."""
    try:
        json.dumps(value, default=_as_json, skipkeys=True)
    except Exception:
        return False
    return True


def _description(value: Any) -> str:
    kind = type(value).__name__
    if kind in _MAPPINGS or kind in _SEQUENCES:
        return f"{kind} of {len(value):,}"
    if kind in _TEXTS[:2] and len(value) > _SHORT:
        return f"{kind} of {len(value):,}"
    if kind in _TEXTS or (kind in _SCALARS and (kind != "int" or abs(value) < 10**30)):
        return repr(value)[: 2 * _SHORT]
    return "class" if isinstance(value, type) else kind


def survey(names: dict[str, Any], before: dict[str, Any]) -> dict[str, Any]:
    """For each name: its size, or None if it cannot be kept, and then the fields of `Surveyed`."""
    found = {}
    for name, value in names.items():
        if not name.startswith("_py_"):
            kind = type(value).__name__
            size, is_data = _measure(value, 0)
            if is_data and size <= _SEARCHED_UP_TO and kind not in _SCALARS + _TEXTS:
                is_data = _is_all_data(value)
            is_path = kind == "PosixPath" or (kind == "str" and len(value) <= _SHORT)
            is_new = name not in before or before[name] is not value
            kept_size = None if kind in _ENDED_WITH_THE_SCRIPT else size
            found[name] = kept_size, _description(value), is_data, is_new, str(value) if is_path else None
    return found
