"""Draws the axes and marks of each kind of chart."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from codeact_app.builtin_tools.charts import scales
from codeact_app.builtin_tools.charts.canvas import (
    AXIS,
    COLOURS,
    GRID,
    INK,
    MARGIN,
    WIDTH,
    Canvas,
    shortened,
    text_width,
)
from codeact_app.builtin_tools.charts.scales import Scale

Series = dict[str, list[float | None]]
PLOT_HEIGHT = 270
RIGHT = WIDTH - MARGIN
VALUE_SIZE = 13


@dataclass(frozen=True)
class Frame:
    left: float
    right: float
    top: float
    bottom: float
    across: Scale
    up: Scale

    def x(self, value: float) -> float:
        return self.across.place(value, self.left, self.right)

    def y(self, value: float) -> float:
        return self.up.place(value, self.bottom, self.top)


class Plot:
    """Each drawing method returns the height of the whole chart."""

    def __init__(self, series: Series, title: str, x_label: str, y_label: str) -> None:
        self.canvas, self.series, self.x_label = Canvas(), series, x_label
        self.y_label = y_label or (next(iter(series)) if len(series) == 1 else "")
        self.values = [value for values in series.values() for value in values if value is not None]
        self.top: float = MARGIN
        if title:
            heading = shortened(title, (RIGHT - MARGIN) * 0.93, 18)
            self.canvas.text(MARGIN, self.top + 6, heading, fill=INK, font_size=18, font_weight=600)
            self.top += 32
        if len(series) > 1:
            self._legend()

    def bars(self, labels: list[str]) -> float:
        """Upright while every label fits under its bar, and lying down otherwise."""
        amounts = scales.linear(self.values, from_zero=True)
        left = MARGIN + _widest(amounts) + 10
        if max(map(text_width, labels)) + 8 > (RIGHT - left) / len(labels):
            return self._lying_bars(labels, amounts)
        frame = self._frame(scales.categories(labels), amounts)
        thickness = min(72, (frame.x(1) - frame.x(0)) * 0.72 / len(self.series))
        labelled = all(text_width(scales.amount(value), VALUE_SIZE) <= thickness + 4 for value in self.values)
        for place, offset, value, colour in self._each_bar(thickness):
            x, (top, bottom) = frame.x(place) + offset, sorted((frame.y(value), frame.y(0)))
            self.canvas.shape(
                "rect", x=x + 1, y=top, width=thickness - 2, height=bottom - top, rx=2, fill=colour
            )
            if labelled:
                self.canvas.text(
                    x + thickness / 2, top - 11, scales.amount(value), "middle", INK, font_size=VALUE_SIZE
                )
        return self._footer(frame, self.x_label)

    def points(self, xs: list[float], across: Scale, joined: bool) -> float:
        # A line may leave out zero to show its changes, but not when zero is near anyway.
        frame = self._frame(
            across, scales.linear(self.values, from_zero=min(self.values) < max(self.values) / 2)
        )
        for values, colour in zip(self.series.values(), COLOURS, strict=False):
            pairs = sorted(zip(xs, values, strict=True), key=lambda pair: pair[0])
            for _, stretch in groupby(pairs, key=lambda pair: pair[1] is None):
                spots = [(frame.x(x), frame.y(y)) for x, y in stretch if y is not None]
                if joined and len(spots) > 1:
                    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in spots)
                    width = 2.5 if len(xs) < 200 else 1.25
                    self.canvas.shape(
                        "polyline",
                        points=path,
                        fill="none",
                        stroke=colour,
                        stroke_width=width,
                        stroke_linejoin="round",
                    )
                if not joined or len(xs) <= 40 or len(spots) == 1:
                    radius = 3.5 if joined else 4.5 if len(xs) < 300 else 2
                    for x, y in spots:
                        self.canvas.shape(
                            "circle", cx=x, cy=y, r=radius, fill=colour, opacity=1 if joined else 0.75
                        )
        return self._footer(frame, self.x_label)

    def _lying_bars(self, labels: list[str], amounts: Scale) -> float:
        self._caption(self.x_label)
        labels = [shortened(label, 220) for label in labels]
        thickness = 20 if len(self.series) == 1 else 16
        right = RIGHT - max(text_width(scales.amount(value), VALUE_SIZE) for value in self.values)
        bottom = self.top + len(labels) * (thickness * len(self.series) + 8)
        rows = Scale(len(labels) - 0.5, -0.5, [])
        frame = Frame(MARGIN + max(map(text_width, labels)) + 10, right, self.top, bottom, amounts, rows)
        for mark, _ in amounts.ticks:
            self.canvas.line(frame.x(mark), frame.top, frame.x(mark), bottom, GRID if mark else AXIS)
        for place, label in enumerate(labels):
            self.canvas.text(frame.left - 10, frame.y(place), label, "end", INK)
        for place, offset, value, colour in self._each_bar(thickness):
            y, (start, end) = frame.y(place) + offset, sorted((frame.x(value), frame.x(0)))
            self.canvas.shape(
                "rect", x=start, y=y + 1, width=end - start, height=thickness - 2, rx=2, fill=colour
            )
            self.canvas.text(end + 6, y + thickness / 2, scales.amount(value), fill=INK, font_size=VALUE_SIZE)
        return self._footer(frame, self.y_label)

    def _each_bar(self, thickness: float) -> Iterator[tuple[int, float, float, str]]:
        for number, values in enumerate(self.series.values()):
            offset = (number - len(self.series) / 2) * thickness
            for place, value in enumerate(values):
                if value is not None:
                    yield place, offset, value, COLOURS[number]

    def _legend(self) -> None:
        x: float = MARGIN
        for name, colour in zip(self.series, COLOURS, strict=False):
            width = text_width(name := shortened(name, 280)) + 18
            if x + width > RIGHT:
                x, self.top = MARGIN, self.top + 22
            self.canvas.shape("rect", x=x, y=self.top, width=12, height=12, rx=3, fill=colour)
            self.canvas.text(x + 18, self.top + 6, name, fill=INK)
            x += width + 14
        self.top += 28

    def _caption(self, text: str) -> None:
        if text:
            self.canvas.text(MARGIN, self.top + 4, shortened(text, RIGHT - MARGIN))
            self.top += 20

    def _frame(self, across: Scale, up: Scale) -> Frame:
        self._caption(self.y_label)
        top = self.top + 16
        frame = Frame(MARGIN + _widest(up) + 10, RIGHT - 8, top, top + PLOT_HEIGHT, across, up)
        for mark, label in up.ticks:
            self.canvas.line(frame.left, frame.y(mark), frame.right, frame.y(mark), GRID if mark else AXIS)
            self.canvas.text(frame.left - 10, frame.y(mark), label, "end")
        return frame

    def _footer(self, frame: Frame, caption: str) -> float:
        """Labels the horizontal axis, leaving out ticks where they would collide."""
        ticks = frame.across.ticks
        apart = frame.x(ticks[1][0]) - frame.x(ticks[0][0]) if len(ticks) > 1 else WIDTH
        room = max(apart - 8, 110)
        for mark, label in ticks[:: math.ceil((min(_widest(frame.across), room) + 6) / apart)]:
            half = text_width(label := shortened(label, room)) / 2
            self.canvas.line(frame.x(mark), frame.bottom, frame.x(mark), frame.bottom + 5, AXIS)
            self.canvas.text(min(max(frame.x(mark), half), WIDTH - half), frame.bottom + 18, label, "middle")
        if caption:
            middle = (frame.left + frame.right) / 2
            self.canvas.text(
                middle, frame.bottom + 44, shortened(caption, frame.right - frame.left), "middle"
            )
        return frame.bottom + (70 if caption else 46)


def _widest(scale: Scale) -> float:
    return max((text_width(label[:200]) for _, label in scale.ticks), default=0)
