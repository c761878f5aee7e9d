import io

import openpyxl

from codeact_app.monty import InputPath, OutputPath


def lent(content, name="/input/file"):
    """A path as a tool gets it from a script's call."""
    path = InputPath(name)
    path.lent = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return path


def blank(name):
    path = OutputPath(name)
    path.lent = io.BytesIO()
    return path


def workbook(adjust=lambda sheet: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        adjust(sheet)
    book.save(saved := io.BytesIO())
    return saved.getvalue()
