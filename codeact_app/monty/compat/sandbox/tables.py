"""Rebuilds the rows of a table that `execution/tables.py` sent as columns."""

from typing import Any


def unpacked(answer: Any) -> Any:
    if not (isinstance(answer, tuple) and answer and answer[0] is ...):
        return answer
    _, result, names, packed = answer
    columns = [cells if places is None else [cells[place] for place in places] for cells, places in packed]
    # Monty builds a dict that is written out three times as fast as one from `zip`.
    keys = "".join([f"key{number}, " for number in range(len(names))])
    cells = keys.replace("key", "cell")
    row = ", ".join([f"key{number}: cell{number}" for number in range(len(names))])
    scope: dict[str, Any] = {}
    exec(f"def rows({keys}columns):\n    return [{{{row}}} for {cells}in zip(*columns)]", scope)
    result["rows"] = scope["rows"](*names, columns)
    return result
