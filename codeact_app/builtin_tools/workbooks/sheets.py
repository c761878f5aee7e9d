"""One sheet of a new workbook: its cells, formulas, highlights and charts."""

import math
import re
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Any

from codeact_app.builtin_tools.appearance import COLOURS, HEADER_FILL, RULE, letters_wide, printable
from codeact_app.builtin_tools.workbooks.layouts import Chart, Highlight, Layout
from codeact_app.monty.errors import ToolError

ROWS_MEASURED = 200
MAX_FORMULA_CHARS = 4000
_ROWS_FOR_A_CHART = 18
_FILLS = {"red": "#fbdcdc", "yellow": "#fff3c4", "green": "#d9f2df"}
_TIME_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_TEXT = r'"[^"]*"'
_REACHES_OUTSIDE = re.compile(
    r"[|\\]|:/|\b(?:WEBSERVICE|HYPERLINK|IMAGE|IMPORT\w+|RTD|DDE|CALL|REGISTER\S*|INDIRECT)\s*\(", re.I
)


class Sheet:
    def __init__(self, book: Any, name: str, table: list[list[Any]], layout: Layout) -> None:
        self._book, self._name, self._layout = book, name, layout
        self._sheet = book.add_worksheet(name)
        self._style = cache(lambda **options: book.add_format(options))
        width = max(map(len, table), default=0)
        header = [*table[0], *[None] * (width - len(table[0]))] if table else []
        self._header = header + [each for each in layout.get("formulas", ()) if each not in map(str, header)]
        self._rows = [row + [None] * (len(self._header) - len(row)) for row in table[1:]]
        self._has_columns = bool(width)

    def write(self) -> None:
        if not self._has_columns:  # No rows matched, so the layout has nothing to apply to.
            return
        formats = {self._column(name): code for name, code in self._layout.get("formats", {}).items()}
        formulas = {
            self._column(name): self._formula(text) for name, text in self._layout.get("formulas", {}).items()
        }
        totals = set(map(self._column, self._layout.get("totals", ())))
        for column in range(len(self._header)):
            self._write_column(column, formats.get(column), formulas.get(column), totals)
        self._sheet.freeze_panes(1, 0)
        self._sheet.autofilter(0, 0, len(self._rows), len(self._header) - 1)
        self._sheet.repeat_rows(0)
        self._sheet.fit_to_pages(1, 0)
        if len(self._header) > 5 or self._layout.get("charts"):
            self._sheet.set_landscape()
        for highlight in self._layout.get("highlights", ()) if self._rows else ():
            self._highlight(highlight)
        for number, chart in enumerate(self._layout.get("charts", ()) if self._rows else ()):
            self._sheet.insert_chart(
                1 + number * _ROWS_FOR_A_CHART, len(self._header) + 1, self._chart(chart)
            )

    def _column(self, name: str) -> int:
        names = list(map(str, self._header))
        if name not in names:
            raise ToolError(f"The layout of {self._name} names {name!r}, but the columns are {names}.")
        return names.index(name)

    def _letters(self, column: int) -> str:
        from xlsxwriter.utility import xl_col_to_name

        return str(xl_col_to_name(column))

    def _formula(self, text: str) -> list[str]:
        """Its parts, to be joined by a row's number. [Name] is that column's cell in the row."""
        addressed = re.sub(
            rf"{_TEXT}|\[([^]]*)\]",
            lambda found: found[0] if found[1] is None else f"{self._letters(self._column(found[1]))}\0",
            printable(text),
        )
        if not text.startswith("=") or len(text) > MAX_FORMULA_CHARS:
            raise ToolError(f"A formula starts with = and has up to {MAX_FORMULA_CHARS:,} characters.")
        if found := _REACHES_OUTSIDE.search(re.sub(_TEXT, "", addressed)):
            raise ToolError(f"A formula must not reach outside its workbook, as {found[0]!r} can.")
        return addressed.split("\0")

    def _write_column(
        self, column: int, code: str | None, formula: list[str] | None, totals: set[int]
    ) -> None:
        values = [row[column] for row in self._rows]
        numbers = [value for value in values if type(value) in (int, float)]
        amounts = [value for value in numbers if type(value) is float]
        if code is None and amounts and all(math.isclose(amount, round(amount, 2)) for amount in amounts):
            code = "#,##0.00"
        code = printable(code or "General")
        side = "right" if numbers or formula else "left"
        self._write(0, column, self._header[column], "General", bold=True, bg_color=HEADER_FILL, align=side)
        for row, value in enumerate(values, 1):
            if formula:
                result = value if isinstance(value, str | int | float) else ""  # "": worked out when opened.
                self._sheet.write_formula(
                    row, column, str(row + 1).join(formula), self._style(num_format=code), result
                )
            else:
                self._write(row, column, value, code)
        total = math.fsum(numbers)
        if totals and self._rows:
            self._write_total(column, code, totals, "" if formula and None in values else round(total, 10))
        shown = [
            self._header[column],
            *values[:ROWS_MEASURED],
            *values[-1:],
            total if column in totals else "",
        ]
        self._sheet.set_column(column, column, min(max(*map(_width, shown), 8) + 4, 60))

    def _write_total(self, column: int, code: str, totals: set[int], result: float | str) -> None:
        row = len(self._rows) + 1
        style = self._style(bold=True, top=1, num_format=code)
        if column in totals:
            letters = self._letters(column)
            self._sheet.write_formula(row, column, f"=SUM({letters}2:{letters}{row})", style, result)
        else:
            self._sheet.write(row, column, "Total" if column == 0 else None, style)

    def _write(self, row: int, column: int, value: Any, code: str, **look: Any) -> None:
        if isinstance(value, str):
            # The quote prefix keeps it text after someone edits the cell.
            style = self._style(quote_prefix=value.startswith(("=", "+", "-", "@")), **look)
            # xlsxwriter would take "<r>...</r>" for its own markup of rich text.
            is_like_markup = value.startswith("<r>") and value.endswith("</r>")
            self._sheet.write_string(row, column, f"{value} " if is_like_markup else value, style)
        elif type(value) in _TIME_FORMATS:
            is_for_time = re.search("[ydhs]", re.sub(rf"{_TEXT}|\[\w\w+\]", "", code), re.I)
            style = self._style(
                num_format=code if is_for_time else _TIME_FORMATS[type(value)], **{"align": "left"} | look
            )
            self._sheet.write_datetime(row, column, value, style)
        elif value is not None or look:
            self._sheet.write(row, column, value, self._style(num_format=code, **look))

    def _highlight(self, highlight: Highlight) -> None:
        cell = f"${self._letters(self._column(highlight['column']))}2"
        tests = [f'{cell}<>""']
        if "above" in highlight:
            tests.append(f"ISNUMBER({cell}),{cell}>{highlight['above']}")
        if "below" in highlight:
            tests.append(f"{cell}<{highlight['below']}")
        if isinstance(wanted := highlight.get("equals"), str):
            wanted = '"' + printable(wanted[:255]).replace('"', '""') + '"'
        if wanted is not None:
            tests.append(f"{cell}={wanted}")
        fill = self._book.add_format({"bg_color": _FILLS[highlight.get("color", "yellow")]})
        rule = {"type": "formula", "criteria": f"=AND({','.join(tests)})", "format": fill}
        self._sheet.conditional_format(1, 0, len(self._rows), len(self._header) - 1, rule)

    def _chart(self, wanted: Chart) -> Any:
        kind, x = wanted["kind"], self._column(wanted["x"])
        chart = self._book.add_chart({"type": "column" if kind == "bar" else kind})
        for colour, column in zip(COLOURS, map(self._column, wanted["series"]), strict=False):
            look: Any = {
                "bar": {"fill": {"color": colour}, "gap": 60},
                "line": {"line": {"color": colour}},
                "scatter": {
                    "marker": {"type": "circle", "fill": {"color": colour}, "border": {"none": True}}
                },
                "pie": {"points": [{"fill": {"color": each}} for each in COLOURS]},
            }[kind]
            cells = {"categories": self._range(x), "values": self._range(column)}
            chart.add_series({"name": [self._name, 0, column], **cells, **look})
        title = printable(wanted.get("title", "")) or ", ".join(wanted["series"])
        # A title such as Sheet!A1 would be taken for a reference.
        chart.set_title({"name": title.replace("!", "!\u200b"), "name_font": {"size": 12}})
        chart.set_legend({"position": "bottom", "none": len(wanted["series"]) == 1 and kind != "pie"})
        chart.set_y_axis({"major_gridlines": {"visible": True, "line": {"color": RULE}}})
        chart.set_x_axis({"label_position": "low"})
        chart.set_size({"width": 600, "height": 340})
        return chart

    def _range(self, column: int) -> list[Any]:
        return [self._name, 1, column, len(self._rows), column]


def _width(value: Any) -> int:
    text = f"{value:,.2f}" if type(value) in (int, float) else str(value or "")
    return letters_wide(text[:60])
