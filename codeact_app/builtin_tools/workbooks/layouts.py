"""What a script can ask of a sheet besides its rows.

Formulas are here, apart from the rows, so that nothing in data from a file or a tool can pass for one.
"""

from typing import Annotated, Literal, Required

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

_NO_OTHER_KEYS = with_config(ConfigDict(extra="forbid", allow_inf_nan=False))


@_NO_OTHER_KEYS
class Highlight(TypedDict, total=False):
    """Colours the rows whose column passes every test given, or is not empty."""

    column: Required[str]
    above: float
    below: float
    equals: str | float
    color: Literal["red", "yellow", "green"]


@_NO_OTHER_KEYS
class Chart(TypedDict, total=False):
    kind: Required[Literal["bar", "line", "scatter", "pie"]]
    x: Required[str]
    series: Required[Annotated[list[str], Field(min_length=1, max_length=8)]]
    title: str


@_NO_OTHER_KEYS
class Layout(TypedDict, total=False):
    formats: Annotated[dict[str, str], Field(description='{"Share": "0.0%"}')]
    formulas: Annotated[
        dict[str, str],
        Field(description='{"Gap": "=[Bank]-[Ledger]"}. Rows that have a Gap give its saved result.'),
    ]
    totals: Annotated[list[str], Field(description="Columns to sum in a last row.")]
    highlights: Annotated[list[Highlight], Field(max_length=20)]
    charts: Annotated[list[Chart], Field(max_length=10)]
