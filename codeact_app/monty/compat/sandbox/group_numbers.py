"""Monty finds a group's place only by its number, and its matches do not know their pattern."""

from typing import Any

# The number of each named group, by a pattern's count of groups and its names.
GROUP_NUMBERS: dict[tuple[Any, ...], dict[str, int]] = {}
