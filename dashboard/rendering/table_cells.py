"""The first cells of a CSV file or a workbook. This runs in a helper process, so it returns plain values."""

from typing import Any, BinaryIO

MAX_ROWS = 200
MAX_COLUMNS = 50
MAX_CELL_CHARS = 300


def first_cells(source: bytes | BinaryIO, cut: bool, sheet: str | None) -> dict[str, Any]:
    """The fields of a `file_preview.Table`. `cut` says that the source is only the start of a file."""
    # Slow to import, and only the helper needs them.
    from xlsxwriter.utility import xl_col_to_name

    from codeact_app.builtin_tools import tables
    from codeact_app.builtin_tools.tables.grid import UNCOMPUTED

    grid = tables.first_lines(source if isinstance(source, bytes) else source.read(), MAX_ROWS + 1, sheet)
    lines = (grid.lines[:-1] if cut else grid.lines)[:MAX_ROWS]
    filled = (at for line in lines for at, cell in enumerate(line.cells, 1) if cell != "")
    width = max(filled, default=0)
    shown = min(width, MAX_COLUMNS)
    rows = []
    for line in lines:
        values = (line.cells + [""] * shown)[:shown]
        cells = [None if value == UNCOMPUTED else _cell(value) for value in values]
        rows.append((line.number, cells, line.after_gap))
    return {
        "columns": [xl_col_to_name(number) for number in range(shown)],
        "rows": rows,
        "sheet": grid.sheet,
        "sheets": grid.sheets,
        "more_rows": cut or len(grid.lines) > MAX_ROWS,
        "more_columns": width > shown,
    }


def _cell(value: Any) -> str:
    text = str(value)
    return text if len(text) <= MAX_CELL_CHARS else f"{text[:MAX_CELL_CHARS]}…"
