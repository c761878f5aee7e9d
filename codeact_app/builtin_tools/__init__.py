"""Tools for what Monty has no library for. They take and return bytes or plain values, never host paths."""

from codeact_app.builtin_tools.charts import draw_chart
from codeact_app.builtin_tools.tables import read_table
from codeact_app.builtin_tools.workbooks import write_xlsx

__all__ = ["draw_chart", "read_table", "write_xlsx"]
