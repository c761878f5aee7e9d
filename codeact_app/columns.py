"""Column names as keys of a row."""

from collections import Counter
from collections.abc import Sequence


def distinct(names: Sequence[str]) -> list[str]:
    """Numbers repeated names (total, total_2), so that no column hides another."""
    taken, seen, result = set(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        if seen[name] > 1:
            while f"{name}_{seen[name]}" in taken:
                seen[name] += 1
            taken.add(name := f"{name}_{seen[name]}")
        result.append(name)
    return result
