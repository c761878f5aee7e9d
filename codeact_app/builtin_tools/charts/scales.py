"""Axes: where values fall, and which round ones to label."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

DAY = 86_400
_EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: list[tuple[float, str]]

    def place(self, value: float, start: float, end: float) -> float:
        return start + (value - self.low) / (self.high - self.low) * (end - start)


def _round_step(rough: float) -> float:
    power = 10.0 ** math.floor(math.log10(rough))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * 0.999)


def amount(value: float) -> str:
    """Short enough to stand on a bar."""
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if size <= abs(value) < size * 1000:
            return f"{value / size:.4g}{suffix}"
    if not 1 <= abs(value) < 1e6:
        return f"{value:.3g}"
    return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:,.2f}".removesuffix(".00")


def linear(values: Sequence[float], from_zero: bool = False, may_be_years: bool = False) -> Scale:
    low, high = min(*values, 0 if from_zero else values[0]), max(*values, 0 if from_zero else values[0])
    if math.isclose(low, high, rel_tol=1e-12, abs_tol=1e-100):
        low, high = (low - abs(low) / 10, high + abs(high) / 10) if abs(low) > 1e-100 else (0, 1)
    step = _round_step((high - low) / 6)
    whole = all(value.is_integer() for value in values)
    step = max(step, 1) if whole else step
    marks = [n * step for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]
    decimals = max(0, -math.floor(math.log10(step)))
    grouping = "" if may_be_years and whole and low >= 1000 and high <= 2500 else ","

    def label(mark: float) -> str:
        if decimals > 8 or step >= 1e15:
            return f"{mark:.6g}"
        return (
            amount(mark)
            if step >= 5e5 and max(high, -low) < step * 500 and abs(mark) >= 1e6
            else f"{mark:{grouping}.{decimals}f}"
        )

    return Scale(marks[0], marks[-1], [(mark, label(mark)) for mark in marks])


def seconds(moment: date) -> float:
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    return (
        (moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment) - _EPOCH
    ).total_seconds()


def timeline(values: Sequence[float]) -> Scale:
    low, high = min(values), max(values)
    span = high - low
    first, last = (_EPOCH + timedelta(seconds=value) for value in (low, high))
    if span > 75 * DAY:
        rough = span / (6 * 30.5 * DAY)
        months = next((n for n in (1, 2, 3, 6) if n >= rough), 0) or 12 * max(1, int(_round_step(rough / 12)))
        counted = range(first.year * 12 + first.month - 1, last.year * 12 + last.month)
        moments = [datetime(n // 12, n % 12 + 1, 1) for n in counted if n % months == 0]
        pattern = "%Y" if months >= 12 else "%b %Y"
    else:
        steps = [DAY, 2 * DAY, 7 * DAY, 14 * DAY]
        if any(value % DAY for value in values):
            steps = [1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 12 * 3600, *steps]
        step = next(step for step in steps if span / step <= 6)
        start = math.ceil(low / min(step, DAY)) * min(step, DAY)
        moments = [_EPOCH + timedelta(seconds=at) for at in range(start, int(high) + 1, step)]
        pattern = (
            "%d %b" if step >= DAY else "%H:%M:%S" if step < 60 else "%H:%M" if span < DAY else "%d %b %H:%M"
        )
    padding = span * 0.03 or DAY
    ticks = [(seconds(moment), moment.strftime(pattern)) for moment in moments]
    return Scale(low - padding, high + padding, [tick for tick in ticks if tick[0] >= low - padding])


def categories(labels: Sequence[str]) -> Scale:
    return Scale(-0.5, len(labels) - 0.5, list(enumerate(labels)))
