"""Chart geometry, in percent: a chart fits any width, and its text keeps its size."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from codeact_app.history.overview import Step

_LEAST_VISIBLE = 0.8


@dataclass(frozen=True)
class Column:
    step: Step
    x: float
    width: float
    runs: float
    failed: float


def columns(steps: Sequence[Step]) -> tuple[int, list[Column]]:
    """The top of the axis, and a column for each step."""
    top = _round_top(max(step.runs for step in steps))
    width = 100 / len(steps)
    return top, [
        Column(step, (n + 0.1) * width, 0.8 * width, _percent(step.runs, top), _percent(step.failed, top))
        for n, step in enumerate(steps)
    ]


def bars(rows: Sequence[tuple[Any, float]]) -> list[tuple[Any, float, float]]:
    """Each label and value, with its length beside the longest."""
    longest = max((value for _, value in rows), default=0)
    return [(label, value, _percent(value, longest)) for label, value in rows]


def _percent(value: float, whole: float) -> float:
    return round(max(100 * value / whole, _LEAST_VISIBLE), 2) if value else 0


def _round_top(highest: int) -> int:
    """A round number whose half is whole."""
    tops = (leading * 10**power for power in count() for leading in (2, 4, 6, 8, 10))
    return next(top for top in tops if top >= highest)
