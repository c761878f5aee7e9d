"""What a caller can say about a file, where the file itself leaves a doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

HeaderRow = Annotated[int, Field(ge=0, description="The header's line, from 1. 0: none.")]
Separator = Annotated[str, Field(pattern='^[^"\r\n ]$')]
DecimalMark = Literal[".", ","]
DateOrder = Literal["DMY", "MDY", "YMD", "text"]
Totals = Literal["keep", "drop"]


@dataclass(frozen=True, kw_only=True)
class Options:
    sheet: str | None = None
    header_row: HeaderRow | None = None
    separator: Separator | None = None
    decimal_mark: DecimalMark | None = None
    date_order: DateOrder | None = None
    text_columns: Sequence[str] = ()
    totals: Totals | None = None
    encoding: str | None = None
    decimals: bool = False
