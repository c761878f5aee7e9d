"""Bar, line and scatter charts, as SVG."""

from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal

from codeact_app.builtin_tools.charts import scales
from codeact_app.builtin_tools.charts.canvas import COLOURS
from codeact_app.builtin_tools.charts.plots import Plot
from codeact_app.monty.errors import ToolError
from codeact_app.monty.isolation.helpers import in_helper

MAX_BARS = 200
MAX_POINTS = 20_000
LARGEST = 1e100


@in_helper
def draw_chart(
    kind: Literal["bar", "line", "scatter"],
    x: Annotated[list[Any], "Labels, numbers or dates."],
    series: Annotated[dict[str, list[float | None]], "By name, one value for each x. None leaves a gap."],
    title: str = "",
    x_label: str = "",
    y_label: str = "",
) -> bytes:
    """Draw a chart as SVG. Save it with Path("/output/name.svg").write_bytes(...) to show it."""
    if not 1 <= len(series) <= len(COLOURS):
        raise ToolError(f'Give 1 to {len(COLOURS)} series, as in series={{"Revenue": [1, 2]}}.')
    if len(x) * len(series) > (most := MAX_BARS if kind == "bar" else MAX_POINTS):
        raise ToolError(f"A {kind} chart shows up to {most:,} values. Group or filter the data first.")
    for name, values in series.items():
        if len(values) != len(x):
            raise ToolError(f"x has {len(x)} values, but the series {name!r} has {len(values)}.")
    plot = Plot(
        {name: list(map(_drawable, values)) for name, values in series.items()}, title, x_label, y_label
    )
    if not plot.values:
        raise ToolError("There are no values to draw.")
    labels = ["(blank)" if value is None else str(value)[:200] for value in x]
    if kind == "bar":
        height = plot.bars(labels)
    else:
        height = plot.points(*_horizontal(x, labels, kind == "line"), joined=kind == "line")
    return plot.canvas.svg(title or f"{kind.capitalize()} chart of {', '.join(series)}", height)


def _drawable(value: float | Decimal | None) -> float | None:
    if value is None or value != value:
        return None
    if not -LARGEST <= value <= LARGEST:
        raise ToolError("A value is infinite, or too large to draw.")
    return float(value)


def _horizontal(x: list[Any], labels: list[str], joined: bool) -> tuple[list[float], scales.Scale]:
    if any(value is None or value != value for value in x):
        raise ToolError("x has a missing value. Leave that row out.")
    if all(type(value) in (int, float, Decimal) for value in x):
        numbers = [_drawable(value) or 0.0 for value in x]
        return numbers, scales.linear(numbers, may_be_years=True)
    with suppress(ValueError):
        moments = [value if isinstance(value, date) else _iso_date(str(value)) for value in x]
        return (places := list(map(scales.seconds, moments))), scales.timeline(places)
    names = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    if joined:  # Jan may come round again.
        return list(map(float, range(len(labels)))), scales.categories(labels)
    return [float(names[label]) for label in labels], scales.categories(list(names))


def _iso_date(text: str) -> datetime:
    if text[4:5] != "-" or "W" in text:
        raise ValueError(text)
    return datetime.fromisoformat(text)
