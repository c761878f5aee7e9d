"""Tools for what Monty has no library for. They reach only what a script hands them, never a host path.

The server imports this package to describe the tools, so each imports its heavy libraries only when it runs.
"""

from codeact_app.builtin_tools.archives import read_zip, write_zip
from codeact_app.builtin_tools.charts import draw_chart
from codeact_app.builtin_tools.documents import read_document, write_document
from codeact_app.builtin_tools.queries import query_tables
from codeact_app.builtin_tools.tables import read_table
from codeact_app.builtin_tools.workbooks import write_xlsx

__all__ = [
    "draw_chart",
    "query_tables",
    "read_document",
    "read_table",
    "read_zip",
    "write_document",
    "write_xlsx",
    "write_zip",
]
