"""Bar, line, scatter and pie charts, drawn by matplotlib."""

import io
import math
import warnings
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Literal

from codeact_app.builtin_tools import appearance
from codeact_app.builtin_tools.appearance import COLOURS, INK, MUTED, RULE
from codeact_app.monty.errors import ToolError
from codeact_app.monty.isolation.helpers import in_helper

MAX_BARS = 200
MAX_POINTS = 20_000
LARGEST = 1e100
MAX_LABEL_CHARS = 40
_WIDTH_INCHES, _HEIGHT_INCHES = 7.5, 4.0
_LETTERS_ACROSS = 85  # About as many as fit along the horizontal axis.
_STYLE = {
    "text.parse_math": False,  # "$5 to $10" is no formula.
    "svg.fonttype": "none",  # Labels stay text, which can be searched and read aloud.
    "svg.hashsalt": "chart",  # The same data gives the same bytes.
    "font.size": 9.5,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("axes.edgecolor", "xtick.color", "ytick.color"), MUTED),
    **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False),
    "grid.color": RULE,
    "axes.axisbelow": True,
    "date.converter": "concise",
}
Series = dict[str, list[float]]


@in_helper
def draw_chart(
    kind: Literal["bar", "line", "scatter", "pie"],
    x: Annotated[list[Any], "Labels, numbers or dates."],
    series: Annotated[dict[str, list[float | None]], "By name, one value for each x. None leaves a gap."],
    title: str = "",
    x_label: str = "",
    y_label: str = "",
    format: Literal["svg", "png"] = "svg",
) -> bytes:
    """Draw a chart. Save it with Path("/output/name.svg").write_bytes(...), or give it to write_document."""
    values = _checked(kind, x, series)
    labels = [_label("(blank)" if value is None else value) for value in x]
    title, x_label, y_label = (appearance.printable(text[:200]) for text in (title, x_label, y_label))
    all_text = "".join([*labels, *series, title, x_label, y_label])
    matplotlib = _matplotlib()
    fonts = [appearance.LATIN_FONT, appearance.eastern_font(all_text), "sans-serif"]
    with matplotlib.rc_context({**_STYLE, "font.family": fonts}), warnings.catch_warnings(action="ignore"):
        figure = matplotlib.figure.Figure((_WIDTH_INCHES, _HEIGHT_INCHES), layout="constrained")
        axes = figure.subplots()
        axes.set(xlabel=x_label, ylabel=y_label)
        if kind == "pie":
            _pie(axes, labels, values)
        else:
            marks = _bars(axes, labels, values) if kind == "bar" else _points(axes, kind, x, labels, values)
            if len(series) > 1 or not (title or y_label):
                figure.legend(marks, list(map(_label, series)), loc="outside lower center", ncols=4)
        axes.set_title(title, loc="left", fontsize=12, pad=12, wrap=True)
        described = title or f"{kind.capitalize()} chart of {', '.join(map(_label, series))}"
        metadata = {"Title": described} | ({"Date": None} if format == "svg" else {})
        try:
            figure.savefig(image := io.BytesIO(), format=format, dpi=200, metadata=metadata)
        except (ValueError, OverflowError) as error:
            raise ToolError(f"These values cannot be drawn: {error}") from None
    return image.getvalue()


@cache
def _matplotlib() -> Any:
    import matplotlib.figure  # Slow to import, and only helper processes need it.
    import matplotlib.font_manager

    matplotlib.font_manager.fontManager.addfont(appearance.eastern_font_file())
    return matplotlib


def _checked(kind: str, x: list[Any], series: dict[str, list[float | None]]) -> Series:
    if not 1 <= len(series) <= len(COLOURS):
        raise ToolError(f'Give 1 to {len(COLOURS)} series, as in series={{"Revenue": [1, 2]}}.')
    if len(x) * len(series) > (most := {"bar": MAX_BARS, "pie": len(COLOURS)}.get(kind, MAX_POINTS)):
        raise ToolError(f"A {kind} chart shows up to {most:,} values. Group or filter the data first.")
    for name, values in series.items():
        if len(values) != len(x):
            raise ToolError(f"x has {len(x)} values, but the series {name!r} has {len(values)}.")
    checked = {name: list(map(_drawable, values)) for name, values in series.items()}
    if all(math.isnan(value) for values in checked.values() for value in values):
        raise ToolError("There are no values to draw.")
    return checked


def _drawable(value: float | Decimal | None) -> float:
    if value is None or value != value:
        return math.nan
    if not -LARGEST <= value <= LARGEST:
        raise ToolError("A value is infinite, or too large to draw.")
    return float(value)


def _label(value: Any) -> str:
    text = appearance.printable(" ".join(str(value).split()))
    return text if len(text) <= MAX_LABEL_CHARS else f"{text[: MAX_LABEL_CHARS - 1]}…"


def _width(labels: list[str]) -> int:
    """Of the widest, in letters, with a gap."""
    return 2 + max(map(appearance.letters_wide, labels))


def _amount(value: float, _place: object = None) -> str:
    return "" if math.isnan(value) else f"{value + 0:,.12g}".replace("-", "−")


def _bar_label(value: float) -> str:
    if math.isnan(value) or value.is_integer():
        return _amount(value)
    return (f"{value:.3g}" if abs(value) < 1 else f"{value:,.2f}").replace("-", "−")


def _bars(axes: Any, labels: list[str], series: Series) -> list[Any]:
    """They lie down when their labels need the room."""
    upright = _width(labels) * len(labels) <= _LETTERS_ACROSS
    thickness, marks = 0.75 / len(series), []
    shown = {name: list(map(_bar_label, values)) for name, values in series.items()}
    texts = [text for each in shown.values() for text in each]
    for number, (name, values) in enumerate(series.items()):
        places = [place + (number - (len(series) - 1) / 2) * thickness for place in range(len(labels))]
        marks.append((axes.bar if upright else axes.barh)(places, values, thickness, color=COLOURS[number]))
        if not upright or _width(texts) * len(texts) <= _LETTERS_ACROSS:
            axes.bar_label(marks[-1], shown[name], padding=3, fontsize=8, color=MUTED)
    names, amounts = (axes.xaxis, axes.yaxis) if upright else (axes.yaxis, axes.xaxis)
    names.set_ticks(range(len(labels)), labels)
    amounts.set_major_formatter(_amount)
    amounts.grid(True)
    if upright:
        axes.margins(y=0.08)
    else:
        axes.figure.set_figheight(max(2.5, 1.3 + 0.17 * len(texts) + 0.08 * len(labels)))
        axes.margins(x=0.15)
        axes.set(xlabel=axes.get_ylabel(), ylabel=axes.get_xlabel(), ylim=(len(labels) - 0.5, -0.5))
        axes.locator_params(axis="x", nbins=5)
    return marks


def _points(axes: Any, kind: str, x: list[Any], labels: list[str], series: Series) -> list[Any]:
    places = _horizontal(axes, x, labels, joined=kind == "line")
    style = {
        "linestyle": "-" if kind == "line" else "",
        "marker": "o",
        "markersize": 4 if len(x) <= 60 else 1.5,
    }
    axes.yaxis.set_major_formatter(_amount)
    axes.yaxis.grid(True)
    marks = []
    for colour, values in zip(COLOURS, series.values(), strict=False):
        points = sorted(zip(places, values, strict=True), key=lambda point: point[0])
        marks += axes.plot(*zip(*points, strict=True), color=colour, **style)
    return marks


def _horizontal(axes: Any, x: list[Any], labels: list[str], joined: bool) -> list[Any]:
    """Where each x lies: by its number, by its time, or else in the order given."""
    if any(value is None or value != value for value in x):
        raise ToolError("x has a missing value. Leave that row out.")
    if all(type(value) in (int, float, Decimal) for value in x):
        numbers = list(map(_drawable, x))
        axes.locator_params(axis="x", integer=all(number.is_integer() for number in numbers))
        are_years = all(1800 <= number <= 2200 for number in numbers)
        axes.xaxis.set_major_formatter("{x:g}" if are_years else _amount)
        return numbers
    with suppress(ValueError):
        return list(map(_moment, x))
    names = labels if joined else list(dict.fromkeys(labels))  # On a line, Jan may come round again.
    step = math.ceil(_width(names) * len(names) / _LETTERS_ACROSS)
    axes.set_xticks(range(0, len(names), step), names[::step])
    place_of = {name: place for place, name in enumerate(names)}
    return list(range(len(names))) if joined else [place_of[label] for label in labels]


def _moment(value: Any) -> datetime:
    if not isinstance(value, date):
        if str(value)[4:5] != "-" or "W" in str(value):
            raise ValueError(value)
        value = datetime.fromisoformat(str(value))
    return value.replace(tzinfo=None) if isinstance(value, datetime) else datetime.combine(value, time())


def _pie(axes: Any, labels: list[str], series: Series) -> None:
    values, *others = series.values()
    if others or not all(value >= 0 for value in values) or not any(values):
        raise ToolError("A pie shows one series, with no missing or negative value. Use a bar chart.")
    named = [f"{label}  {value / sum(values):.1%}" for label, value in zip(labels, values, strict=True)]
    slices, *_ = axes.pie(
        values, colors=COLOURS, startangle=90, counterclock=False, wedgeprops={"ec": "white"}
    )
    axes.legend(slices, named, loc="center left", bbox_to_anchor=(1, 0.5))
